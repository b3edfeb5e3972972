"""Tuning from the window: runs, stops, what happens in the background, and manual mode."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt

from engine import tuning
from engine.judging.scores import score
from engine.methods.pnp.parameters import PnpParameters
from engine.methods.pnp.planes import PAIRS, plane
from engine.records import Results
from engine.settings import Span
from explorer.window.panels.status import Forecast
from explorer.window.workers.worker import running_threads
from tests.explorer.driver import TINY_GRID, Answer, Key, QTest, pause, wait_until, write_case


def test_from_launch_to_a_saved_result_of_ones_own_file_in_four_actions(launch, case, tmp_path):
    photo, kernel, truth = case
    user = launch()
    assert user.window.image.mode.buttons["simulate"].isChecked() and user.window.focusWidget() is user.buttons["tune"]
    user.click(user.window.image.open)
    user.choose_file(photo)
    user.settle()
    assert (user.error, user.state.recipe.source) == ("", str(photo))
    assert user.window.image.mode.buttons["restore"].isChecked()
    assert user.state.scene.lacks_kernel and not user.notice
    user.click(user.window.operator.open)
    user.choose_file(kernel)
    results = user.tune()  # while the kernel is still being read
    user.click(user.buttons["save"])
    user.choose_file(tmp_path / "out.npy")
    user.settle()

    saved, sharp = np.load(tmp_path / "out.npy"), np.load(truth)
    assert np.allclose(user.state.scene.problem.kernel, np.load(kernel))
    assert np.array_equal(saved, results.image) and np.array_equal(saved, user.picture)
    assert score(saved, sharp)["psnr"] > score(np.load(photo), sharp)["psnr"] + 1
    assert results.summary.reason in user.window.views.explanation.text() and not user.notice
    assert user.window.status.device.text() == results.summary.device


def test_the_window_gives_what_the_engine_gives_and_then_fills_in_every_plane_and_pick(user):
    results, state = user.tune(), user.state
    direct = Results().run(tuning.tune(state.scene.problem, state.settings))
    assert np.array_equal(results.image, direct.image)
    user.settle(background=True)
    centre = results.picks["result"].evaluation.parameters
    assert all(plane(results.evaluations, centre, pair).tried.all() for pair in PAIRS)
    assert all(pick.final and pick.image is not None for pick in results.picks.values())
    assert user.window.views.picks.rowCount() == len(results.picks) > 2


def test_an_mri_run(user, case):
    user.click(user.window.image.mode.buttons["simulate"])
    user.drop(case[2])
    user.loaded()
    user.click(user.window.operator.kind.buttons["mri"])
    user.loaded()
    user.type(user.window.operator.arguments["rate"], "0,5")
    results = user.tune()
    assert user.state.scene.problem.mask.mean() == 0.5 and user.window.operator.pattern.miniature.caption == "50.0%"
    assert np.iscomplexobj(results.image) and np.array_equal(user.picture, np.abs(results.image))
    assert results.picks["result"].scores["ssim"] > 0.5 and "oracle" in results.picks


def test_pause_resumes_stop_keeps_and_the_stopped_result_is_saved_from_all_the_data(user, tmp_path):
    user.start_long_run()
    assert user.window.status.progress.isVisible() and not user.buttons["save"].isEnabled()
    user.press("F6")
    assert user.buttons["pause"].text() == "Resume" and user.window.status.activity.text() == "Paused"
    user.click(user.buttons["pause"])
    found = len(user.results.evaluations)
    wait_until(lambda: len(user.results.evaluations) > found)
    user.click(user.buttons["stop"])
    found, preview = len(user.results.evaluations), user.results.picks["result"]
    wait_until(lambda: not running_threads())
    assert len(user.results.evaluations) == found and not user.results.finished and not preview.final
    assert user.window.status.activity.text().startswith("Stopped")

    user.press("Ctrl+E")
    user.choose_file(tmp_path / "out.npy")
    user.settle()
    job = tuning.restore(user.state.scene.problem, user.state.settings, preview.evaluation.parameters)
    assert np.allclose(np.load(tmp_path / "out.npy"), Results().run(job).image, atol=1e-5)


def test_changing_the_image_during_a_run_shows_nothing_of_the_old_one(user, tmp_path):
    other, *_ = write_case(tmp_path, side=24, name="other")
    user.start_long_run()
    user.drop(other)
    user.answer(Answer.Cancel)
    assert user.runner.main.busy and user.state.name == "photo"
    user.drop(other)
    user.answer(Answer.Discard)
    user.settle(background=True)
    wait_until(lambda: not running_threads())
    pause(50)
    assert not user.state.results and user.window.views.picks.rowCount() == 0
    assert user.picture is None and user.images.lens.shape == (24, 24) and user.window.windowTitle().startswith("other")


@pytest.mark.parametrize("paused", [False, True])
def test_closing_during_a_run_asks_and_leaves_no_thread(user, paused):
    user.start_long_run()
    if paused:
        user.click(user.buttons["pause"])
    user.press("Ctrl+Q")
    user.answer(Answer.Cancel)
    assert user.window.isVisible() and user.runner.main.busy
    user.press("Ctrl+Q")
    user.answer(Answer.Discard)
    assert not user.window.isVisible() and not running_threads()


def test_an_edit_puts_the_results_aside_keeps_the_pins_and_can_be_undone(user):
    image = user.tune().image
    user.press("Ctrl+D")
    user.select(user.window.operator.builder, "Disk")
    user.settle(background=True)
    assert (
        not user.state.results and list(user.state.pins) == ["PnP #1, photo-kernel.npy"] and "put aside" in user.notice
    )
    assert user.images.panes[1].title == "Tikhonov preview" and not user.buttons["save"].isEnabled()  # not the pin
    user.click(user.window.banner.offer)
    assert user.results.image is image and user.window.operator.builder.currentText() == "photo-kernel.npy"


def test_a_pick_is_shown_pinned_and_unpinned_from_the_table(user):
    results, table = user.tune(), user.window.views.all_picks

    def click_row(key):
        row = [entry.key for entry in table.entries].index(key)
        user.click(table.viewport(), table.visualItemRect(table.item(row, 0)).center())

    user.press("Esc")  # so that the click, and not the background, has to compute the image
    user.press("Ctrl+3")
    click_row(("pnp", "gcv"))
    user.settle(background=True)
    assert np.array_equal(user.picture, results.picks["gcv"].image) and user.window.views.picks.currentRow() == 1
    user.click(user.images.pin)
    user.settle()  # a pin is first restored from all the data
    assert (
        user.images.choosers[2].currentText() == "GCV #1, photo-kernel.npy"
        and user.state.pins["GCV #1, photo-kernel.npy"].pick.final
    )
    click_row(("pin", "GCV #1, photo-kernel.npy"))
    QTest.keyClick(table, Key.Key_Delete)
    assert not user.state.pins


def test_a_late_truth_scores_the_picks_and_pins_and_another_replaces_its_scores(user, case, tmp_path):
    results, truth = user.tune(), np.load(case[2])
    image, chosen = results.image, results.picks["result"].evaluation.parameters
    user.click(user.images.pin)
    np.save(tmp_path / "wrong.npy", truth[::-1])
    for path in (case[2], tmp_path / "wrong.npy"):
        user.click(user.window.image.truth.choose)
        user.choose_file(path)
        user.settle(background=True)
        expected = pytest.approx(score(image, np.load(path)))
        assert (
            user.results.picks["result"].scores == expected
            and user.state.pins["PnP #1, photo-kernel.npy"].pick.scores == expected
        )
        assert user.results.picks["result"].evaluation.parameters == chosen and "oracle" in user.results.picks
    assert max(each.values.get("ssim", 0) for each in user.results.evaluations) < 0.6
    user.click(user.window.image.truth.remove)
    user.settle(background=True)
    assert "oracle" not in user.results.picks and not any("ssim" in each.values for each in user.results.evaluations)


def test_a_truth_that_arrives_during_a_run_does_not_end_it(user, case):
    user.start_long_run()
    user.drop(case[2], on=user.window.image.truth)
    wait_until(lambda: "oracle" in user.results.picks)
    assert user.runner.main.busy and "ssim" not in user.results.evaluations[0].values


def test_a_click_on_the_landscape_shows_that_image_ahead_of_the_background_work(user):
    results, figure = user.tune(), user.window.views.landscape.figure
    user.state.tuned_with["pnp"] = replace(user.state.settings, search="auto")  # whose planes take long to fill
    wait_until(lambda: user.runner.background.busy and not figure.message)
    plot, corner = figure.plots[0], PnpParameters(3, 0.1, 1.5, 1e-3)
    at = figure.mapFromScene(plot.vb.mapViewToScene(QPoint(*map(round, plot.point(corner)))))
    busy = []  # seen at the click itself, since the image may be done before a later look
    figure.point_chosen.connect(lambda _: busy.append((user.runner.requests.busy, user.runner.background.busy)))
    user.click(figure.viewport(), at)
    assert busy == [(True, False)]
    user.settle()
    clicked = results.picks["manual"]
    assert (clicked.evaluation.parameters.mu0, clicked.evaluation.parameters.lam) == pytest.approx((0.1, 1e-3))
    assert np.array_equal(user.picture, clicked.image)
    wait_until(lambda: user.runner.background.busy)
    user.press("Esc")
    assert user.runner.idle


def test_manual_parameters_are_typed_or_dragged_and_stand_beside_the_picks(user):
    results, manual = user.tune(), user.window.method.manual
    result = results.picks["result"].evaluation.parameters

    def shows(parameters):
        wait_until(lambda: (pick := results.picks.get("manual")) and pick.evaluation.parameters == parameters)
        user.settle()
        return np.array_equal(user.picture, results.picks["manual"].image)

    user.select(user.window.method.search, "Manual")
    user.type(manual.dials["lam"].number, "3e-3")
    assert shows(replace(result, lam=3e-3))
    user.slide(manual.dials["alpha"].slider, 0.9)
    assert 2.6 < user.state.settings.parameters.alpha <= 3 and shows(user.state.settings.parameters)
    user.click(manual.dpir)
    assert shows(PnpParameters.dpir(user.state.sigma))
    assert user.results is results and results.picks["result"].evaluation.parameters == result


def test_the_iterations_can_be_scrubbed(user):
    pick = user.tune().picks["result"]
    user.click(user.images.iterations)
    user.settle()
    QTest.keyClick(user.images.scrubber.slider, Key.Key_End)
    assert user.images.scrubber.current.iteration == pick.evaluation.parameters.iterations
    assert np.allclose(user.picture, pick.image, atol=1e-5)
    QTest.keyClick(user.images.scrubber.slider, Key.Key_Home)
    assert user.images.scrubber.current.iteration == 1 and not np.allclose(user.picture, pick.image, atol=1e-5)


def test_the_advanced_settings_and_the_grid_reach_the_run(user):
    method = user.window.method
    user.type(method.grid.spans["lam"][0], "0.01")  # past the other end, which gives way
    user.type(method.grid.iterations, "2")
    user.select(method.criterion, "SURE")
    user.click(method.more)
    wait_until(lambda: method.sigma.value() > 0)
    assert method.estimate.isChecked() and method.sigma.value() == pytest.approx(0.02, rel=0.5)
    user.select(method.algorithm, "ADMM")
    user.select(method.device, "CPU")
    user.type(method.seed, "7")
    user.type(method.sigma, "0.031", enter=False)
    user.press("F5")
    user.settle()
    settings, summary = user.state.tuned_with["pnp"], user.results.summary
    assert settings.grid == replace(TINY_GRID, lam=Span(0.01, 0.01, 2), iterations=2)
    assert (settings.seed, settings.device, summary.criterion, summary.sigma) == (7, "cpu", "sure", 0.031)
    assert {(each.parameters.algorithm, each.parameters.lam) for each in user.results.evaluations} == {("admm", 0.01)}
    assert not method.estimate.isChecked()


def test_bad_weights_and_an_oversized_grid_are_messages_and_the_window_goes_on(user, tmp_path):
    method = user.window.method
    for name in ("mu0", "alpha", "lam"):
        user.type(method.grid.spans[name][2], "100")
    assert "past the limit" in user.error and method.grid.spans["lam"][2].value() == 2
    user.state.configure(grid=TINY_GRID)
    (tmp_path / "bad.safetensors").write_bytes(b"no weights")
    user.click(method.more)
    user.select(method.denoiser, "From a file")
    user.choose_file(tmp_path / "bad.safetensors")
    user.click(user.buttons["tune"])
    user.settle()
    assert "bad.safetensors" in user.error
    user.select(method.denoiser, "Compact")
    assert user.tune().finished


def test_tikhonov_picks_sit_beside_pnp_and_its_slider_gives_a_manual_pick(user):
    user.tune()
    user.click(user.window.method.method.buttons["tikhonov"])
    results, view = user.tune(), user.window.views.tikhonov
    assert view.isVisible() and np.array_equal(user.picture, results.image)
    assert {entry.key for entry in user.window.views.picks.entries} >= {("pnp", "result"), ("tikhonov", "result")}
    user.slide(view.dials[0].slider, 0.8)
    assert user.images.panes[1].title == "Tikhonov preview"
    user.settle()
    assert results.picks["manual"].evaluation.parameters == view.parameters
    assert np.array_equal(user.picture, results.picks["manual"].image)


def test_a_large_image_is_tuned_on_a_region_that_can_be_moved(user, tmp_path, monkeypatch):
    monkeypatch.setattr("engine.methods.regions.REGION_SIDE", 32)
    user.drop(write_case(tmp_path, side=72, name="large")[0])
    wait_until(lambda: user.images.lens.region)
    before, canvas = user.images.lens.region, user.images.canvases[0]
    QTest.keyClick(canvas, Key.Key_Left if before.left else Key.Key_Right, Qt.KeyboardModifier.ShiftModifier)
    results = user.tune()
    assert results.summary.region == user.images.lens.region != before and results.image.shape == (72, 72)


def test_the_time_left_follows_the_pace():
    forecast = Forecast()
    assert [forecast.describe(*step) for step in ((0.5, 100), (0.6, 102), (0.6, 160))] == [
        "",
        "about 8 s left",
        "about 4 min left",
    ]
