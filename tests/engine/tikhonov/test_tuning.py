import io
import subprocess
import sys
from dataclasses import replace

import imageio.v3 as iio
import numpy as np
import pytest

from engine.errors import InputError
from engine.methods import regions
from engine.methods.tikhonov import method, preview, search
from engine.methods.tikhonov.parameters import TikhonovParameters
from engine.methods.tikhonov.preview import Preview
from engine.models.blur.kernels import build_kernel
from engine.models.blur.model import blurred
from engine.models.cartesian.masks import build_mask
from engine.models.cartesian.model import sampled
from engine.problem import BlurProblem
from engine.records import Results
from engine.settings import METHODS, Settings
from engine.tuning import complete_picks, fill_landscape, restore, tune
from tests.engine.tikhonov import dense

SETTINGS = Settings(method="tikhonov", device="cpu")
GAUSSIAN = build_kernel("gaussian:1.3")
SCENE = dense.scene(64)


def tuned(problem, truth=None, **changes):
    return Results().run(tune(problem, replace(SETTINGS, **changes), truth))


def error(image, truth):
    return float(np.linalg.norm(image - truth))


def at(problem, lambdas, names=("gradient",), whole=True):
    job = restore(problem, SETTINGS, TikhonovParameters(lambdas, names), whole=whole)
    return Results().run(job).image


def case(kind):
    if kind == "MRI":
        return sampled(SCENE, build_mask("radial:0.6", SCENE.shape), 0.2)
    if kind == "colour":
        return blurred(np.stack([dense.scene(64, seed) for seed in range(3)], 2), GAUSSIAN, "periodic", 0.03)
    return blurred(SCENE, GAUSSIAN, kind, 0.03)


@pytest.mark.parametrize("kind", ["periodic", "reflexive", "real", "colour", "MRI"])
def test_the_automatic_choice_is_near_the_best_and_blind_to_the_truth(kind):
    problem, truth = case(kind)
    results = tuned(problem, truth)
    solver = Preview(problem)
    best = min(error(solver.image((lam,)), truth) for lam in np.geomspace(0.02, 5, 30))
    assert results.finished and results.image.shape == truth.shape
    assert error(results.image, truth) < 1.08 * best
    assert error(solver.suggested_image, truth) < 1.2 * best
    assert np.array_equal(tuned(problem).image, results.image)
    assert results.summary.sigma == pytest.approx(0.2 if kind == "MRI" else 0.03, rel=0.15)


@pytest.mark.parametrize("borders", ["periodic", "real"])
def test_auto_survives_jpeg_where_gcv_does_not(borders):
    problem, truth = blurred(SCENE, GAUSSIAN, borders, 0.01)
    packed = iio.imwrite("<bytes>", (255 * problem.measured).round().astype(np.uint8), extension=".jpg", quality=70)
    problem = replace(problem, measured=iio.imread(io.BytesIO(packed)) / np.float32(255))
    results = tuned(problem)
    assert results.summary.criterion == "heldout"
    assert (
        error(results.image, truth)
        < error(problem.measured, truth)
        < error(tuned(problem, criterion="gcv").image, truth)
    )


@pytest.mark.parametrize("criterion", METHODS["tikhonov"].criteria[1:])
def test_each_criterion_can_decide(criterion):
    results = tuned(case("periodic")[0], criterion=criterion, sigma=0.03)
    assert results.summary.criterion == criterion
    assert results.picks["result"].evaluation.values[criterion] == np.nanmin(
        [e.values[criterion] for e in results.evaluations]
    )


@pytest.mark.parametrize("kind", ["periodic", "real", "MRI"])
def test_scaling_the_data_only_scales_the_result(kind):
    problem = case(kind)[0]
    plain = tuned(problem).image
    for scale in (1e-6, 1e6):
        scaled = tuned(replace(problem, measured=problem.measured * np.float32(scale))).image
        assert error(scaled / scale, plain) < 1e-3 * np.linalg.norm(plain)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("level", [0, 0.5])
@pytest.mark.parametrize("borders", ["periodic", "reflexive", "real"])
def test_black_and_constant_images_stay_as_they_are(borders, level):
    problem = BlurProblem(np.full((17, 19), level, np.float32), dense.SYMMETRIC, borders)
    for image in (tuned(problem).image, Preview(problem).suggested_image):
        assert image == pytest.approx(problem.measured, abs=1e-3)


def test_the_naive_inverse_undoes_the_blur_and_blows_up_the_noise():
    naive = {"search": "manual", "parameters": TikhonovParameters((0.0,), ("identity",))}
    assert error(tuned(blurred(SCENE, build_kernel("gaussian:0.7"), "periodic", 0)[0], **naive).image, SCENE) < 1e-2
    for borders in ("periodic", "real"):
        problem, truth = case(borders)
        assert 20 * error(problem.measured, truth) < error(tuned(problem, **naive).image, truth) < np.inf


