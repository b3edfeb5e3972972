"""While a result is awaited, the window spends nothing on what would delay it."""

import threading

import numpy as np
from PySide6.QtCore import QPointF

from engine.methods.tikhonov.parameters import TikhonovParameters
from engine.models.blur.noise import estimate as noise
from engine.records import Evaluation, Pick, Update
from explorer.window.workers import jobs, runner
from tests.explorer.driver import pause, wait_until, write_case


def test_a_search_without_a_picture_is_redrawn_calmly_and_restores_no_other_pick(user, monkeypatch):
    evaluation, release, paces = Evaluation(TikhonovParameters((0.1,), ("gradient",)), {}), threading.Event(), []

    def tune(*_):
        yield Update("Sweeping λ", 0.5, (evaluation,), picks={"gcv": Pick(evaluation)})
        release.wait(10)

    monkeypatch.setattr(jobs, "tune", tune)
    monkeypatch.setattr(user.runner.main, "deliver_every", paces.append)
    user.state.configure(method="tikhonov", search="auto")
    user.click(user.buttons["tune"])
    wait_until(lambda: user.results.picks)
    pause(30)
    assert paces[-1] == runner.CALM_MS and not user.runner.requests.busy and user.results.picks["gcv"].image is None
    user.runner.stop()
    release.set()


def test_mere_progress_redraws_nothing(user):
    redraws = []
    user.state.results_changed.connect(lambda: redraws.append(user.results.passes))
    user.state.absorb("pnp", [Update("Reconstructing", 0.5, passes=3)])
    user.state.absorb("pnp", [Update("Done", 1, finished=True)])
    assert redraws == [3]


def test_the_slider_restores_what_is_zoomed_in_on_before_the_rest(launch, tmp_path, monkeypatch):
    monkeypatch.setattr("engine.methods.regions.REGION_SIDE", 32)
    photo, kernel, _ = write_case(tmp_path, side=96)
    user = launch(photo)
    user.drop(kernel, on=user.window.operator)
    user.loaded()
    user.state.configure(method="tikhonov", search="manual", parameters=TikhonovParameters((0.1,), ("gradient",)))
    user.runner.fill_in = lambda method: None
    user.tune()
    covered, absorb = [], user.state.absorb

    def noting(method, updates, new_work):
        covered.extend(update.picks["manual"].region for update in updates if "manual" in update.picks)
        absorb(method, updates, new_work)

    monkeypatch.setattr(user.state, "absorb", noting)
    user.images.lens.look(QPointF(96, 96), 4)
    user.slide(user.window.sidebar.sharpness.slider, 1.0)
    wait_until(lambda: None in covered, 20)
    first = covered[0]
    assert first != user.results.region and (first.top + first.height, first.left + first.width) == (96, 96)


def test_a_large_images_tiles_show_as_they_come_from_where_the_user_looks(launch, tmp_path, monkeypatch):
    monkeypatch.setattr("engine.methods.regions.REGION_SIDE", 32)
    monkeypatch.setattr("engine.methods.regions.MARGIN", 4)
    monkeypatch.setattr("engine.methods.regions.TILE_SIDE", 48)
    photo, kernel, _ = write_case(tmp_path, side=96)
    user, release, tune = launch(photo), threading.Event(), jobs.tune

    def held_after_a_tile(*arguments):
        for update in tune(*arguments):
            yield update
            if update.tile:
                release.wait(10)

    def on_show(step=1):
        return user.images.canvases[1].layers[-1].read(slice(None, None, step), slice(None, None, step))

    monkeypatch.setattr(jobs, "tune", held_after_a_tile)
    user.drop(kernel, on=user.window.operator)
    user.loaded()
    user.settle()
    user.state.configure(method="tikhonov", search="manual", parameters=TikhonovParameters((0.1,), ("gradient",)))
    user.runner.fill_in = lambda method: None
    user.images.lens.look(QPointF(0, 96), 4)
    user.click(user.buttons["tune"])
    wait_until(lambda: user.images.panes[1].tiles, 10)
    early, sparse = on_show(), on_show(step=5)
    release.set()
    user.settle()
    is_restored = early != np.load(photo)
    assert is_restored[48:, :48].all() and is_restored.sum() == 48 * 48
    assert np.array_equal(sparse, early[::5, ::5])
    np.testing.assert_allclose(early[56:, :40], user.results.image[56:, :40], atol=1e-6)
    assert np.array_equal(on_show(), user.results.image)


def test_a_run_that_awaits_a_scene_goes_before_its_preview_and_shares_the_surveys_noise(user, monkeypatch):
    release, tune, estimates, estimate = threading.Event(), jobs.tune, [], noise.estimate_noise

    def held(*arguments):
        release.wait(10)
        return tune(*arguments)

    wait_until(lambda: user.state.sigma)
    monkeypatch.setattr(jobs, "tune", held)
    monkeypatch.setattr(noise, "estimate_noise", lambda pixels: estimates.append(pixels) or estimate(pixels))
    user.window.loader.edit(light="stored", turn_kernel=False, borders="periodic")
    user.click(user.buttons["tune"])
    wait_until(lambda: user.runner.searching)
    pause(100)
    assert user.window.views.tikhonov.preview is None and user.state.sigma is None
    release.set()
    wait_until(lambda: user.results.finished and user.state.sigma and user.window.views.tikhonov.preview, 10)
    assert len(estimates) == 1
