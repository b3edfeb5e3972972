"""A photograph without its kernel, in the window."""

import time
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, QPointF
from PySide6.QtWidgets import QDialogButtonBox

from engine.models.blur.kernels import NO_BLUR, build_kernel, turn_kernel
from engine.problem import Region
from engine.reading.images import read_image
from engine.records import Finding, Forming, Proposal, Update
from engine.settings import Grid, Span
from tests.explorer.driver import Key, QTest, pause, wait_until
from tests.explorer.looks import cut_off
from tests.unknown_blur import shoot

SHAKE = build_kernel("shake:7,3")
PROPOSALS = (
    Proposal("Free form, 7 pixels", SHAKE, "linear", 1.0e-4),
    Proposal("Disk of radius 2", build_kernel("disk:2"), "linear", 1.25e-4, "disk:2"),
    Proposal("No blur", NO_BLUR, "stored", 3e-4),
)
REASON = "Free form, 7 pixels: it predicts hidden pixels best."
ONE_RUN = Grid(Span(1e-2, 1e-2, 1), Span(1.5, 1.5, 1), Span(1e-4, 1e-4, 1), 2)


def at_photograph(launch, folder, side, kernel=SHAKE):
    sharp = read_image("sample:cameraman").array[40:, 90:][: side + kernel.shape[0] - 1, : side + kernel.shape[1] - 1]
    Image.fromarray(shoot(sharp, kernel).pixels).save(folder / "shaken.png")
    user = launch(folder / "shaken.png")
    user.state.configure(search="grid", grid=ONE_RUN)
    user.runner.fill_in = lambda method: None
    user.candidates = user.window.views.model.candidates
    return user


@pytest.fixture
def asked(monkeypatch):
    """Grows by each search for a model, which is answered from a script. Set `asked.finding` for another answer."""

    class Asked(list):
        finding = Finding(PROPOSALS, 0, REASON)
        is_held = False

    def find_model(scene, settings):
        asked.append((scene.questions, settings.region))
        forming = Forming(SHAKE, np.full((8, 8), 0.25, np.float32), Region(0, 0, 32, 32))
        yield Update("Testing", 0.5, forming=forming, proposal=PROPOSALS[2])
        while asked.is_held:
            time.sleep(0.01)
            yield Update("Testing", 0.5)
        return scene.answered(replace(asked.finding, wanted_region=settings.region))

    asked = Asked()
    monkeypatch.setattr("explorer.window.workers.jobs.find_model", find_model)
    return asked


@pytest.fixture
def photographer(launch, tmp_path, asked):
    return at_photograph(launch, tmp_path, 64)


def click_candidate(user, index):
    user.click(user.candidates.viewport(), user.candidates.visualItemRect(user.candidates.item_of(index)).center())
    user.settle()


def test_one_click_finds_a_real_blur_and_undoes_it(launch, tmp_path):
    disk = build_kernel("disk:2.5")
    user = at_photograph(launch, tmp_path, 48, disk)
    assert "Press Tune" in user.images.canvases[1].message and not user.notice
    user.select(user.window.operator.builder, "Fit: Disk")
    user.select(user.window.operator.finding.light, "Stored")
    insets = []
    user.state.search_changed.connect(lambda: insets.append(user.images.canvases[1].inset))
    results = user.tune()
    found = user.state.scene.finding
    assert float(found.proposal.spec.removeprefix("disk:")) == pytest.approx(2.5, abs=0.4)
    assert results.finished and np.array_equal(user.picture, results.image)
    assert insets[0] is not None and user.images.canvases[1].inset is None
    assert found.reason in user.window.views.explanation.text()


def test_the_kernel_forms_over_the_picture_and_stop_leaves_no_trace(photographer, asked):
    user, asked.is_held = photographer, True
    canvas = user.images.canvases[1]
    user.click(user.buttons["tune"])
    wait_until(lambda: user.state.forming)
    assert canvas.inset.max() == user.window.operator.pattern.miniature.array.max() == SHAKE.max()
    assert user.picture == pytest.approx(np.full((32, 32), 0.25)) and user.candidates.count() == 1
    pause(20)
    user.click(user.candidates.viewport(), user.candidates.visualItemRect(user.candidates.item(0)).center())
    assert user.runner.is_finding
    user.press("Esc")
    assert canvas.inset is None and user.picture is None and not user.candidates.isVisible()
    assert user.state.scene.lacks_kernel


def test_a_click_tries_a_candidate_and_the_winner_keeps_its_tuning(photographer, asked, passes):
    user, views = photographer, photographer.window.views
    tuned = user.tune().picks["result"]
    assert [user.candidates.item(row).text() for row in range(3)] == [
        "Free form\nWinner",
        "Disk\n+25%",
        "No blur\n+200%",
    ]
    assert views.explanation.text() == REASON and not cut_off(user.window)
    assert user.window.operator.finding.light.currentText() == "Automatic: linear light"
    click_candidate(user, 1)
    tried = user.results.picks["result"]
    assert user.state.scene.problem.kernel is PROPOSALS[1].kernel and "you chose it" in views.explanation.text()
    assert tried.evaluation.parameters == tuned.evaluation.parameters and not np.array_equal(tried.image, tuned.image)
    assert "--kernel disk:2 " in user.window.exports.command() and "--light linear" in user.window.exports.command()
    user.settle(background=True)
    passes.clear()
    for key in (Key.Key_Left, Key.Key_Return):
        QTest.keyClick(user.candidates, key)
    user.settle()
    assert np.array_equal(user.picture, tuned.image) and views.explanation.text() == REASON and not passes
    user.tune()
    assert len(asked) == 1


