"""The default decision: the noise, the hidden data, the criterion and the verdict."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

from engine.estimation.compression import compression_error, grey_level
from engine.judging import criteria
from engine.judging.decision import Agreement, CriterionRule
from engine.judging.verdict import verdict
from engine.methods.pnp import adaptive
from engine.methods.pnp.parameters import PnpParameters
from engine.methods.pnp.steadiness import steadiest
from engine.models import model_of
from engine.models.blur.kernels import build_kernel
from engine.models.cartesian.masks import build_mask
from engine.models.cartesian.model import sampled
from engine.problem import BlurProblem
from engine.records import Evaluation, Results
from engine.settings import Settings
from engine.tuning import restore, tune
from tests.everyday import dark, fluorescence, make, photograph, samples, shapes, stars, text


def model(kind, spec, noise, form="float", borders="real", seed=6, shape=(128, 128)):
    sample = make(kind, spec, noise, form, seed=seed, shape=shape)
    return model_of(BlurProblem(sample.values, sample.kernel, borders)).examined(), sample


@pytest.mark.parametrize("kind", [photograph, text, stars, shapes])
@pytest.mark.parametrize("spec", ["box:1", "gaussian:0.5", "motion:3,20"])
def test_noise_is_measured_under_a_kernel_without_a_stop_band(kind, spec):
    assert model(kind, spec, 0.05)[0].noise.sigma == pytest.approx(0.05, rel=0.12)


def test_a_masked_background_does_not_hide_the_noise():
    sample = make(photograph, "gaussian:0.5", 0.03, shape=(128, 128))
    inside = np.hypot(*np.mgrid[-64:64, -64:64]) < 50
    assert model_of(BlurProblem(inside * sample.values, sample.kernel)).noise.sigma == pytest.approx(0.03, rel=0.15)


@pytest.mark.parametrize("crop", [0, 3])
def test_compression_is_measured_wherever_its_grid_lies(crop):
    packed, plain = (make(text, "gaussian:0.6", 0.003, form, shape=(128, 128)) for form in ("jpeg", "8-bit"))
    everything = np.ones((128 - crop, 128 - 2 * crop), bool)
    assert compression_error(packed.values[crop:, 2 * crop :], everything).error == pytest.approx(
        packed.sigma, rel=0.25
    )
    assert compression_error(plain.values[crop:, 2 * crop :], everything).error < 0.2 * packed.sigma


@pytest.mark.parametrize("form", ["jpeg", "8-bit"])
def test_a_smooth_picture_counts_as_compressed_only_if_it_was(form):
    sample = make(dark, "gaussian:1", 0, form, seed=2, shape=(112, 112))
    assert compression_error(sample.values, ~sample.flawed).is_certain == (form == "jpeg")


@pytest.mark.parametrize("noise", [0.01, 0.02, 0.04])
def test_noise_from_before_compression_is_read_from_what_outlived_it(noise):
    sample = make(lambda *where: 0.2 + 0.6 * shapes(*where), "box:1", noise, "jpeg", seed=3, shape=(112, 112))
    assert compression_error(sample.values, ~sample.flawed).earlier_noise == pytest.approx(noise, rel=0.15)
    assert model_of(BlurProblem(sample.values, sample.kernel)).noise.strongest > noise


def test_texture_is_not_taken_for_noise_from_before_compression():
    grass = make(lambda _, shape: data.grass()[:112, :112] / 255, "box:1", 0, "jpeg", shape=(112, 112))
    compression = compression_error(grass.values, ~grass.flawed)
    assert compression.is_certain and not compression.earlier_noise


@pytest.mark.parametrize(
    ("values", "level"),
    [
        (np.arange(3, 7) / 255, 1 / 255),
        (np.round(10.2 * np.arange(20)) / 255, 10 / 255),
        (np.array([20, 23, 40, 47, 90, 101, 160, 200]) / 255, 1 / 255),
        (np.array([0.1, 0.137, 0.301, 0.333, 0.52, 0.611, 0.9]), 0),
        (np.array([0.0, 1.0]), 0),
    ],
)
def test_only_evenly_spaced_values_have_a_grey_level(values, level):
    assert grey_level(values) == pytest.approx(level)


@pytest.mark.parametrize("spec", ["gaussian:0.88", "gaussian:1.2"])
def test_rounded_stars_are_not_taken_for_correlated_noise(spec):
    sky = 0.05 + 0.9 * (np.random.default_rng(0).random((140, 140)) < 0.004)
    assert not model(lambda _, shape: sky[: shape[0], : shape[1]], spec, 0, "8-bit")[0].noise.is_correlated


def test_compression_from_before_the_noise_is_part_of_the_picture():
    earlier = make(photograph, "box:1", 0.02, "jpeg", seed=2, shape=(112, 112)).values
    noisy = np.round(255 * earlier + np.random.default_rng(0).normal(0, 1.5, earlier.shape)) / 255
    everything = np.ones(earlier.shape, bool)
    assert compression_error(earlier, everything).is_certain and not compression_error(noisy, everything).is_certain


def test_compression_is_measured_in_a_drawing_that_is_clipped_at_every_edge():
    def drawing(random, shape):
        return 1.0 * (ndimage.gaussian_filter(random.normal(size=shape), 5) > 0)

    sample = make(drawing, "motion:3,60", 0, "jpeg", seed=1, shape=(112, 112))
    assert compression_error(sample.values, ~sample.flawed).error == pytest.approx(sample.sigma, rel=0.35)


def test_point_sources_are_not_taken_for_correlated_noise():
    sky = 0.05 + 0.9 * (np.random.default_rng(0).random((120, 120)) < 0.006)
    noise = model(lambda _, shape: sky[: shape[0], : shape[1]], "shake:19,3", 0, shape=(96, 96))[0].noise
    assert not noise.is_correlated and noise.strongest < 5e-4


def test_a_dip_at_the_start_of_a_collapse_is_passed_over():
    def run(lam, values):
        return [Evaluation(PnpParameters(k, 0.01, 2, lam), {"wgcv": value}) for k, value in enumerate(values, 1)]

    steady = run(2, [1.02, 1.005, 1.004, 1.004])
    assert steadiest([*run(1, [1.01, 1, 1.006, 1.012]), *steady], "wgcv") is steady[2]
    rising_a_little = run(1, [1.01, 1, 1.001, 1.002])
    assert steadiest([*rising_a_little, *steady], "wgcv") is rising_a_little[1]


def test_photon_noise_is_followed_into_the_bright_parts():
    found, sample = model(fluorescence, "gaussian:0.6", 0.03)
    true = np.sqrt(4 * 0.03**2 * ndimage.gaussian_filter(sample.truth, 1))
    assert np.median(found.noise.sigma * found.noise.profile / true) == pytest.approx(1, abs=0.15)
    assert np.corrcoef(found.noise.profile.ravel(), true.ravel())[0, 1] > 0.95
    assert model(photograph, "gaussian:0.6", 0.03)[0].noise.profile is None


@pytest.mark.parametrize("seed", [3, 17, 26, 31])
def test_sharp_edges_are_not_taken_for_photon_noise(seed):
    assert model(shapes, "box:1", 0.01, seed=seed, shape=(96, 96))[0].noise.profile is None


@pytest.mark.parametrize(
    ("problem", "criterion", "may_yield_to_gcv", "block"),
    [
        ((photograph, "disk:4", 0.02, "float", "periodic"), "wgcv", False, 5),
        ((photograph, "disk:4", 0.02), "guarded", True, 5),
        ((photograph, "disk:4", 0.005, "jpeg"), "guarded", False, 5),
        ((shapes, "disk:4", 0), "wgcv", False, 5),
        ((photograph, "gaussian:1", 0.02), "heldout", True, 1),
        ((photograph, "gaussian:0.6", 0.02), "heldout", True, 1),
        ((text, "gaussian:0.6", 0.003, "jpeg"), "wgcv", False, 5),
        ((stars, "box:1", 0.02), "wgcv", False, 1),
    ],
)
def test_the_criterion_and_the_hidden_pixels_suit_the_problem(problem, criterion, may_yield_to_gcv, block):
    found = model(*problem)[0]
    rule, hold_out = found.criterion_rule(), found.hold_out(0)
    assert (rule.criterion, rule.agreement is not None) == (criterion, may_yield_to_gcv)
    assert hold_out.hidden.mean() == pytest.approx(1 / 9, abs=0.015)
    assert np.bincount(ndimage.label(hold_out.hidden)[0].ravel())[1:].max() == block**2
    assert np.bincount(ndimage.label(hold_out.weights)[0].ravel())[1:].max() == max(block - 2, 1) ** 2


def test_a_scan_hides_a_tenth_of_its_samples_and_none_at_the_centre(photo):
    problem = sampled(photo(100), build_mask("radial:0.3", (100, 100)), 0.02)[0]
    hidden = model_of(problem).hold_out(0).hidden[0]
    assert model_of(problem).criterion_rule().criterion == "heldout"
    assert hidden.sum() / problem.mask.sum() == pytest.approx(0.1, abs=0.005)
    assert not hidden[48:53, 48:53].any() and not hidden[~problem.mask].any()


@pytest.mark.parametrize(
    ("hidden_error", "gcv_error", "expected"),
    [(1.09, 1.04, "wgcv"), (1.11, 1.04, "guarded"), (1.09, 1.06, "guarded"), (1.04, 1.5, "wgcv")],
)
def test_weighted_gcv_takes_over_only_if_each_criterion_accepts_the_others_pick(hidden_error, gcv_error, expected):
    parameters = PnpParameters(1, 1, 1, 1)
    picks = [{"wgcv": 1, "heldout": hidden_error}, {"wgcv": gcv_error, "heldout": 1}]
    rule = CriterionRule("guarded", "", Agreement(heldout=1.1, wgcv=1.05))
    assert rule.given([Evaluation(parameters, values) for values in picks])[0] == expected


def test_the_guard_prefers_the_candidate_that_has_not_fitted_the_noise():
    assert criteria.guarded(2.0, 2.0) == 2
    assert criteria.guarded(0.97, 0.3) > criteria.guarded(1.0, 0.8)


def tuned(sample, kernel=None):
    return Results().run(tune(BlurProblem(sample.values, sample.kernel if kernel is None else kernel), Settings()))


@pytest.mark.parametrize(
    ("problem", "psnr"),
    [
        ((photograph, "shake:9,1", 0.01, "8-bit"), 37.57),
        ((photograph, "disk:3", 0.005, "jpeg"), 35.7),
        ((text, "gaussian:1", 0.01, "8-bit", "clipped"), 21.87),
        ((photograph, "gaussian:0.6", 0.01, "8-bit", "hot"), 42.41),
        ((photograph, "box:1", 0.05), 37.17),
        ((photograph, "box:1", 0, "jpeg"), 45.97),
        ((fluorescence, "motion:3,0", 0.03), 31.66),
        ((shapes, "disk:3", 0), 33.03),
        ((stars, "gaussian:0.45", 0.1, "8-bit"), 25.84),
        ((text, "gaussian:1.5", 0), 35.02),
    ],
)
def test_golden_cases_keep_their_quality(problem, psnr):
    sample = make(*problem, seed=3, shape=(48, 48))
    results = tuned(sample)
    assert sample.psnr(results.image) > psnr - 0.2
    assert sample.psnr(results.image) > sample.psnr(sample.values) and not results.summary.warning


@pytest.mark.parametrize("form", ["8-bit", "jpeg"])
def test_the_steps_of_a_faint_smooth_picture_are_not_sharpened(form):
    def hills(random, shape):
        smooth = ndimage.gaussian_filter(random.normal(size=shape), 7)
        return 0.05 + 0.004 * smooth / smooth.std()

    sample = make(hills, "gaussian:2.5", 0, form, shape=(64, 64))
    assert model_of(BlurProblem(sample.values, sample.kernel)).noise.character == "terraces"
    errors = [np.mean((each - sample.truth) ** 2) for each in (tuned(sample).image, sample.values)]
    assert errors[0] < errors[1]


@pytest.mark.parametrize("seed", [0, 8, 11])
def test_photon_noise_that_outlived_compression_is_not_amplified(seed):
    sample = make(fluorescence, "disk:0.9", 0.05, "jpeg", seed=seed, shape=(96, 96))
    assert model_of(BlurProblem(sample.values, sample.kernel)).noise.character == "compression"
    assert sample.psnr(tuned(sample).image) > sample.psnr(sample.values) + 2


@pytest.mark.parametrize("seed", range(4))
def test_print_under_a_slight_blur_is_not_taken_for_such_noise(seed):
    found, sample = model(text, "gaussian:0.5", 0.002, "jpeg", seed=seed)
    assert found.noise.strongest < 3 * sample.sigma


def test_correlated_noise_inside_a_mask_is_not_taken_for_none():
    inside = np.hypot(*np.mgrid[-54:54, -54:54]) < 35
    sample = make(lambda *where: inside * photograph(*where), "gaussian:1.5", 0, seed=1)
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 0.005, (96, 96)), 0.7)
    sample = replace(sample, measured=(sample.measured + noise * (sample.measured > 1e-4)).astype(np.float32))
    assert sample.psnr(tuned(sample).image) > sample.psnr(sample.values) + 2


def test_dense_print_is_not_taken_for_noise_from_before_compression():
    *_, sample = samples(107, 23)
    assert sample.name == "text box:1 0.002 jpeg"
    assert model_of(BlurProblem(sample.values, sample.kernel)).noise.strongest < 2 * sample.sigma


def test_exact_data_are_told_from_faint_noise_and_from_rounding_to_16_bits():
    exact = make(photograph, "gaussian:1.6", 0, shape=(96, 96))
    noisy = exact.values + np.random.default_rng(0).normal(0, 3e-5, (96, 96))
    rounded = np.round(65535 * exact.values) / 65535
    least, *others = (
        model_of(BlurProblem(each, exact.kernel)).noise.strongest for each in (exact.values, noisy, rounded)
    )
    assert least < 1e-6
    assert others == pytest.approx([3e-5, 1 / 65535 / 12**0.5], rel=0.35)


def test_a_sharp_grainy_jpeg_comes_back_no_worse():
    sample = make(
        lambda _, shape: data.moon()[200:, 200:][: shape[0], : shape[1]] / 255, "box:1", 0, "jpeg", 1, (64, 64)
    )
    assert sample.psnr(tuned(sample).image) > sample.psnr(sample.values) - 0.1


def test_adding_a_constant_to_the_image_adds_it_to_the_result():
    sample = make(photograph, "gaussian:0.6", 0.01, shape=(40, 40))
    low, high = (replace(sample, measured=300 * sample.measured + offset) for offset in (0, 30_000))
    results = tuned(low)
    parameters = results.picks["result"].evaluation.parameters
    again = Results().run(restore(BlurProblem(high.measured, high.kernel), Settings(), parameters))
    np.testing.assert_allclose(again.image - 30_000, results.image, atol=0.05)
    assert sample.psnr((tuned(high).image - 30_000) / 300) == pytest.approx(sample.psnr(results.image / 300), abs=0.2)


def test_a_kernel_that_is_not_the_images_blur_gets_a_warning():
    sample = make(text, "box:1", 0.005, "8-bit", shape=(48, 48))
    assert "kernel" in tuned(sample, build_kernel("gaussian:2.5")).summary.warning


def test_a_result_is_called_wild_only_if_it_is(photo):
    image, noise = photo(64), np.random.default_rng(0).standard_normal((64, 64))
    starry = np.where(noise > 2.8, 40, image)
    assert "outside the range" in verdict(image + noise, image, 0.01, None, "")
    assert "outside the range" in verdict(100 + image + 5 * noise, 100 + image, 0.01, None, "")
    assert not verdict(starry, image, 0.01, 0.5, "") and not verdict(image + 0.01 * noise, image, 0.01, 1.05, "")
    assert "no better" in verdict(image + 0.1 * noise, image, 0.01, 1.05, "")


@pytest.mark.parametrize("wide", [False, True])
def test_a_clear_gain_takes_either_search_below_its_least_lambda(monkeypatch, wide):
    monkeypatch.setattr(adaptive, "WIDE_FROM", {"cpu": 1 if wide else np.inf})
    monkeypatch.setattr(adaptive, "BOX", [(0, 0, 0), (1, 0, 0), (-1, 0, 0)])
    monkeypatch.setattr(adaptive, "STAR", adaptive.BOX)
    sample = make(photograph, "shake:9,1", 0.002, "jpeg", seed=3, shape=(64, 64))
    results = Results().run(tune(BlurProblem(sample.values, sample.kernel), Settings(sigma=0.012)))
    start = next(each.parameters.lam for each in results.evaluations)
    assert results.picks["result"].evaluation.parameters.lam < 0.6 * start


def test_compression_under_a_compact_kernel_is_not_judged_by_hidden_blocks():
    assert not model(photograph, "gaussian:1", 0.002, "jpeg")[0].criterion_rule().holds_out


def test_crowded_stars_in_a_sharp_jpeg_are_not_taken_for_noise():
    found, sample = model(stars, "box:1", 0, "jpeg", seed=16, shape=(96, 96))
    assert found.noise.strongest < 2.5 * sample.sigma
