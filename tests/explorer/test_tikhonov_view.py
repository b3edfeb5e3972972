"""The Tikhonov tab and the learn dialog, worked through the window."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF
from PySide6.QtTest import QTest

from engine.scene import Recipe
from engine.settings import Settings
from explorer.window.dialogs.learn import LearnDialog
from explorer.window.views.tikhonov.regularisers import RegulariserPicker
from tests.engine.tikhonov import dense
from tests.explorer.driver import LEFT, PLAIN, Key, pause, wait_until


@pytest.fixture
def teacher(launch, case):
    """At a window that simulates a periodic blur, with Tikhonov chosen."""
    user = launch(case[0])
    recipe = Recipe(str(case[2]), "simulate", kernel="gaussian:1", borders="periodic", noise=0.02)
    user.window.loader.open_recipe(recipe, Settings(method="tikhonov"))
    user.window.resize(1280, 800)
    user.settle()
    user.view = user.window.views.tikhonov
    return user


def manual(user):
    user.settle()
    return user.results.picks["manual"]


def click_plot(figure, plot, x, y):
    figure.refresh()
    figure.grab()  # painting settles the ranges
    QTest.mouseClick(figure.viewport(), LEFT, PLAIN, figure.mapFromScene(plot.vb.mapViewToScene(QPointF(x, y))))
    wait_until(lambda: not figure.click_timer.isActive())


def test_the_slider_redraws_while_it_is_dragged_and_solves_when_let_go(teacher):
    slider = teacher.view.dials[0].slider
    teacher.type(teacher.view.dials[0].number, "1e-9")
    before = teacher.images.grab().toImage()
    QTest.mousePress(slider, LEFT, PLAIN, QPoint(6, slider.height() // 2))
    QTest.mouseMove(slider, QPoint(slider.width() * 4 // 5, slider.height() // 2))
    assert teacher.images.grab().toImage() != before
    assert not teacher.state.results.get("tikhonov")
    QTest.mouseRelease(slider, LEFT, PLAIN, QPoint(slider.width() * 4 // 5, slider.height() // 2))
    pick = manual(teacher)
    assert 1 < pick.evaluation.parameters.lambdas[0] < 5
    assert pick.image == pytest.approx(teacher.view.preview.image(pick.evaluation.parameters.lambdas), abs=1e-5)


def test_the_naive_inverse_and_the_suggestion(teacher):
    teacher.click(teacher.view.naive)
    naive = manual(teacher)
    teacher.click(teacher.view.suggest)
    assert naive.evaluation.parameters.lambdas == (0,)
    assert manual(teacher).scores["psnr"] > naive.scores["psnr"] + 10


def test_a_tuning_draws_the_curves_and_a_click_on_them_shows_that_lambda(teacher):
    choice = teacher.view.choice
    wait_until(lambda: choice.message)
    result = teacher.tune().picks["result"].evaluation.parameters
    teacher.settle(background=True)
    assert teacher.view.parameters.lambdas == pytest.approx(result.lambdas)
    assert ("tikhonov", "lcurve") in [entry.key for entry in teacher.window.views.picks.entries]
    click_plot(choice, choice.criteria, np.log10(result.lambdas[0]) + 0.5, 1.5)
    assert set().union(*choice.key.groups.values()) == {
        "gcv",
        "sure",
        "heldout",
        "lcurve",
        "discrepancy",
        "oracle",
        "manual",
    }
    assert manual(teacher).evaluation.parameters.lambdas[0] == pytest.approx(result.lambdas[0] * 10**0.5, rel=0.15)


def test_filters_and_signals_follow_the_slider(teacher):
    view, seen = teacher.view, []
    for lam in (0.01, 1):
        teacher.type(view.dials[0].number, lam)
        for name in ("filters", "signals"):
            teacher.click(view.switch.buttons[name])
            getattr(view, name).refresh()
        kept = view.filters.factors.listDataItems()[0].yData
        assert (np.diff(kept) <= 0).all()
        curves = {item.name(): item.yData for item in view.signals.alone.listDataItems()}
        seen.append((kept.sum(), np.abs(np.diff(curves["GSVD"])).sum()))
    assert (np.array(seen[0]) > 2 * np.array(seen[1])).all()
    teacher.type(view.row, 3)
    view.signals.refresh()
    assert view.signals.profile.listDataItems()[1].yData == pytest.approx(teacher.state.scene.truth[3])


def test_two_regularisers_give_contours(teacher):
    picker, view = teacher.window.findChild(RegulariserPicker), teacher.view
    teacher.click(picker.boxes["gradient"])
    assert picker.boxes["gradient"].isChecked()  # the last one stays
    for text, is_refused in (("1,-2;1", True), ("1,-2,1", False)):
        teacher.type(picker.stencil, text)
        assert picker.problem.isVisible() == is_refused
    teacher.tune()
    teacher.settle(background=True)
    teacher.click(view.switch.buttons["plane"])
    pause(20)
    click_plot(view.plane, view.plane.plots[0], -1.5, -0.5)
    parameters = manual(teacher).evaluation.parameters
    assert parameters.regularisers == ("gradient", "stencil:1,-2,1")
    assert np.log10(parameters.lambdas) == pytest.approx([-1.5, -0.5], abs=0.15)


@pytest.fixture
def dialog(teacher, tmp_path):
    (tmp_path / "sharp").mkdir()
    for seed in range(4):
        np.save(tmp_path / "sharp" / f"{seed}.npy", dense.scene(32, seed))
    teacher.click(teacher.view.learn)
    dialog = teacher.dialog(LearnDialog)
    QTest.keyClicks(dialog.folder.line, str(tmp_path / "sharp"))
    return dialog


def learn(user, dialog):
    user.click(dialog.start_button)
    wait_until(lambda: not dialog.worker.busy)


def test_learning_saving_loading_and_applying(teacher, dialog, tmp_path):
    teacher.click(dialog.regularisers.boxes["identity"])
    learn(teacher, dialog)
    for figure in (dialog.boxes, dialog.growth):
        figure.refresh()
    assert len(dialog.boxes.plot.vb.addedItems) == 6 * (3 + 1)  # methods, each with a box and dots for 4 examples
    assert [item.xData[-1] for item in dialog.growth.plot.listDataItems()] == [12, 12, 12]
    parameters = dialog.learned.parameters
    teacher.click(dialog.save)
    teacher.choose_file(tmp_path / "mine.json")
    teacher.click(dialog.dismiss)

    teacher.click(teacher.view.learn)
    dialog = teacher.dialog(LearnDialog)
    teacher.click(dialog.load)
    teacher.choose_file(tmp_path / "mine.json")
    teacher.click(dialog.apply)
    teacher.settle()
    assert teacher.results.picks["learned"].evaluation.parameters == parameters
    before = teacher.images.grab().toImage()
    teacher.click(dialog.filter)
    assert teacher.images.grab().toImage() != before


def test_columns_show_a_signal_and_a_bad_folder_a_message(teacher, dialog):
    teacher.click(dialog.kind)
    for key in (Key.Key_Down, Key.Key_Return):
        QTest.keyClick(dialog.kind.view(), key)
    teacher.type(dialog.rotations, 1, enter=False)
    learn(teacher, dialog)
    dialog.example.refresh()
    assert dialog.example.isVisible() and len(dialog.example.plot.listDataItems()) == 4
    QTest.keyClicks(dialog.folder.line, "-absent")
    learn(teacher, dialog)
    assert "sharp-absent" in dialog.status.text() and not dialog.save.isEnabled()


def test_closing_stops_the_learning(teacher, dialog):
    teacher.type(dialog.rotations, 100, enter=False)
    teacher.click(dialog.start_button)
    assert dialog.worker.busy
    teacher.click(dialog.dismiss)
    assert not dialog.worker.busy


def test_the_sample_on_show_is_not_learned_from(teacher, monkeypatch):
    monkeypatch.setattr("engine.tikhonov.learning.learn", lambda plan, *_: plan.sharp)
    dialog = LearnDialog(teacher.state.scene.problem, ("gradient",), teacher.window, "sample:cameraman")
    sharp = dialog.job()()
    assert "sample:coins" in sharp and "sample:cameraman" not in sharp


def test_upre_is_drawn_on_the_scale_of_gcv(teacher):
    teacher.tune()
    teacher.view.choice.refresh()
    gcv, upre = (item.yData for item in teacher.view.choice.criteria.vb.addedItems[:2])
    assert upre[-1] == pytest.approx(gcv[-1], rel=0.15) and gcv[-1] > 2
