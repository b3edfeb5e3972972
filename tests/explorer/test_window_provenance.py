"""A result knows what made it, costs only its own passes, and may come from a model that the window does not know."""

import shlex
from importlib import import_module, reload

import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication

from engine import tuning
from engine.files.workspace import Workspace, load_workspace, save_workspace
from engine.judging.scores import score
from engine.models import model_of
from engine.models.protocol import MODELS
from engine.records import Results
from engine.scene import Recipe, load_scene
from engine.settings import Settings
from explorer.cli import main
from tests.explorer.driver import TINY_GRID, Key, QTest, wait_until, write_case

LABEL = "PnP #1, photo-kernel.npy"


def copied_result(user, folder):
    """What the copied command gives."""
    user.press("Ctrl+Shift+C")
    words = shlex.split(QApplication.clipboard().text())[1:]
    assert main([*words, "--out", str(folder / "copied.npy")]) == 0
    return np.load(folder / "copied.npy")


def show_pin(user, label):
    table = user.window.views.picks
    row = [entry.label for entry in table.entries].index(label)
    user.click(table.viewport(), table.visualItemRect(table.item(row, 0)).center())


def pin_and_change_the_kernel(user):
    user.tune()
    user.press("Ctrl+D")
    user.select(user.window.operator.builder, "Disk")
    user.settle(background=True)
    show_pin(user, LABEL)
    assert user.window.views.shown == ("pin", LABEL) and not user.state.scene.problem.equals(
        user.state.pins[LABEL].scene.problem
    )
    return user.state.pins[LABEL]


def test_a_pin_is_copied_stepped_through_saved_and_applied_with_its_own_kernel(user, tmp_path):
    problem = user.state.scene.problem
    pin = pin_and_change_the_kernel(user)
    image = pin.pick.image
    user.state.configure(denoiser="absent.safetensors")  # which nothing below may ask for
    assert np.allclose(copied_result(user, tmp_path), image, atol=1e-5)

    def shows_own_residual():
        user.settle()
        shown = user.images.panes[2].picture.read(slice(None), slice(None))
        return np.allclose(shown, model_of(problem).residual(image), atol=1e-4)

    user.select(user.images.choosers[2], "Residual")
    assert shows_own_residual()
    user.click(user.images.iterations)
    user.settle()
    QTest.keyClick(user.images.scrubber.slider, Key.Key_End)
    assert np.allclose(user.picture, image, atol=1e-5) and shows_own_residual()

    user.press("Ctrl+E")
    user.choose_file(tmp_path / "saved.npy")
    user.settle()
    assert np.array_equal(np.load(tmp_path / "saved.npy"), image)

    (tmp_path / "in").mkdir()
    np.save(tmp_path / "in/a.npy", problem.measured)
    user.menu("Run", "Apply to a folder")
    dialog = user.dialog()
    QTest.keyClicks(dialog.folder.line, str(tmp_path / "in"))
    user.click(dialog.start_button)
    wait_until(lambda: not dialog.worker.busy)
    assert np.allclose(np.load(tmp_path / "in/restored/a-restored.npy"), image, atol=1e-5)


def test_a_pins_kernel_is_never_overwritten(user, case):
    pin_and_change_the_kernel(user)
    user.tune()
    user.press("Ctrl+E")
    user.choose_file(case[1], replace=True)
    assert "would overwrite an input" in user.error


def test_a_pin_takes_a_new_truth_and_keeps_its_kernel(user, case, tmp_path):
    before = pin_and_change_the_kernel(user)
    user.drop(case[2], on=user.window.image.truth)
    user.settle(background=True)
    user.press("Ctrl+S")
    user.choose_file(tmp_path / "work.pnpx")
    user.settle()
    pin = load_workspace(tmp_path / "work.pnpx").pins[LABEL]
    assert pin.scene.problem.equals(before.scene.problem) and np.array_equal(pin.scene.truth, np.load(case[2]))
    assert (pin.scene.recipe.kernel, pin.scene.recipe.truth) == (str(case[1]), str(case[2]))
    assert pin.pick.scores == pytest.approx(score(pin.pick.image, np.load(case[2])))
    user.click(user.window.image.truth.remove)
    user.settle(background=True)
    pin = user.state.pins[LABEL]
    assert pin.scene.truth is pin.scene.recipe.truth is None and not pin.pick.scores


