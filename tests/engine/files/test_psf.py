import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import j1

from engine.models.blur.kernel_files import read_kernel
from engine.models.blur.kernels import build_kernel
from engine.reading.entries import Reading


def radii(side):
    return np.hypot(*(np.mgrid[:side, :side] - side // 2))


def airy(side, first_zero):
    x = radii(side) * 3.8317 / first_zero + 1e-9
    return (2 * j1(x) / x) ** 2


def placed(kernel, side, shift=(0, 0)):
    """With its centre at `side // 2` plus `shift`."""
    before = [side // 2 - size // 2 + step for size, step in zip(kernel.shape, shift, strict=True)]
    return np.pad(kernel, [(gap, side - size - gap) for gap, size in zip(before, kernel.shape, strict=True)])


def error(found, kernel, side):
    """The share of the light that is misplaced."""
    return np.abs(placed(found, side) - placed(kernel / kernel.sum(), side)).sum() / 2


@pytest.fixture
def read(tmp_path):
    def read(array, **given):
        np.save(tmp_path / "psf.npy", array)
        reading = Reading({f"kernel-{key}": value for key, value in given.items()}, "kernel")
        return read_kernel(tmp_path / "psf.npy", reading).array, reading

    return read


SHAKE = build_kernel("shake:15,3")
SINC = np.sinc(np.arange(-10, 11) / 2.3)
CLEAN = {
    "one pixel": np.ones((1, 1)),
    "box": np.ones((9, 9)),
    "even box": np.ones((8, 8)),
    "disk": build_kernel("disk:3.3"),
    "shake": SHAKE,
    "padded shake": placed(SHAKE, 64),
    "diagonal": np.eye(9),
    "streak": np.ones((1, 15)),
    "vibration": 1 / np.sqrt(1.02 - np.linspace(-1, 1, 14)[None] ** 2),
    "truncated Gaussian": np.exp(-(radii(9) ** 2) / 32),
    "Airy": airy(33, 3),
    "Airy, cut on its first ring": airy(15, 5),
    "heavy tails": 1 / (1 + radii(41) ** 2 / 4),
    "negative lobes": np.outer(SINC, SINC),
}


@pytest.mark.parametrize("name", CLEAN)
def test_a_clean_kernel_is_used_as_given(read, name):
    kernel, reading = read(CLEAN[name])
    assert_allclose(kernel, CLEAN[name] / CLEAN[name].sum(), rtol=1e-12)
    assert not reading.notes and not reading.choices


@pytest.mark.parametrize("spec", ["shake:15,3", "disk:4", "gaussian:1.6"])
@pytest.mark.parametrize(
    ("pedestal", "noise", "top"),
    [(0.03, 0.003, 0), (0.3, 0.005, 65535), (0.01, 0.001, 255), (0.05, 0, 0), (0, 0.005, 0), (0, 0.005, 65535)],
)
def test_a_background_is_removed_and_the_rest_cropped_about_its_centre(read, spec, pedestal, noise, top):
    kernel = build_kernel(spec)
    psf = placed(kernel / kernel.max(), 48) + np.random.default_rng(0).normal(pedestal, noise, (48, 48))
    if top:
        psf = np.rint(top * psf.clip(0) / psf.max()).astype(np.min_scalar_type(top))
    found, reading = read(psf)
    assert error(found, kernel, 48) < 0.02 and max(found.shape) < 36
    assert "background was removed" in reading.notes[0] and "kernel-psf=as-is" in reading.notes[0]
    assert_allclose(read(psf, psf="as-is")[0], psf / psf.sum(), rtol=1e-5)


@pytest.mark.parametrize("side", [max(SHAKE.shape), 32, 161])
def test_an_origin_in_the_corner_is_moved_to_the_middle(read, side):
    stored = np.fft.ifftshift(placed(SHAKE, side))
    found, reading = read(stored)
    assert_allclose(placed(found, side), placed(SHAKE, side), atol=1e-7)
    assert max(found.shape) <= max(SHAKE.shape) and "corner" in reading.notes[0]
    assert_allclose(read(stored, origin="middle")[0], stored)


def test_a_lone_pixel_in_the_corner_is_no_blur(read):
    assert read(np.pad([[1.0]], (0, 31)))[0].tolist() == [[1]]


def test_a_psf_far_off_centre_is_pointed_out_and_centred_on_request(read):
    kernel = build_kernel("gaussian:1.5")
    stored = placed(kernel, 64, (6, -8))
    found, reading = read(stored)
    assert_allclose(found, stored)
    assert "10 pixels off centre" in reading.notes[0] and "kernel-position=centred" in reading.notes[0]
    assert error(read(stored, position="centred")[0], kernel, 64) < 1e-6


def test_real_kernels_are_left_alone_and_a_real_bead_is_cleaned(shared):
    clean = [path for path in shared.glob("cases/*/kernel.npy") if not path.parent.name.startswith("psf")]
    for path in [*clean, *shared.glob("data/real_blur/*_kernel.png"), shared / "data/real_blur/derived_psf_2d.tif"]:
        read_kernel(path, reading := Reading())
        assert not reading.notes, path
    read_kernel(shared / "data/awkward/psf_with_pedestal.tif", reading := Reading())
    assert "a pedestal of 3" in reading.notes[0] and "11 pixels off centre" in reading.notes[1]
