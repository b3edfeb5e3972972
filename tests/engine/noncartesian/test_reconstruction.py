"""Trajectories, coils, noise and tuning on simulated non-Cartesian scans."""

import numpy as np
import pytest

from engine.methods.pnp.parameters import PnpParameters
from engine.methods.tikhonov.parameters import TikhonovParameters
from engine.models import model_of
from engine.models.noncartesian import density
from engine.models.noncartesian.problem import NonCartesianProblem
from engine.models.noncartesian.trajectories import build_trajectory, radii, spread_readouts
from engine.records import Results
from engine.scene import Recipe, load_scene
from engine.settings import Settings
from engine.tuning import restore, tune
from tests.noncartesian import bart_files, loop_coils, psnr, scan, scene_of


def test_spokes_turn_by_their_angle_and_a_spiral_opens_to_its_acceleration():
    for spec, degrees in (("golden:5", 111.246), ("radial:5", 36)):
        ends = build_trajectory(spec, (32, 32))[:, -1] @ [1, 1j]
        assert np.allclose(np.angle(ends[1:] / ends[:-1], deg=True), degrees, atol=1e-3)
    arm = build_trajectory("spiral:4,3", (128, 128))[0] @ [128, 128j]
    gaps = np.diff(np.abs(arm)) / np.diff(np.unwrap(np.angle(arm))) * 2 * np.pi / 4
    assert gaps[[3, -1]] == pytest.approx((1, 3), rel=0.02) and abs(arm[-1]) == pytest.approx(64, abs=0.1)
    assert np.allclose(np.abs(np.diff(arm)), 0.5, rtol=0.1)


def test_fewer_readouts_still_cover_every_direction():
    assert spread_readouts(build_trajectory("golden:34", (16, 16)), 13).tolist() == list(range(13))
    for spec in ("radial:12", "spiral:12,2"):
        assert spread_readouts(build_trajectory(spec, (64, 64)), 4).tolist() == [0, 3, 6, 9]


@pytest.mark.parametrize("spec", ["radial:80", "spiral:6,1"])
def test_gridding_a_full_scan_gives_the_image_in_its_own_units(spec):
    rows, columns = np.indices((48, 48))
    image = np.exp(-((rows - 18) ** 2) / 60 - (columns - 28) ** 2 / 20)
    trajectory = build_trajectory(spec, image.shape)
    mask = np.ones(trajectory.shape[:2], bool)
    problem = model_of(NonCartesianProblem(mask[None] + 0j, trajectory, image.shape, mask)).simulated(image, 0)
    assert np.abs(model_of(problem).first_image() - image).max() < 0.08


@pytest.mark.parametrize(("spec", "sigma"), [("golden:21", 0.002), ("spiral:4,2", 0.05)])
def test_the_noise_is_read_from_the_oversampling_however_faint(photo, tmp_path, spec, sigma):
    problem = scene_of(tmp_path, photo(64), spec, 1, sigma, size=(64, 64)).problem
    assert model_of(problem).noise.sigma == pytest.approx(sigma, rel=0.1)


def test_maps_are_found_for_an_object_that_fills_the_field(photo, tmp_path):
    scene = scene_of(tmp_path, 0.2 + photo(48), "golden:21", 4, 0.01)
    agreement = np.abs(np.sum(scene.problem.maps.conj() * loop_coils((48, 48), 4), 0))
    assert agreement.min() > 0.97 and agreement.mean() > 0.998 and len(scene.notes) == 1