def test_a_doubt_is_a_warning_and_comes_back_from_a_workspace(photographer, asked, tmp_path):
    user, warning = photographer, photographer.window.views.warning
    asked.finding = Finding(PROPOSALS, 2, "", "No kernel clearly beats no blur.")
    user.tune()
    user.press("Ctrl+S")
    user.choose_file(tmp_path / "work.pnpx")
    user.settle()
    user.drop(tmp_path / "work.pnpx")
    user.settle()
    assert warning.isVisible() and "No kernel clearly" in warning.text()
    click_candidate(user, 1)
    assert "No kernel clearly" not in warning.text()
    click_candidate(user, 0)
    assert "--kernel drawn-kernel.npy" in user.window.exports.command()  # no spec builds a free form
    click_candidate(user, 1)
    user.select(user.window.operator.builder, "Disk")
    assert user.window.operator.arguments["radius"].value() == 2  # as fitted


def test_a_region_is_drawn_by_mouse_or_key_and_asks_the_data_again(photographer, asked):
    user, canvas = photographer, photographer.images.canvases[1]
    user.tune()
    user.click(user.images.select)
    user.drag(canvas, *(canvas.to_screen(QPointF(*at)).toPoint() for at in ((60, 56), (10, 4))))
    user.tune()
    assert [region for _, region in asked] == [None, Region(4, 10, 52, 50)] and user.images.lens.shows_region
    user.slide(user.window.sidebar.sharpness.slider, 1)
    wait_until(lambda: (pick := user.state.pick(("pnp", "manual"))) and pick.region is None, 20)
    assert user.picture.shape == (64, 64)
    user.click(user.images.select)
    assert user.state.settings.region is None and not user.images.lens.shows_region
    user.click(user.images.select)
    user.press("Return")
    assert user.state.settings.region == Region(16, 16, 48, 48) and user.images.select.isChecked()


def test_the_estimate_is_refined_or_edited_in_its_own_light(photographer, asked):
    user, panel = photographer, photographer.window.operator
    assert not panel.finding.refine.isEnabled()
    user.tune()
    user.click(panel.finding.refine)
    wait_until(lambda: len(asked) == 2)
    user.settle()
    questions = asked[1][0]
    assert questions.refines and np.allclose(questions.kernel, SHAKE) and questions.lights == ("linear",)
    user.click(panel.draw)
    painter = user.dialog()
    user.drag(painter.sheet, painter.sheet.rect().center(), painter.sheet.rect().center() + QPoint(60, 0))
    drawn = painter.array
    user.click(painter.buttons.button(QDialogButtonBox.StandardButton.Ok))
    user.settle()
    problem = user.state.scene.problem
    assert np.allclose(problem.kernel, drawn) and problem.light == "linear" and not panel.finding.refine.isChecked()


def test_a_kernel_that_the_data_turned_can_be_turned_back(photographer, asked, tmp_path):
    user, turn = photographer, photographer.window.operator.turn
    np.save(tmp_path / "kernel.npy", SHAKE)
    user.drop(tmp_path / "kernel.npy", on=user.window.operator)
    user.loaded()
    given = user.state.scene.problem.kernel
    asked.finding = Finding((Proposal("Turned", turn_kernel(given), "stored", 1.0),), 0, "It was turned.")
    user.tune()
    assert turn.isChecked()
    user.click(turn)
    user.loaded()
    assert user.state.recipe.turn_kernel is False and np.allclose(user.state.scene.problem.kernel, given)


def test_an_edit_during_the_search_is_not_lost(photographer, asked):
    user, asked.is_held = photographer, True
    user.click(user.buttons["tune"])
    wait_until(lambda: asked)
    user.select(user.window.operator.finding.light, "Stored")
    user.loaded()
    asked.is_held = False
    user.settle()
    assert [questions.lights for questions, _ in asked] == [("stored", "linear"), ("stored",)] and user.results.finished


def test_a_folder_takes_the_found_kernel_for_all_or_finds_each(photographer, tmp_path):
    user = photographer
    image = user.tune().image
    user.menu("Run", "Apply to a folder")
    dialog = user.dialog()
    assert dialog.kernel.currentText() == "Found for each file"
    user.select(dialog.kernel, "This one for all: Free form")
    QTest.keyClicks(dialog.folder.line, str(tmp_path))
    user.select(dialog.format, ".npy")
    user.click(dialog.start_button)
    wait_until(lambda: not dialog.worker.busy)
    assert np.allclose(np.load(tmp_path / "restored" / "shaken-restored.npy"), image, atol=1e-4)
