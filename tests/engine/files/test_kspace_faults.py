"""Each fault of k-space is undone exactly, and clean scans that resemble one are left alone."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from engine.errors import InputError
from engine.models.cartesian.masks import build_mask
from tests.engine.files.samples import coil_maps, fft, head, ifft, mri_scene, saved

SHAPES = [(64, 64), (65, 79)]
LINES = "lines:0.5,0.25"


def hiss(shape, deviation=0.01):
    return np.random.default_rng(0).normal(0, deviation, (*shape, 2)) @ [1, 1j]


def scan(shape, spec=LINES, coils=1):
    images = head(*shape) * (coil_maps(coils, *shape) if coils > 1 else np.ones((1, 1, 1)))
    mask = build_mask(spec, shape)
    return ((fft(images) + hiss(images.shape)) * mask).astype(np.complex64), mask


@pytest.fixture
def opened(tmp_path):
    return lambda kspace, **fields: mri_scene(saved(tmp_path, kspace), **fields)


def says(scene, words):
    return any(words in note for note in scene.notes)


def agreement(maps, expected):
    inside = head(*maps.shape[1:]) > 0.2
    return np.abs((maps.conj() * expected).sum(0))[inside].min()


@pytest.mark.parametrize("scale", [1e-9, 1e6])
@pytest.mark.parametrize("spec", [LINES, "radial:0.3"])
@pytest.mark.parametrize("as_image", [False, True])
def test_round_off_is_not_sampled(opened, spec, scale, as_image):
    kspace, mask = scan((65, 79), spec)
    image = ifft(scale * kspace)
    scene = opened(image if as_image else fft(image))
    assert_array_equal(scene.problem.mask, mask)
    assert not scene.problem.measured[:, ~mask].any()
    assert says(scene, "round-off") and not says(scene, "fully sampled")


def clean_images():
    y, x = np.mgrid[-32:32, -32:32]
    disk = np.hypot(y, x) < 24
    return {
        "box": 1.0 * (abs(y + 0.5) < 16) * (abs(x + 0.5) < 8),
        "diamond": 1.0 * (abs(y) + abs(x) < 24),
        "blob": np.exp(-(x**2 + y**2) / 50),
        "stripes in a disk": disk * (1 + np.cos(2 * np.pi * (11 * x + 5 * y) / 64)),
        "grid in a disk": disk * (x % 4 > 0) * (y % 4 > 0) * 1.0,
        "grid throughout": head(64, 64) + (x % 8 == 3) + (y % 8 == 3),
        "two legs": 1.0 * (np.hypot(y, abs(x) - 15) < 12),
        "half a disk": 1.0 * disk * (x >= 0),
    }


@pytest.mark.parametrize("name", clean_images())
@pytest.mark.parametrize("spec", ["lines:1", LINES, "density:0.3"])
def test_sharp_and_periodic_objects_are_left_alone(opened, name, spec):
    kspace = (fft(clean_images()[name]) + hiss((64, 64), 1e-3)) * build_mask(spec, (64, 64))
    assert_array_equal(opened(kspace).problem.measured[0], kspace.astype(np.complex64))


@pytest.mark.parametrize("name", ["box", "blob"])
def test_the_tiny_values_of_a_noise_free_phantom_are_data(opened, name):
    assert not says(opened(fft(clean_images()[name])), "round-off")


def test_round_off_is_found_in_an_undersampled_noise_free_phantom(opened):
    mask = build_mask(LINES, (64, 64))
    kspace = (fft(head(64, 64) * (abs(np.arange(64) - 32) < 20)[:, None]) * mask).astype(np.complex64)
    assert_array_equal(opened(fft(ifft(kspace))).problem.mask, mask)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("axes", [(1, 0), (0, 1), (1, 1)])
def test_alternating_signs_are_undone(opened, shape, axes):
    kspace, _ = scan(shape)
    rows, columns = (np.arange(side) - side // 2 for side in shape)
    stored = kspace * (-1.0) ** np.add.outer(axes[0] * rows, axes[1] * columns)
    assert_allclose(opened(stored).problem.measured, kspace, atol=1e-5)
    assert_allclose(opened(stored, choices={"signs": "steady"}).problem.measured, stored)


def test_an_image_that_fills_the_field_is_joined_at_its_seam(opened):
    kspace = fft(head(64, 64) + np.linspace(1, 2, 64))
    assert_allclose(opened(kspace * (-1) ** np.arange(64)).problem.measured[0], kspace, atol=1e-5)


@pytest.mark.parametrize("shift", [0, 32], ids=["maps of the joined image", "maps of the split one"])
def test_supplied_maps_follow_a_joined_image(opened, tmp_path, shift):
    maps = coil_maps(4, 64, 64)
    file = saved(tmp_path, np.roll(maps, shift, 2), "maps.npy")
    scene = opened(scan((64, 64), coils=4)[0] * (-1) ** np.arange(64), maps=file)
    assert_allclose(scene.problem.maps, maps, atol=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("height", [2, 200])
def test_spikes_are_left_out_and_counted(opened, shape, height):
    kspace, mask = scan(shape)
    columns = np.flatnonzero(mask[0])
    places = [5, 12, 13], columns[[0, -3, -3]]
    kspace[0][places] += height * 1j
    mask[places] = False
    scene = opened(kspace)
    assert_array_equal(scene.problem.mask, mask)
    assert_array_equal(scene.problem.measured, kspace * mask)
    assert says(scene, "3 spikes")


def test_a_spike_can_be_kept_and_does_not_reach_the_truth(opened):
    kspace, _ = scan((64, 64), "lines:1")
    kspace[0, 5, 50] = 9
    assert opened(kspace, choices={"spikes": "keep"}).problem.mask.all()
    assert_allclose(opened(kspace, mask=LINES).truth, head(64, 64), atol=0.05)


def test_a_spike_in_the_calibration_region_does_not_spoil_the_maps(opened):
    kspace, _ = scan((64, 64), coils=4)
    kspace[:, 22, 34] = 20
    scene = opened(kspace)
    assert says(scene, "1 spike")
    assert agreement(scene.problem.maps, coil_maps(4, 64, 64)) > 0.99


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("offset", [(0, 1), (4, -3)])
def test_the_echo_is_centred_with_its_mask(opened, tmp_path, shape, offset):
    kspace, mask = scan(shape)
    stored = np.roll(kspace, offset, (1, 2)) * np.exp(2j)
    for fields in ({}, {"mask": saved(tmp_path, stored[0] != 0, "mask.npy")}):
        problem = opened(stored, **fields).problem
        assert_array_equal(problem.mask, mask)
        assert_allclose(problem.measured, kspace, atol=0.05)
    assert_allclose(opened(stored, choices={"echo": "keep"}).problem.measured, stored, rtol=1e-6)


def test_an_echo_between_samples_is_centred_along_the_readout(opened):
    kspace, _ = scan((64, 64))
    stored = fft(ifft(kspace) * np.exp(2j * np.pi * 3.4 * np.arange(64) / 64)[:, None]) * (kspace != 0)
    assert_allclose(opened(stored).problem.measured, kspace, atol=0.05)


@pytest.mark.parametrize("supplied", [False, True])
def test_coils_calibrate_though_the_echo_is_at_the_edge_of_the_band(opened, tmp_path, supplied):
    maps = coil_maps(4, 64, 64) * np.exp(2j * np.pi * 5 * np.arange(64) / 64)
    kspace = fft(maps * head(64, 64)) * build_mask("equispaced:0.6,0.22", (64, 64))
    scene = opened(kspace, maps=saved(tmp_path, maps, "maps.npy") if supplied else None)
    assert says(scene, "(+0, +5)")
    combined = (scene.problem.maps.conj() * ifft(scene.problem.measured)).sum(0)
    assert abs(combined.sum()) > 0.9 * np.abs(combined).sum()  # no phase ramp is left


def test_partial_fourier_is_not_fully_sampled(opened, tmp_path):
    kspace = scan((64, 64), "lines:1")[0] * (np.arange(64) >= 8)
    scene = opened(kspace, mask=LINES)
    assert scene.truth is None and says(scene, "partial Fourier") and not says(scene, "fully sampled")
    with pytest.raises(InputError, match="not fully sampled"):
        opened(kspace, truth=saved(tmp_path, kspace, "truth.npy"))


def test_a_noisy_coil_is_weighted_down(opened):
    kspace, mask = scan((64, 64), coils=4)
    kspace[2] += mask * hiss(mask.shape, 0.1)[::-1]
    scene = opened(kspace)
    weights = np.abs(scene.problem.measured[:, 32, 32] / kspace[:, 32, 32])
    assert_allclose(weights / weights[0], [1, 1, 0.1, 1], atol=0.08)  # fine texture passes for noise
    assert says(scene, "Coil 2 ")
    assert agreement(scene.problem.maps / weights[:, None, None], coil_maps(4, 64, 64)) > 0.97


def test_a_coil_with_more_signal_is_not_a_noisy_one(opened):
    image = clean_images()["diamond"] * coil_maps(4, 64, 64) * np.array([1, 1, 6, 1])[:, None, None]
    assert not says(opened(fft(image) + hiss(image.shape, 0.002)), "weighted down")