@pytest.mark.parametrize("names", [("gradient",), ("identity", "laplacian")])
def test_a_late_truth_scores_every_pick_and_finds_the_oracle(names):
    problem, truth = case("periodic")
    results = tuned(problem, regularisers=names)
    centre = results.picks["result"].evaluation.parameters
    results.run(fill_landscape(problem, SETTINGS, results.copy(), centre, truth=truth))
    results.run(complete_picks(problem, SETTINGS, results.copy(), truth))
    assert set(results.picks) == {"result", "oracle", *METHODS["tikhonov"].criteria[1:]}
    assert results.picks["oracle"].scores["psnr"] == max(pick.scores["psnr"] for pick in results.picks.values())
    assert "ssim" in results.picks["oracle"].evaluation.values
    assert any(each.stage == "landscape" for each in results.evaluations)
    assert not any(update.evaluations for update in fill_landscape(problem, SETTINGS, results, centre, truth=truth))


@pytest.mark.parametrize("kind", ["periodic", "reflexive", "real", "colour", "MRI"])
def test_the_preview_shows_what_the_solver_gives(kind):
    problem = case(kind)[0]
    exact = at(problem, (0.1,))
    assert error(Preview(problem).image((0.1,)), exact) < (0.02 if kind == "real" else 1e-5) * np.linalg.norm(exact)


def test_the_preview_of_a_large_image_restores_its_centre(monkeypatch):
    monkeypatch.setattr(preview, "MOST_VALUES", 1000)
    monkeypatch.setattr(preview, "CENTRE_SIDE", 40)
    problem, truth = case("periodic")
    image, centre = Preview(problem).suggested_image, np.s_[16:48, 16:48]
    assert np.array_equal(image[:10], problem.measured[:10])
    assert error(image[centre], truth[centre]) < 0.9 * error(problem.measured[centre], truth[centre])


@pytest.mark.parametrize("borders", ["periodic", "reflexive", "real"])
def test_a_large_image_is_tuned_on_a_region_and_restored_whole(borders, monkeypatch):
    problem, truth = blurred(np.tile(SCENE, (4, 1)), GAUSSIAN, borders, 0.03)
    monkeypatch.setattr(regions, "REGION_SIDE", 48)
    monkeypatch.setattr(regions, "TILE_SIDE", 8)
    monkeypatch.setattr(method, "MOST_TUNED_PIXELS", 1000)
    results = tuned(problem, truth)
    results.run(complete_picks(problem, SETTINGS, results.copy(), truth))
    assert results.picks["lcurve"].image.shape == (48, 48) == results.summary.region[2:]
    monkeypatch.undo()
    exact = at(problem, results.picks["result"].evaluation.parameters.lambdas)
    assert error(results.image, exact) < 2e-3 * np.linalg.norm(exact)


def test_coils_are_tuned_and_previewed():
    problem = dense.random_mri(3, (16, 18))
    assert np.isfinite(tuned(problem).image).all() and np.isfinite(Preview(problem).suggested_image).all()


def test_a_diagonal_problem_needs_no_torch():
    code = (
        "import sys, engine.tuning, engine.tikhonov.learning; from engine.methods.tikhonov import method, preview; "
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_an_l_curve_without_a_corner_gives_no_pick():
    assert "lcurve" in tuned(blurred(SCENE, GAUSSIAN, "periodic", 0.01)[0]).picks
    mild = blurred(SCENE, build_kernel("gaussian:0.4"), "periodic", 0.01)[0]
    assert "lcurve" not in tuned(mild).picks
    with pytest.raises(InputError, match="lcurve does not apply here: the L-curve has no corner"):
        tuned(mild, criterion="lcurve")


def test_a_costly_sweep_ends_past_its_minima_and_the_landscape_finishes_it(monkeypatch):
    problem = blurred(SCENE, GAUSSIAN, "real", 0.05)[0]
    brief = tuned(problem)
    pick = brief.picks["result"].evaluation.parameters
    filled = brief.copy().run(fill_landscape(problem, SETTINGS, brief, pick))
    assert Results().run(tune(problem, SETTINGS, every_criterion=False)).picks["result"].evaluation.parameters == pick
    monkeypatch.setattr(search, "PAST_MINIMUM", 99)
    whole = tuned(problem)
    assert len(brief.evaluations) < len(whole.evaluations) - 2
    assert all(brief.picks[name].evaluation == each.evaluation for name, each in whole.picks.items())
    assert {each.parameters for each in filled.evaluations} == {each.parameters for each in whole.evaluations}
