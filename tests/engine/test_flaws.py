"""What is left out of a blurred image, and above all what is not."""

import numpy as np
import pytest
from scipy import ndimage, signal

from engine.estimation.highlights import find_ceiling
from engine.methods.pnp.parameters import PnpParameters
from engine.models import model_of
from engine.models.blur.kernels import build_kernel
from engine.problem import BlurProblem, Flaw
from engine.records import Results
from engine.settings import Settings
from engine.tuning import restore
from tests.everyday import dark, make, photograph, shapes, stars, text


def examined(values, kernel):
    return model_of(BlurProblem(values, kernel)).examined()


def restored(problem, lam=2e-5):
    return Results().run(restore(problem, Settings(), PnpParameters.falling(lam, 0.3, 0.012, 8))).image


@pytest.mark.parametrize("spec", ["gaussian:0.8", "gaussian:2", "disk:3", "shake:15,2", "motion:9,40"])
def test_hot_pixels_are_found_and_nothing_else(spec):
    sample = make(dark, spec, 0.005, "8-bit", "hot", seed=1)
    np.testing.assert_array_equal(examined(sample.values, sample.kernel).problem.missing, sample.flawed)


@pytest.mark.parametrize("flaw", ["hot", "dead"])
def test_stuck_pixels_are_found_without_any_blur(flaw):
    sample = make(lambda *given: 0.2 + 0.6 * photograph(*given), "box:1", 0.005, "8-bit", flaw, seed=1)
    np.testing.assert_array_equal(examined(sample.values, sample.kernel).problem.missing, sample.flawed)


@pytest.mark.parametrize(
    ("spec", "noise", "gain"), [("box:1", 0, 1), ("gaussian:0.5", 0, 1), ("gaussian:0.5", 0.01, 2)]
)
def test_equal_beads_and_saturated_stars_are_not_stuck(spec, noise, gain):
    dots, kernel = np.full((64, 64), 0.1), build_kernel(spec)
    dots[8::12, 8::12] = gain
    image = ndimage.convolve(dots, kernel) + np.random.default_rng(0).normal(0, noise, dots.shape)
    assert examined(image.clip(0, 1), kernel).problem.missing is None


def test_a_dead_column_and_a_hot_pair_in_one_channel_are_found():
    sample = make(photograph, "gaussian:1.5", 0.005, seed=2)
    image, flawed = np.dstack([0.3 + 0.4 * sample.values] * 3), np.zeros((96, 96, 3), bool)
    flawed[20:70, 30, 0] = flawed[50, 60:62, 2] = True
    image[20:70, 30, 0], image[50, 60:62, 2] = 0, 1
    missing = examined(image, sample.kernel).problem.missing
    assert missing[50, 60:62, 2].all() and missing[flawed].mean() > 0.9 and not missing[~flawed].any()


@pytest.mark.parametrize("kind", [stars, text, shapes, photograph])
@pytest.mark.parametrize("spec", ["box:1", "gaussian:0.5", "gaussian:1", "motion:7,0", "shake:15,1"])
@pytest.mark.parametrize("flaw", [None, "clipped"])
def test_stars_print_and_bright_areas_are_data(kind, spec, flaw):
    sample = make(kind, spec, 0.01, "8-bit", flaw, seed=4)
    assert examined(sample.values, sample.kernel).problem.missing is None


@pytest.mark.parametrize("seed", range(4))
def test_a_margin_is_left_out_and_stays_blank(seed):
    sample = make(lambda *given: 0.2 + 0.7 * photograph(*given), "disk:3", 0.01, "float", "margin", seed, (48, 56))
    problem = examined(sample.values, sample.kernel).problem
    np.testing.assert_array_equal(problem.flaws, Flaw.MARGIN * sample.flawed)
    image = restored(problem)
    assert not image[sample.flawed].any()
    assert sample.psnr(image) > sample.psnr(sample.values) + 1


def test_a_margin_takes_the_pixels_that_interpolation_blended_with_it():
    sample = make(lambda *given: 0.4 + 0.3 * photograph(*given), "gaussian:2", 0.005)
    missing = examined(
        ndimage.shift(sample.values, (0, 4.5), order=1, mode="grid-constant"), sample.kernel
    ).problem.missing
    assert missing[:, :5].all() and not missing[:, 5:].any()


def test_a_file_with_nan_is_restored_as_if_it_had_none(tmp_path):
    whole, gappy = (make(photograph, "gaussian:1.2", 0.01, "float", flaw, 3, (64, 64)) for flaw in (None, "nan"))
    scene = gappy.scene(tmp_path)
    assert scene.notes == (f"Pixels left out as missing data: {gappy.flawed.sum()} without a number",)
    assert whole.psnr(restored(scene.problem)) > whole.psnr(restored(whole.scene(tmp_path).problem)) - 0.1


def test_a_plateau_is_clipping_only_at_full_scale_or_amid_noise():
    smooth = ndimage.gaussian_filter(shapes(np.random.default_rng(1), (64, 64)), 1.5)
    noisy = smooth + 0.02 * np.random.default_rng(0).standard_normal(smooth.shape)
    top = float(np.quantile(smooth, 0.95)) - 0.05
    assert find_ceiling(0.5 * smooth) == find_ceiling(0.5 * noisy) == np.inf
    assert find_ceiling(smooth / smooth.max()) == 1 and find_ceiling(noisy.clip(max=top)) == top


def lamp(spec):
    """A dim scene with one point of light that saturates the sensor."""
    scene, kernel = np.full((80, 80), 0.01), build_kernel(spec)
    scene[40, 40] = 6 / kernel.max()
    noise = 0.003 * np.random.default_rng(0).standard_normal(scene.shape)
    return (signal.convolve2d(scene, kernel, "same", "symm") + noise).clip(0, 1), kernel


@pytest.mark.parametrize("spec", ["gaussian:1.5", "shake:15,1", "disk:3"])
def test_a_saturated_light_that_the_model_explains_is_fitted_and_keeps_its_flux(spec):
    measured, kernel = lamp(spec)
    problem = examined(measured, kernel).problem
    assert problem.missing is None
    assert restored(problem).sum() > 0.98 * measured.sum()


def test_a_light_that_the_kernel_cannot_explain_does_not_ring_afar():
    measured, _ = lamp("shake:15,1")
    wrong, far = build_kernel("shake:17,1"), ~ndimage.maximum_filter(measured > 0.1, 15)
    fitted = restored(BlurProblem(measured, wrong, clips_at=1.0))
    problem = examined(measured, wrong).problem
    image = restored(problem)
    assert (problem.flaws[measured == 1] == Flaw.LAMP).all() and image[far].std() < 0.3 * fitted[far].std()
    assert image[~far].sum() > 0.95 * measured[~far].sum()
