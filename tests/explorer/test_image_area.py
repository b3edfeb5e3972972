from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication, QMenu
from scipy.ndimage import convolve

from engine.files.workspace import Pin
from engine.judging.scores import score
from engine.methods.pnp.parameters import PnpParameters
from engine.methods.tikhonov.parameters import TikhonovParameters
from engine.problem import BlurProblem, MriProblem, Region
from engine.records import Evaluation, Frame, Pick, Results, Summary
from engine.scene import Recipe, Scene
from engine.settings import Settings
from explorer.window.views.entries import entries
from explorer.window.views.images import derived
from explorer.window.views.images.area import ImageArea
from explorer.window.views.images.pictures import Picture, automatic_levels
from explorer.window.views.layout import BEFORE_AND_AFTER, Layout
from explorer.window.views.picks import GAP, NAME, PARAMETERS, PSNR, SSIM, PicksTable

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
KERNEL = np.full((3, 3), 1 / 9)
EVALUATION = Evaluation(PnpParameters(5, 0.01, 1.5, 1e-4), {"gcv": 1.0})
RESULT = ("pnp", "result")


def flat(value, shape=(32, 48)):
    return np.full(shape, value, np.float32)


def pinned(pick):
    return Pin(pick, Scene(Recipe(), BlurProblem(flat(0.6), KERNEL)), Settings())


def listed(pins=None, **images):
    picks = {name: image if isinstance(image, Pick) else Pick(EVALUATION, image) for name, image in images.items()}
    return entries({"pnp": Results([EVALUATION], picks)}, {label: pinned(pick) for label, pick in (pins or {}).items()})


def spot(canvas, x, y):
    return canvas.to_screen(QPointF(x + 0.5, y + 0.5)).toPoint()


def grey_at(canvas, x, y):
    """What is really painted over a pixel of the image, from 0 to 1."""
    return canvas.grab().toImage().pixelColor(spot(canvas, x, y)).greenF()


def drag(qtbot, widget, start, end, button=LEFT):
    qtbot.mousePress(widget, button, pos=start)
    qtbot.mouseMove(widget, end)
    qtbot.mouseRelease(widget, button, pos=end)


def choose(qtbot, chooser, choice):
    qtbot.keyClick(chooser, Qt.Key.Key_Home)
    for _ in range(chooser.choices.index(choice)):
        qtbot.keyClick(chooser, Qt.Key.Key_Down)


def settle(qtbot, area):
    qtbot.waitUntil(lambda: not area.slow.busy, timeout=60_000)


@pytest.fixture
def area(qtbot):
    area = ImageArea()
    qtbot.addWidget(area)
    area.resize(900, 320)
    area.show()
    area.set_problem(BlurProblem(flat(0.6), KERNEL, "periodic"), flat(0.8))
    area.set_entries(listed(result=flat(0.7)))
    settle(qtbot, area)
    yield area
    area.slow.close()


def test_the_three_panes_show_measurement_result_and_truth_with_scores(area):
    assert [grey_at(canvas, 9, 9) for canvas in area.canvases] == pytest.approx([0.6, 0.7, 0.8], abs=0.01)
    assert area.captions[0].text().startswith("PSNR 13.98 dB")  # -20 log10(0.2)


def test_zoom_is_linked_and_keeps_the_pixel_under_the_pointer(qtbot, area):
    first, last = area.canvases[0], area.canvases[2]
    at, before = QPointF(spot(first, 30, 12)), last.scale
    wheel = QWheelEvent(at, at, QPoint(), QPoint(0, 480), Qt.NoButton, Qt.NoModifier, Qt.NoScrollPhase, False)
    QApplication.sendEvent(first, wheel)
    assert last.scale > 2 * before
    assert (spot(first, 30, 12) - at.toPoint()).manhattanLength() <= 3
    centre = area.lens.centre
    drag(qtbot, last, QPoint(100, 100), QPoint(140, 100))
    assert area.lens.centre.x() == pytest.approx(centre.x() - 40 / last.scale)
    area.set_problem(BlurProblem(flat(0.5), KERNEL), None)
    assert area.lens.zoom > 2
    qtbot.keyClick(first, "0")
    assert area.lens.zoom == 1