def test_a_pinned_region_is_saved_whole_with_its_own_kernel(user, tmp_path, monkeypatch):
    monkeypatch.setattr("engine.methods.regions.REGION_SIDE", 32)
    user.drop(*write_case(tmp_path, side=56, name="large")[:2])
    user.tune()
    user.select(user.images.choosers[1], "GCV")
    user.press("Ctrl+D")
    user.settle()
    user.click(user.window.operator.turn)
    user.select(user.window.operator.builder, "Disk")
    user.settle(background=True)
    show_pin(user, "GCV #1, large-kernel.npy")
    (pin,) = user.state.pins.values()
    user.press("Ctrl+E")
    user.choose_file(tmp_path / "whole.npy")
    user.settle()
    job = tuning.restore(pin.scene.problem, pin.settings, pin.pick.evaluation.parameters, summary=pin.summary)
    assert pin.pick.region and np.allclose(np.load(tmp_path / "whole.npy"), Results().run(job).image, atol=1e-5)


def test_a_known_point_and_the_iterations_cost_k_passes(user, passes):
    results, figure = user.tune(), user.window.views.landscape.figure
    user.settle(background=True)
    figure.refresh()
    plot, known = figure.plots[0], len(results.evaluations)
    evaluation = next(each for each in plot.plane.points.values() if each != results.picks["result"].evaluation)
    passes.clear()
    user.click(
        figure.viewport(),
        figure.mapFromScene(plot.vb.mapViewToScene(QPoint(*map(round, plot.point(evaluation.parameters))))),
    )
    user.settle(background=True)
    pick = results.picks["manual"]
    assert sum(passes) == evaluation.parameters.iterations and len(results.evaluations) == known
    assert (pick.evaluation.values, pick.evaluation.stage) == (evaluation.values, "manual")
    passes.clear()
    user.click(user.images.iterations)
    user.settle(background=True)
    assert sum(passes) == evaluation.parameters.iterations


@pytest.mark.parametrize("name", ["result", "manual"])
def test_new_manual_parameters_show_their_image_first_and_run_the_chosen_algorithm(user, passes, name):
    method, seen = user.window.method, []
    if name == "manual":
        user.tune()
        user.settle(background=True)

    def note():
        if pick := user.state.pick(("pnp", name)):
            seen.append((pick, sum(passes)))

    user.state.results_changed.connect(note)
    passes.clear()
    user.click(method.more)
    user.select(method.algorithm, "ADMM")
    user.select(method.search, "Manual")
    wait_until(lambda: seen and "gcv" in seen[-1][0].evaluation.values)
    (first, cost), (last, _) = seen[0], seen[-1]
    parameters = first.evaluation.parameters
    assert cost == parameters.iterations and not first.evaluation.values and last.image is first.image
    assert parameters.algorithm == "admm" and method.algorithm.currentText() == "ADMM"
    direct = Results().run(tuning.restore(user.state.scene.problem, Settings(), parameters))
    assert np.allclose(user.picture, direct.image, atol=1e-5)


@pytest.fixture
def halved(tmp_path, case):
    """A workspace of 2x super-resolution."""
    reload(import_module("tests.engine.superresolution"))
    scene = load_scene(Recipe(str(case[0]), kind="halved"))
    save_workspace(tmp_path / "halved.pnpx", Workspace(scene, Settings(search="grid", grid=TINY_GRID)))
    yield tmp_path / "halved.pnpx"
    del MODELS["halved"]


def test_an_unknown_model_is_shown_tuned_saved_and_copied(halved, launch, tmp_path):
    user = launch(halved)
    user.settle()
    panel = user.window.operator
    assert panel.kind.buttons["halved"].isChecked() and user.window.image.about.text() == "Restoring 64 × 64, grey"
    for widget in (
        panel.builder,
        panel.draw,
        panel.turn,
        panel.borders,
        panel.maps,
        panel.pattern,
        user.images.component,
    ):
        assert not widget.isVisible()
    assert user.images.panes[0].image.shape == (64, 64)
    image = user.tune().image
    user.press("Ctrl+D")
    user.select(user.images.choosers[2], "Residual")
    user.settle(background=True)
    assert user.picture.shape == (64, 64) and user.images.panes[2].picture and list(user.state.pins) == ["PnP #1"]
    assert np.allclose(copied_result(user, tmp_path), image, atol=1e-5)
    assert "--model halved" in QApplication.clipboard().text()
    user.click(user.window.method.method.buttons["tikhonov"])
    assert user.tune().image.shape == (64, 64)
    user.press("Ctrl+S")
    user.settle()
    assert np.array_equal(load_workspace(halved).results["pnp"].image, image) and not user.error