def test_many_coils_are_whitened_and_compressed_and_the_image_stays(photo, tmp_path):
    image = photo(48)
    samples, trajectory = scan(image, "golden:75", 12, 0.005)
    samples[3] += 0.3 * np.random.default_rng(0).normal(size=(*samples.shape[1:], 2)) @ [1, 1j]
    source, spokes = bart_files(tmp_path, 1e-9 * samples, trajectory, 48)
    scene = load_scene(Recipe(source, kind="noncartesian", trajectory=spokes))
    problem, model = scene.problem, model_of(scene.problem)
    assert len(problem.measured) == len(problem.maps) == 8 and "prewhitened" in scene.notes[1]
    assert model.noise.sigma < 1e-9 * 0.007
    assert np.std(problem.measured - model.predicted(1e-9 * image)) < 0.05 * np.std(problem.measured)
    assert len(load_scene(scene.recipe.choose("compression", "3 coils"), scene).problem.measured) == 3


def test_only_the_middle_is_solved_for_if_the_rest_is_empty(photo, tmp_path):
    image = np.pad(photo(30), 17)
    problem = scene_of(tmp_path, image, "golden:34", 1, 0.01).problem
    result = Results().run(restore(problem, Settings(), TikhonovParameters((0.05,), ("gradient",)))).image
    assert problem.support == (48, 48) and psnr(result, image) > 30
    image[2:6, 30:34] = 0.5
    assert scene_of(tmp_path, image, "golden:34", 1, 0.01).problem.support is None


@pytest.mark.parametrize("spec", ["golden:13", "spiral:8,3"])
def test_an_object_just_past_the_middle_is_not_cut(photo, tmp_path, spec):
    assert scene_of(tmp_path, np.pad(photo(62), 17), spec, 1, 0.05, size=(96, 96)).problem.support is None


def test_phases_that_differ_between_spokes_are_aligned(photo, tmp_path):
    samples, trajectory = scan(photo(48), "golden:21", 1, 0.01)
    phases = np.random.default_rng(0).normal(0, 0.3, (21, 1))
    source, spokes = bart_files(tmp_path, samples * np.exp(1j * phases), trajectory, 48)
    scene = load_scene(Recipe(source, kind="noncartesian", trajectory=spokes))
    assert np.std(np.angle(scene.problem.measured / samples)) < 0.005 and "are aligned" in scene.notes[0]
    assert not load_scene(scene.recipe.choose("phases", "keep")).notes


def test_runs_or_whole_readouts_are_hidden_but_never_the_centre(photo, tmp_path):
    model = model_of(scene_of(tmp_path, photo(64), "golden:40").problem)
    outside = radii(model.problem.trajectory) > 0.04
    runs, whole = (model.hold_out(0, lines).hidden[0] for lines in (False, True))
    assert not (runs | whole)[~outside].any() and 0.07 < runs.mean() < 0.13
    assert runs.sum() / np.sum(np.diff(runs.astype(int), prepend=0) == 1) > 12
    assert whole.any(1).sum() == 4 and np.array_equal(whole, outside & whole.any(1, keepdims=True))


@pytest.mark.parametrize(("method", "spec", "gain"), [("pnp", "golden:13", 3), ("tikhonov", "spiral:4,2", 1)])
def test_tuning_by_hidden_samples_beats_gridding(photo, tmp_path, method, spec, gain):
    truth = photo(32)
    problem = scene_of(tmp_path, truth, spec, 2, 0.02, size=(32, 32)).problem
    results = Results().run(tune(problem, Settings(method=method)))
    assert results.decided_by == "heldout" and not results.summary.warning
    assert all(np.isfinite([each.values["gcv"], each.values["sure"]]).all() for each in results.evaluations)
    assert psnr(results.image, truth) > psnr(model_of(problem).first_image(), truth) + gain


def test_the_density_is_compensated_once_from_loading_to_the_verdict(photo, tmp_path, monkeypatch):
    rounds, smoothed = [], density._smoothed
    monkeypatch.setattr(density, "_smoothed", lambda *given: rounds.append(given[2]) or smoothed(*given))
    problem = scene_of(tmp_path, photo(32), "golden:13", 1, 0.02, size=(32, 32)).problem
    Results().run(restore(problem, Settings(), PnpParameters(1, 0.01, 1.5, 1e-4)))
    assert rounds.count(problem.shape) == density.ROUNDS