def test_every_pane_reads_out_the_pixel_under_the_pointer(qtbot, area):
    image = flat(0.7)
    image[5, 40] = 1.25
    area.set_entries(listed(result=image))
    qtbot.mouseMove(area.canvases[0], spot(area.canvases[0], 40, 5))
    assert [canvas.readout() for canvas in area.canvases] == [f"x 40, y 5:  {value}" for value in (0.6, 1.25, 0.8)]


def test_a_pin_is_compared_side_by_side_by_wipe_and_by_difference(qtbot, area):
    area.set_entries(listed({"<b>mine": Pick(EVALUATION, flat(0.2))}, result=flat(0.7)))
    area.choosers[2].chosen.emit(("pin", "<b>mine"))
    assert grey_at(area.canvases[2], 9, 9) == pytest.approx(0.2, abs=0.01)
    area.arrange(Layout(BEFORE_AND_AFTER, wipe=True))
    QApplication.processEvents()
    canvas = area.canvases[1]
    assert [grey_at(canvas, x, 4) for x in (15, 32)] == pytest.approx([0.2, 0.7], abs=0.01)
    drag(qtbot, canvas, spot(canvas, 23.5, 9), spot(canvas, 40, 9))
    assert [grey_at(canvas, x, 4) for x in (32, 45)] == pytest.approx([0.2, 0.7], abs=0.01)
    area.compare_with("difference")
    assert area.choosers[2].currentText() == "Difference from <b>mine"
    assert area.panes[2].picture.at(3, 3) == pytest.approx(0.5)


def test_the_residual_is_the_measurement_minus_the_blurred_result(qtbot, area):
    image = np.random.default_rng(0).random((32, 48), np.float32)
    area.set_entries(listed(result=image))
    choose(qtbot, area.choosers[2], "residual")
    settle(qtbot, area)
    shown = area.panes[2].picture.read(slice(None), slice(None))
    assert shown == pytest.approx(0.6 - convolve(image, KERNEL, mode="wrap"), abs=1e-5)


def test_a_pin_from_another_image_can_be_shown_and_compared(qtbot, area):
    area.set_entries(listed({"other": Pick(EVALUATION, flat(0.3, (20, 60, 3)))}, result=flat(0.7)))
    area.show_entry(("pin", "other"))
    area.compare_with("difference")
    assert area.panes[2].picture.at(3, 3) == pytest.approx([-0.5] * 3)
    area.compare_with("residual")
    assert area.panes[2].picture is None and not area.slow.busy


def test_window_and_level_by_right_drag_and_by_slider(qtbot, area):
    canvas = area.canvases[1]
    drag(qtbot, canvas, QPoint(150, 100), QPoint(30, 100), RIGHT)  # halves the window
    assert grey_at(area.canvases[0], 9, 9) == pytest.approx(0.7, abs=0.01)
    qtbot.mouseClick(area.contrast, LEFT)
    qtbot.keyClick(area.contrast_popup.level, Qt.Key.Key_PageUp)
    assert grey_at(area.canvases[0], 9, 9) == pytest.approx(0.5, abs=0.01)
    qtbot.mouseClick(area.contrast_popup.reset, LEFT)
    assert area.lens.levels == (0, 1)
    area.contrast_popup.close()


def test_the_profile_follows_its_line(qtbot, area):
    area.set_entries(listed(result=np.tile(np.arange(48, dtype=np.float32), (32, 1))))
    qtbot.mouseClick(area.line, LEFT)
    canvas = area.canvases[1]
    drag(qtbot, canvas, canvas.to_screen(area.lens.line[1]).toPoint(), spot(canvas, 20, 15))
    area.profile.refresh()
    values = area.profile.curves[1].getData()[1]
    assert (values[0], values[-1]) == (4, 20)
    assert (np.diff(values) >= 0).all()


def test_a_preview_of_a_region_lies_in_its_place_and_the_region_moves(qtbot, area):
    region = Region(4, 20, 16, 16)
    area.set_region(region)
    area.set_entries(listed(result=Pick(EVALUATION, flat(0.1, (16, 16)), region=region)))
    canvas = area.canvases[1]
    assert [grey_at(canvas, *at) for at in ((28, 12), (8, 12), (28, 28))] == pytest.approx([0.1, 0.6, 0.6], abs=0.01)
    with qtbot.waitSignal(area.region_moved) as moved:
        drag(qtbot, canvas, spot(canvas, 28, 12), spot(canvas, 47, 17))
    assert moved.args == [Region(9, 32, 16, 16)]  # held inside the image
    with qtbot.waitSignal(area.region_moved) as moved:
        qtbot.keyClick(canvas, Qt.Key.Key_Left, Qt.ShiftModifier)
    assert moved.args == [Region(9, 24, 16, 16)]


