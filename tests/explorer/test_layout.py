"""How the window shares its room out, and that nothing in it is cut off."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QRect
from PySide6.QtWidgets import QDialogButtonBox, QLabel, QWidget

from engine.files.workspace import Workspace, save_workspace
from engine.methods.pnp.parameters import PnpParameters
from engine.operators.fourier import to_kspace
from engine.problem import MriProblem
from engine.records import Pick, Results, Summary
from engine.scene import Recipe, load_scene
from engine.settings import Settings
from explorer.window.models import view_of
from explorer.window.models.blur import on_black
from explorer.window.models.protocol import Miniature
from explorer.window.views.arranger import Arranger
from explorer.window.views.gallery import Gallery
from explorer.window.views.layout import BEFORE_AND_AFTER, PLOT_PATHS, Layout
from explorer.window.views.plots.figure import Figure, figures_in
from explorer.window.widgets.tiling import tiles
from tests.explorer.driver import TINY_GRID, pause, wait_until
from tests.explorer.looks import cut_off, share_of
from tests.explorer.test_plots import BEST, bowls, evaluated

REASON = "Guarded held-out error decided, because the noise is correlated, as after JPEG compression or in a camera"


def workspace_of(path, scene, results):
    save_workspace(path, Workspace(scene, results={"pnp": results}, tuned_with={"pnp": Settings()}))
    return path


def tuned_photograph(folder, shape):
    np.save(folder / "wide.npy", np.random.default_rng(0).random(shape))
    scene = load_scene(Recipe(str(folder / "wide.npy"), kernel="motion:9,0"))
    pick = Pick(
        replace(evaluated(PnpParameters(18, 0.00152, 1.42, 0.000424)), values={"gcv": 1}),
        scene.problem.measured,
        final=True,
    )
    results = Results([pick.evaluation], {"result": pick}, Summary("gcv", REASON, 0.01, True, "cpu"))
    return workspace_of(folder / "wide.pnpx", scene, results)


@pytest.fixture
def researcher(launch, case, tmp_path):
    """At a simulation whose plots are full. Its numbers are made up, so that nothing is computed."""
    scene = load_scene(Recipe(str(case[2]), "simulate", kernel="gaussian:1", borders="periodic", noise=0.02))
    results = bowls()
    results.picks = {name: replace(pick, image=scene.truth, final=True) for name, pick in results.picks.items()}
    user = launch(workspace_of(tmp_path / "full.pnpx", scene, results))
    user.runner.fill_in = lambda method: None
    user.settle()
    return user


def shown(widgets):
    pause(0)
    return [widget.isVisible() for widget in widgets]


def test_a_photographs_before_and_after_takes_most_of_the_window(launch, tmp_path):
    user = launch(tuned_photograph(tmp_path, (30, 40)))
    user.window.resize(1440, 900)
    canvas = user.images.canvases[1]
    for shape in ((30, 40), (32, 48)):
        user.drop(tuned_photograph(tmp_path, shape))
        user.loaded()
        pause(20)
        assert user.images.lens.shape == shape and share_of(user.window, canvas) >= 0.6
    assert canvas.beyond[0] is user.images.panes[0].picture and canvas.layers[0] is user.images.panes[1].picture
    assert shown([user.window.sidebar.sharpness, user.window.views.tabs, user.window.views.picks]) == [1, 0, 0]
    user.drop(tuned_photograph(tmp_path, (40, 30)))
    user.loaded()
    pause(20)
    assert not canvas.beyond and share_of(user.window, *user.images.canvases) >= 0.6


def test_the_parameters_are_one_click_away_and_whole(launch, tmp_path):
    user = launch(tuned_photograph(tmp_path, (30, 40)))
    user.runner.fill_in = lambda method: None
    views, caption = user.window.views, user.images.captions[1]
    assert not caption.isVisible() and not cut_off(user.window)
    user.click(views.toolbar.details)
    assert all(shown([views.curves, views.picks, caption])) and caption.text().endswith("λ = 0.000424")
    user.click(views.toolbar.arrangements["three"])
    pause(20)
    assert caption.height() > 1.9 * caption.fontMetrics().height() and not cut_off(user.window)


def test_the_check_finds_a_label_that_is_cut_off(qtbot):
    qtbot.addWidget(holder := QWidget())
    QLabel("Far too long for its room", holder).setGeometry(0, 0, 40, 20)
    figure = Figure("Small")
    figure.add_plot(y="Far too long for its room " * 3)
    figure.setParent(holder)
    figure.setGeometry(0, 20, 200, 150)
    holder.show()
    assert [text[:12] for text in cut_off(holder)] == ["Far too long"] * 2


@pytest.mark.parametrize("presenting", [False, True])
def test_no_label_is_cut_off_on_a_small_screen(researcher, presenting):
    user, views = researcher, researcher.window.views
    user.click(user.window.method.method.buttons["tikhonov"])
    user.tune()
    user.settle(background=True)
    if presenting:
        user.press("F9")
    user.window.resize(1280, 720)

    def check():
        assert cut_off(user.window) == [] and user.window.size().toTuple() == (1280, 720)

    for page in views.tikhonov.switch.buttons.values():
        user.click(page)
        check()
    for keys in ("Ctrl+4", "Ctrl+3", "Ctrl+1"):
        user.press(keys)
        check()
    user.select(views.landscape.pair_choice, "All six")
    check()


def test_plots_fold_away_until_a_tuning_fills_them(launch, case):
    user = launch(case[0])
    user.window.loader.open_recipe(Recipe(str(case[2]), "simulate", kernel="box:3", borders="periodic", noise=0.02))
    user.loaded()
    assert shown([*user.images.canvases, user.window.views.tabs]) == [1, 1, 1, 0]
    assert share_of(user.window, *user.images.canvases) > 0.5
    user.state.configure(search="grid", grid=TINY_GRID)
    user.click(user.buttons["tune"])
    assert all(shown([user.window.views.curves, user.window.views.landscape]))


def test_one_two_or_three_images_and_the_choice_is_remembered(researcher):
    user, tools = researcher, researcher.window.views.toolbar.arrangements
    for name, visible in (("one", [0, 1, 0]), ("wipe", [0, 1, 0]), ("three", [1, 1, 1]), ("two", [0, 1, 1])):
        user.click(tools[name])
        assert shown(user.images.canvases) == visible and [each for each in tools if tools[each].isChecked()] == [name]
    assert user.images.panes[2].title == "Measured"
    assert Arranger(user.window).layout.images == BEFORE_AND_AFTER  # as at the next launch
    user.menu("View", "Reset the layout")
    assert shown(user.images.canvases) == [1, 1, 1]


def test_any_image_or_plot_is_maximised_and_restored(researcher):
    user, views = researcher, researcher.window.views
    parts = [*user.images.canvases, views.curves, views.landscape.figure]
    for index, part in enumerate(parts):
        target = part.viewport() if index > 2 else part
        user.double_click(target)
        assert shown(parts) == [each is part for each in parts] and share_of(user.window, part) > 0.4
        user.double_click(target)
        assert all(shown(parts))
    pause(30)
    assert "manual" not in user.results.picks and user.runner.idle  # the first of two clicks chose nothing
    parts[2].setFocus()
    user.press("F4")
    assert shown(parts) == [0, 0, 1, 0, 0]
    user.click(views.toolbar.maximise)
    assert all(shown(parts))


def test_one_of_six_planes_is_seen_alone(researcher):
    user, figure = researcher, researcher.window.views.landscape.figure
    user.select(user.window.views.landscape.pair_choice, "All six")
    wait_until(lambda: len(figure.plots) == 6 and figure.plots[-1].plane, 5)
    figure.grab()
    assert all(len(plot.contours.shapes) >= 4 and plot.picks["result"].parameters == BEST for plot in figure.plots)
    assert "Best in the plane" in figure.key.groups and figure.key.groups[""]["result"] == "Overall pick"
    last = figure.plots[-1]
    user.double_click(figure.viewport(), figure.mapFromScene(last.vb.sceneBoundingRect().center()))
    wait_until(lambda: figure.plots == [last], 5)
    user.press("F4")
    wait_until(lambda: len(figure.plots) == 6, 5)


def test_a_layout_that_is_imposed_shows_its_plot_and_its_control_and_is_not_remembered(researcher):
    user, views = researcher, researcher.window.views
    user.press("F9")
    for path in PLOT_PATHS:
        views.arranger.impose(Layout(("result",), plots=path, beside=True, share=0.7, control="borders"))
        pause(0)
        assert views.stage.tab == path.partition("/")[0]
        assert len(figures_in(views)) <= (2 if path == "pnp" else 1)
    outline, borders = user.window.sidebar.outline, user.window.operator.borders
    wait_until(outline.isVisible, 5)
    assert outline.geometry().contains(borders.mapTo(outline.parentWidget(), borders.rect().center()))
    user.click(views.toolbar.arrangements["two"])
    views.arranger.release()
    assert views.arranger.layout == Layout() and not borders.isVisible()


def test_a_zoomed_image_fills_its_canvas_and_the_toolbar_reads_the_zoom(researcher):
    user, toolbar, canvas = researcher, researcher.window.views.toolbar, researcher.images.canvases[1]
    user.click(toolbar.arrangements["one"])
    for _ in range(4):
        user.click(toolbar.zoom_in)
    user.drag(canvas, QPoint(5, 5), QPoint(canvas.width() - 5, canvas.height() - 5))
    user.drag(canvas, QPoint(5, 5), QPoint(canvas.width() - 5, canvas.height() - 5))
    assert canvas.frame().toRect() == canvas.rect() and toolbar.zoom.text() == f"{canvas.scale:.0%}"
    user.click(toolbar.zoom)
    assert toolbar.zoom.text() == "100%" and canvas.frame().width() == pytest.approx(32)
    user.click(toolbar.fit)
    assert canvas.frame().height() == pytest.approx(canvas.height())


def test_pictures_are_tiled_to_suit_their_shape():
    room = QRect(0, 0, 900, 600)
    assert len({cell.top() for cell in tiles(room, 3, 0.4)}) == 1
    assert len({cell.left() for cell in tiles(room, 3, 8)}) == 1
    small, large, _ = tiles(room, 3, 1, featured=1)
    assert large.height() > 1.9 * small.height() and not large.intersects(small)


def test_the_slider_goes_smoother_and_sharper_and_back_to_the_pick(launch, case):
    user = launch(case[0])
    user.drop(case[1], on=user.window.operator)
    user.state.configure(search="grid", grid=TINY_GRID)
    slider = user.window.sidebar.sharpness.slider
    assert not slider.isEnabled()
    pick = user.tune().picks["result"]
    roughness = []
    for place, heading in ((0.0, "Smoother by 5"), (0.5, "Result"), (1.0, "Sharper by 5")):
        before = user.picture
        user.slide(slider, place)
        wait_until(lambda before=before: not np.array_equal(user.picture, before), 20)
        user.settle()
        roughness.append(np.abs(np.diff(user.picture)).mean())
        assert np.array_equal(user.picture, pick.image) == (slider.value() == 0) == (place == 0.5)
        assert user.images.choosers[1].currentText() == heading
    assert roughness == sorted(roughness)
    user.settle(background=True)
    assert not any(each.stage == "landscape" for each in user.results.evaluations)  # until the plots are asked for
    user.press("F3")
    wait_until(lambda: not user.runner.idle, 5)


def test_a_streak_shows_on_black_and_a_click_enlarges_it(launch, tmp_path):
    user = launch(tuned_photograph(tmp_path, (30, 40)))
    thumbnail, gallery = user.window.operator.pattern, user.window.views.model.pattern
    pause(20)
    picture = thumbnail.grab().toImage()
    assert [picture.pixelColor(thumbnail.width() // 2, y).lightness() for y in (3, thumbnail.width() // 2)] == [0, 255]
    user.click(thumbnail)
    kernel, spectrum = (exhibit.canvas for exhibit in gallery.exhibits)
    assert share_of(user.window, kernel, spectrum) > 0.4
    user.double_click(spectrum)
    assert shown([kernel, spectrum]) == [0, 1]


def test_a_kernels_picture_is_sized_by_what_can_be_seen_of_it():
    streak = np.ones((1, 13))
    estimate = np.pad(streak, 9, constant_values=0.01)
    assert on_black(estimate).shape == on_black(streak).shape == (17, 17) and (on_black(estimate) == 1).sum() == 13
    assert on_black(streak, least_reach=20).shape == (41, 41)


def test_coil_maps_are_exhibited_after_the_mask():
    maps = np.random.default_rng(0).random((3, 16, 16)).astype(np.complex64)
    problem = MriProblem(to_kspace(maps), np.ones((16, 16), bool), maps)
    exhibits = view_of("mri").exhibits(problem)
    assert [each.caption for each in exhibits[1:]] == ["Coil 0", "Coil 1", "Coil 2"]
    assert np.array_equal(exhibits[3].array, maps[2]) and view_of("mri").title(problem) == "Mask and coils"


def test_a_shrunk_mask_loses_no_line_and_stands_level_with_its_neighbour(qtbot):
    qtbot.addWidget(gallery := Gallery())
    mask = np.zeros((300, 300))
    mask[:, 1::2] = 1
    gallery.display([Miniature(mask, "", "Short"), Miniature(mask, "", "Long enough to wrap " * 2)])
    gallery.resize(306, 240)
    gallery.show()
    first, second = (exhibit.canvas for exhibit in gallery.exhibits)
    assert first.geometry() == second.geometry()
    assert 100 < first.grab().toImage().pixelColor(first.rect().center()).lightness() < 156


def test_a_mask_is_set_as_acceleration_and_calibration_lines(launch, case):
    user = launch(case[0])
    user.window.loader.open_recipe(Recipe(str(case[2]), "simulate", "mri", mask="equispaced:0.5"))
    user.loaded()
    shape = user.window.operator.shape
    assert shape.acceleration.value() == 2
    user.type(shape.acceleration, 4)
    user.type(shape.calibration, 6)
    user.loaded()
    columns = user.state.scene.problem.mask[0]
    assert columns.sum() == 8 and columns[13:19].all() and shape.numbers["rate"].value() == 0.25


def test_lines_start_with_the_calibration_that_coils_need_and_keep_it(launch, tmp_path):
    coils = np.random.default_rng(0).random((32, 32)) * np.array([1, 0.5j])[:, None, None]
    np.save(tmp_path / "scan.npy", to_kspace(coils.astype(np.complex64)))
    user = launch(tmp_path / "scan.npy")
    panel = user.window.operator
    user.select(panel.builder, "Equispaced")
    user.loaded()
    assert not user.error and panel.shape.calibration.value() == 6
    user.type(panel.shape.calibration, 8)
    user.loaded()
    user.select(panel.builder, "Random lines")
    user.loaded()
    assert user.state.scene.recipe.mask == "lines:0.3,0.25,0"


def test_notes_on_files_have_a_list_of_their_own(launch, tmp_path):
    image = np.random.default_rng(0).random((24, 24))
    np.savez(tmp_path / "two.npz", first=image, second=image.T)
    user = launch(tmp_path / "two.npz")
    reason = user.window.views.reason
    assert reason.notes.isVisible() and "two.npz" not in reason.sentence.text()
    assert "•  two.npz: “first” was taken for Array. The Image card also offers “second”." in reason.notes.text()
    user.click(reason.fold)
    assert not reason.notes.isVisible() and reason.fold.text().endswith("(1)")


def test_drawing_previews_beside_the_photograph_and_cancel_takes_it_back(launch, tmp_path):
    user = launch(tuned_photograph(tmp_path, (30, 40)))
    results, kernel, canvas = user.results, user.state.scene.problem.kernel, user.images.canvases[1]
    user.click(user.window.operator.draw)
    painter = user.dialog()
    pause(0)
    assert painter.mapToGlobal(painter.rect().topRight()).x() < canvas.mapToGlobal(QPoint()).x()
    user.drag(painter.sheet, painter.sheet.rect().center(), painter.sheet.rect().center() + QPoint(0, 40))
    wait_until(lambda: user.images.panes[1].title == "Tikhonov preview", 20)
    assert np.allclose(user.state.scene.problem.kernel, painter.array) and not cut_off(user.window)
    user.press("Ctrl+Z")
    assert not painter.sheet.past and not user.state.results
    user.click(painter.buttons.button(QDialogButtonBox.StandardButton.Cancel))
    user.settle()
    assert user.state.scene.problem.kernel is kernel and user.results.picks == results.picks
    assert user.window.sidebar.isVisible() and not user.notice
