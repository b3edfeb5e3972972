import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import ndimage, optimize
from skimage import data

from engine.errors import InputError
from engine.finding.fingerprint import Fingerprint
from engine.finding.fitting import KernelFit
from engine.finding.judge import lead
from engine.finding.ruling import TELLING
from engine.finding.shapes import Spectrum, shape_like
from engine.finding.support import covariance_of, resized, tidied, trimmed
from engine.models.blur.kernels import NO_BLUR, build_kernel
from engine.models.blur.operator import Blur
from engine.models.blur.questions import shape_to_find
from engine.models.tones import SRGB
from engine.problem import BlurProblem
from tests.unknown_blur import shoot


def test_the_fit_ends_at_the_non_negative_least_squares_kernel():
    random = np.random.default_rng(0)
    x = np.pad(random.random((16, 16)), 16)  # so that no pixel near the rim has anything to say
    y = ndimage.convolve(x, random.normal(0.05, 0.1, (3, 3)), mode="wrap")

    def gradients(image):
        return np.ravel([np.roll(image, -1, axis) - image for axis in (0, 1)])

    columns = [gradients(ndimage.convolve(x, each.reshape(3, 3), mode="wrap")) for each in np.eye(9)]
    expected, _ = optimize.nnls(np.transpose(columns), gradients(y))
    start = np.full((3, 3), 1 / 9)
    blur = Blur(BlurProblem(y, start, "periodic"), torch.device("cpu"))
    fit = KernelFit(blur, np.ones(y.shape, bool), 1)
    assert_allclose(fit.fitted(blur, start, blur.load(x), blur.load(y), 300, 0).ravel(), expected, atol=2e-3)
    assert expected.min() == 0


@pytest.mark.parametrize("radius", [3.3, 6.5, 12])
def test_a_disks_zeros_give_its_radius(radius):
    shot = shoot(data.camera()[60:340, 100:380] / 255, build_kernel(f"disk:{radius}"), quality=95)
    assert Spectrum(shot.pixels / 255).disk().values[0] == pytest.approx(radius, rel=0.04)


@pytest.mark.parametrize(("length", "angle"), [(11, 0), (17.5, 60), (30, 125)])
def test_a_streaks_zeros_give_its_length_and_angle(length, angle):
    shot = shoot(data.coins() / 255, build_kernel(f"motion:{length},{angle}"))
    found_length, found_angle = Spectrum(shot.pixels / 255).motion().values
    assert found_length == pytest.approx(length, abs=0.7)
    assert abs((found_angle - angle + 90) % 180 - 90) < 2


@pytest.mark.parametrize("light", ["stored", "linear"])
@pytest.mark.parametrize(("spec", "rival"), [("disk:5", "disk:6"), ("shake:15,3", "shake:15,4")])
def test_the_spectrum_speaks_for_the_true_kernel_in_the_true_light(spec, rival, light):
    kernel = build_kernel(spec)
    values = shoot(data.coins()[:250, :270] / 255, kernel, light).pixels / np.float32(255)
    spectra = Fingerprint(values), Fingerprint(SRGB.decoded(values))
    right, wrong = spectra if light == "stored" else spectra[::-1]
    others = wrong.evidence(kernel), right.evidence(build_kernel(rival)), right.evidence(build_kernel("gaussian:2.5"))
    assert right.evidence(kernel) > max(*others, 0) + TELLING
    assert right.evidence(kernel[::-1, ::-1]) == pytest.approx(right.evidence(kernel), rel=1e-3)


@pytest.mark.parametrize("spec", ["disk:5", "shake:15,3", "motion:9,30", "gaussian:1.5"])
def test_a_sharp_pictures_spectrum_speaks_for_no_kernel(spec):
    assert Fingerprint(shoot(data.camera()[:201, :230] / 255, NO_BLUR).pixels / 255).evidence(build_kernel(spec)) < 0


def test_a_blank_picture_has_finite_evidence():
    assert np.isfinite(Fingerprint(np.zeros((40, 41), np.float32)).evidence(build_kernel("disk:3")))


def test_a_defocused_picture_shows_no_streak():
    assert Spectrum(shoot(data.coins() / 255, build_kernel("gaussian:2")).pixels / 255).motion() is None


@pytest.mark.parametrize("spec", ["gaussian:2", "disk:5", "motion:15,40"])
def test_a_shape_is_found_again_from_its_spread(spec):
    name, values = spec.split(":")
    assert_allclose(shape_like(build_kernel(spec), name).values, np.array(values.split(","), float), rtol=0.03)


def test_trimming_centres_a_kernel_and_keeps_its_light():
    kernel = trimmed(np.pad(build_kernel("shake:9,4"), [(7, 0), (1, 12)]))
    assert_allclose(kernel, build_kernel("shake:9,4"))


def test_a_resized_kernel_spreads_in_proportion():
    kernel = build_kernel("gaussian:3")
    assert_allclose(covariance_of(resized(kernel, 2)), 4 * covariance_of(kernel), rtol=0.03, atol=1e-6)


def test_tidying_drops_specks_and_survives_an_empty_kernel():
    speckled = np.pad(np.ones((3, 3)), 3)
    speckled[0, 0] = 0.1
    assert_allclose(tidied(speckled, 0.05, 0.02), np.pad(np.ones((3, 3)), 3) / 9)
    assert tidied(np.zeros((5, 5)), 0.05)[2, 2] == 1


def test_one_strong_cell_makes_no_lead():
    cells = np.random.default_rng(0).uniform(0.9, 1.1, (2, 100))
    cells[1, 0] = 1e6
    assert abs(lead(*cells)) < 3 < lead(cells[0], 1.1 * cells[1])


@pytest.mark.parametrize(
    ("text", "shape"),
    [(None, ""), ("auto", ""), (" AUTO ", ""), ("Disk: Auto", "disk"), ("disk:4", None), ("k.png", None)],
)
def test_what_a_kernels_text_leaves_open(text, shape):
    assert shape_to_find(text) == shape


def test_a_shape_that_cannot_be_fitted_is_refused():
    with pytest.raises(InputError, match="only disk, gaussian, motion can be fitted"):
        shape_to_find("box:auto")