def test_a_missing_image_is_asked_for_once(qtbot, area):
    wanted = []
    area.image_wanted.connect(wanted.append)
    area.set_entries(listed(result=flat(0.7), gcv=None))
    assert not wanted
    with qtbot.waitSignal(area.entry_chosen):
        choose(qtbot, area.choosers[1], ("pnp", "gcv"))
    area.refresh()
    assert wanted == [("pnp", "gcv")]
    area.show_entry(("pnp", "gcv"))  # chosen again, as after Stop
    assert len(wanted) == 2


def test_iterations_stay_where_they_were_tuned_when_the_box_moves(area):
    tuned = Region(2, 4, 16, 16)
    summary = Summary("gcv", "", 0.01, True, "cpu", region=tuned)
    area.set_entries(entries({"pnp": Results([EVALUATION], {"result": Pick(EVALUATION, flat(0.7))}, summary)}, {}))
    area.set_region(Region(10, 30, 16, 16))
    area.set_frames([Frame(1, flat(0.3, (16, 16)), flat(0.2, (16, 16)), 0.1)])
    assert area.panes[1].picture.region == tuned


def test_a_part_is_scored_against_the_white_of_the_whole_truth():
    truth, region = flat(100), Region(0, 0, 16, 16)
    truth[-1, -1] = 1000
    assert derived.scores(flat(110, (16, 16)), truth, region) == score(flat(110, (16, 16)), truth, region)
    assert derived.scores(flat(110, (16, 16)), truth, region)["psnr"] == pytest.approx(40)


def test_the_oracle_is_not_the_best_of_what_was_tried_by_hand():
    scored = replace(EVALUATION, values={"ssim": 0.9})
    results = Results([scored, replace(scored, stage="manual")], {"oracle": Pick(scored)})
    assert entries({"pnp": results}, {})[0].remark == "best of 1"


def test_scrubbing_shows_both_halves_of_an_iteration(qtbot, area):
    with qtbot.waitSignal(area.frames_requested):
        qtbot.mouseClick(area.iterations, LEFT)
    area.set_frames([Frame(k, flat(0.3 * k), flat(0.2 * k), 0.1) for k in (1, 2, 3)])
    qtbot.keyClick(area.scrubber.slider, Qt.Key.Key_Right)
    assert [pane.picture.at(0, 0)[0] for pane in area.panes] == pytest.approx([0.6, 0.4, 0.2])
    assert area.scrubber.label.text() == "Iteration 2 of 3"
    qtbot.mouseClick(area.iterations, LEFT)
    assert not area.scrubber.isVisible()
    assert area.panes[1].picture.at(0, 0) == pytest.approx(0.7)


def test_mri_shows_magnitude_phase_and_kspace(qtbot, area):
    kspace, mask = np.zeros((1, 16, 16), np.complex64), np.zeros((16, 16), bool)
    kspace[0, 8, 8], mask[:, 8] = 8j, True
    area.set_problem(MriProblem(kspace, mask))
    area.set_entries(listed(result=np.full((16, 16), -0.25, np.complex64)))
    for component, measured, result in (
        ("magnitude", 0.5, 0.25),
        ("phase", np.pi / 2, np.pi),
        ("kspace", 0.903, 0.602),
    ):
        area.set_component(component)
        settle(qtbot, area)
        assert [pane.picture.at(8, 8)[0] for pane in area.panes[:2]] == pytest.approx([measured, result], abs=1e-3)
    assert grey_at(area.canvases[0], 3, 3) == 0


def test_a_large_image_is_read_only_as_far_as_the_screen_shows_it(area):
    image, sizes = np.broadcast_to(np.float32(0.5), (3000, 4000, 3)), []
    area.set_problem(BlurProblem(image, KERNEL))
    area.compare_with("measured")
    picture = area.panes[0].picture

    def read(rows, columns):
        sizes.append(picture.read(rows, columns).size)
        return picture.read(rows, columns)

    area.canvases[0].show_layers([replace(picture, read=read)], [], "")
    assert grey_at(area.canvases[0], 2000, 1500) == pytest.approx(0.5, abs=0.01)
    assert 0 < sum(sizes) < image.size / 100


@pytest.mark.parametrize(("offset", "peak"), [(0, 4095 / 65535), (0, 3e4), (0, 1e-7), (25 / 65535, 73 / 65535)])
def test_data_of_any_scale_fill_the_grey_range(offset, peak):
    image = np.linspace(offset, peak, 1024).reshape(32, 32)
    image[0, 0] = offset
    low, high = automatic_levels(Picture.of(image))
    assert (offset - low) / (high - low) == pytest.approx(0, abs=0.02)
    assert 0.85 < (peak - low) / (high - low) <= 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [0, 0.01, -3, np.nan, np.inf])
def test_constant_and_diverged_images_are_drawn(qapp, value):
    picture = Picture.of(flat(value))
    low, high = automatic_levels(picture)
    assert low < high
    assert picture.rendered(1, (low, high)).width() == picture.signed().rendered(1, (0, 1)).width() == 48


@pytest.fixture
def table(qtbot):
    table = PicksTable()
    qtbot.addWidget(table)
    table.resize(300, 300)
    table.show()
    pick, oracle = (
        Pick(EVALUATION, None, {"ssim": ssim, "psnr": psnr}, final=True) for ssim, psnr in ((0.8, 28.5), (0.9, 28.75))
    )
    tikhonov = Pick(Evaluation(TikhonovParameters((0.1,), ("gradient",)), {"ssim": 0.5, "psnr": 24}))
    results = {
        "pnp": Results([tikhonov.evaluation] * 6250, {"oracle": oracle, "result": pick}),
        "tikhonov": Results([], {"gcv": tikhonov}),
    }
    table.set_entries(entries(results, {"<i>mine": pinned(pick)}))
    return table


def test_the_table_lists_both_methods_and_the_pins_with_the_gap_to_the_oracle(table):
    assert [[table.item(row, column).text() for column in (NAME, SSIM, PSNR, GAP)] for row in range(4)] == [
        ["PnP: Result", "0.800", "28.50", "−0.25"],
        ["PnP: Oracle (best of 6,250)", "0.900", "28.75", ""],
        ["Tikhonov: GCV", "~0.50", "~24.0", ""],
        ["<i>mine", "0.800", "28.50", ""],
    ]
    assert "&lt;i&gt;mine" in table.item(3, NAME).toolTip()
    assert table.isColumnHidden(PARAMETERS)
    table.resize(1200, 300)
    assert not table.isColumnHidden(PARAMETERS)
    table.set_entries(listed(result=None))
    assert table.isColumnHidden(SSIM)


def test_the_table_announces_the_users_choices_only(qtbot, table):
    with qtbot.assertNotEmitted(table.entry_chosen):
        table.select(RESULT)
        table.set_entries(table.entries[1:])
        table.set_entries(table.entries[::-1])
    first = table.visualItemRect(table.item(0, NAME)).center()
    with qtbot.waitSignal(table.entry_chosen) as chosen:
        qtbot.mouseClick(table.viewport(), LEFT, pos=first)
    with qtbot.waitSignal(table.unpin_requested) as unpinned:
        qtbot.keyClick(table, Qt.Key.Key_Delete)
    table.customContextMenuRequested.emit(first)
    menu = table.findChild(QMenu)
    with qtbot.waitSignal(table.compare_requested) as compared:
        qtbot.mouseClick(menu, LEFT, pos=menu.actionGeometry(menu.actions()[0]).center())
    assert chosen.args == unpinned.args == compared.args == [("pin", "<i>mine")]


@pytest.mark.parametrize("brightness", [0.338, 0.477], ids=["stored", "linear"])
def test_a_forming_picture_that_has_not_changed_keeps_its_colour(brightness):
    red = np.full((8, 8, 3), (0.8, 0.15, 0.1), np.float32)
    forming = Picture.of(red).with_brightness(np.full((4, 4), brightness), Region(0, 0, 8, 8))
    assert np.allclose(forming.read(slice(None), slice(None)), red, atol=0.01)
