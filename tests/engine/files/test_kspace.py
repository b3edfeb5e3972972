import h5py
import ismrmrd
import numpy as np
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from engine.errors import InputError
from engine.models.cartesian.kspace_files import read_mri
from engine.models.cartesian.masks import build_mask
from engine.reading.entries import Reading
from engine.reading.images import read_mask
from engine.scene import load_scene, open_scene, recipe_for
from tests.engine.files.samples import (
    coil_maps,
    fft,
    head,
    ifft,
    ismrmrd_header,
    mri_scene,
    noise,
    readout,
    saved,
    seeded,
    write_cfl,
    write_ismrmrd,
    write_mat73,
)

COILS = fft(coil_maps(4) * head())
MASK = build_mask("lines:0.5,0.3", (33, 47))


def kspace(path, **choices):
    return read_mri(path, Reading(choices)).array


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_kspace_keeps_its_units_and_its_zeros_are_the_mask(tmp_path, scale):
    scene = mri_scene(saved(tmp_path, scale * fft(head()) * MASK))
    assert_allclose(scene.problem.measured[0], scale * fft(head()) * MASK, rtol=1e-6)
    assert_array_equal(scene.problem.mask, MASK)
    assert scene.truth is None
    assert 0.5 < scene.white / scale < 1.5


@pytest.mark.parametrize("shape", [(32, 48), (33, 47)])
@pytest.mark.parametrize("ground", [0, 2], ids=["dark edges", "bright edges"])
def test_uncentred_kspace_gives_the_same_image(tmp_path, shape, ground):
    image = head(*shape) + np.linspace(0, ground, shape[1])
    for stored in (np.fft.fft2(image, norm="ortho"), np.fft.ifftshift(fft(image))):
        assert_allclose(ifft(kspace(saved(tmp_path, stored))[0]), image, atol=1e-5)


def test_an_image_split_over_the_corners_is_joined(tmp_path):
    path = saved(tmp_path, np.fft.fftshift(np.fft.fft2(head(), norm="ortho")))
    assert "origin=corner" in mri_scene(path).notes[0]
    assert_allclose(ifft(kspace(path)[0]), head(), atol=1e-5)
    assert_allclose(kspace(path, origin="middle")[0], np.load(path), rtol=1e-6)


def test_a_complex_image_is_told_from_kspace(tmp_path):
    image = head() * np.exp(1j * np.linspace(0, 2, 47))
    path = saved(tmp_path, image)
    assert_allclose(kspace(path)[0], fft(image), atol=1e-5)
    assert_allclose(kspace(path, domain="k-space")[0], image, atol=1e-6)


def test_every_container_gives_the_same_coils(tmp_path):
    last = COILS.transpose(1, 2, 0)
    np.savez(tmp_path / "a.npz", maps=coil_maps(4), mask=MASK, kspace=COILS)
    scipy.io.savemat(tmp_path / "a.mat", {"pdf": noise(33, 47), "raw": last})
    write_mat73(tmp_path / "b.mat", raw=last)
    write_cfl(tmp_path / "a.cfl", last[None])
    write_cfl(tmp_path / "b.cfl", last[:, :, None])
    saved(tmp_path, COILS, "first.npy")
    saved(tmp_path, last, "last.npy")
    saved(tmp_path, np.stack([COILS.real, COILS.imag], -1), "parts.npy")
    for path in tmp_path.iterdir():
        assert_allclose(kspace(path), COILS, rtol=1e-6, err_msg=path.name)


def test_coils_can_be_read_as_slices_instead(tmp_path):
    path = saved(tmp_path, COILS)
    assert "axes=coil,y,x" in mri_scene(path).notes[0]
    assert_allclose(kspace(path, axes="slice,y,x", slice="3"), COILS[3:], rtol=1e-6)


@seeded
@given(st.tuples(*[st.integers(8, 12)] * 2, st.integers(1, 3), st.integers(1, 3)), st.integers(0, 2), st.booleans())
def test_bart_dimensions(tmp_path, shape, flat_axis, crlf):
    stored = noise(*shape) + 1j
    space = [*shape[:2]]
    space.insert(flat_axis, 1)
    write_cfl(tmp_path / "a.cfl", stored.reshape(*space, shape[2], *[1] * 9, shape[3], 1, 1))
    header = tmp_path / "a.hdr"
    header.write_bytes(header.read_bytes().replace(b"\n", b"\r\n" if crlf else b"\n"))
    read = kspace(header, slice=str(shape[3] - 1), domain="k-space", centre="middle")
    assert_array_equal(read, stored[..., -1].transpose(2, 0, 1))


def test_a_three_dimensional_scan_is_sliced_along_its_readout(tmp_path):
    volume = np.linspace(1, 2, 9)[:, None, None] * head(8, 10)
    scan = fft(volume, (0, 1, 2))
    write_cfl(tmp_path / "a.cfl", scan)
    readouts = [readout(scan[None, :, y, z], y, kspace_encode_step_2=z) for y, z in np.ndindex(8, 10)]
    write_ismrmrd(tmp_path / "a.h5", ismrmrd_header(9, 8, 10), readouts)
    for name in ("a.cfl", "a.h5"):
        assert_allclose(ifft(kspace(tmp_path / name, slice="2")[0]), volume[2], atol=1e-5)


def test_fastmri_slices_lose_their_oversampling_and_padding(tmp_path):
    images = np.stack([coil_maps(4, 32, 40) * head(32, 40) * gain for gain in (1, 2, 3)])
    inside = np.abs(np.arange(40) - 20) < 16
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["kspace"] = fft(np.pad(images, [(0, 0), (0, 0), (16, 16), (0, 0)])) * inside
        file["ismrmrd_header"] = ismrmrd_header(64, 40, oversampling=2)
    scene = mri_scene(tmp_path / "a.h5", mask="equispaced:0.5,0.3", choices={"slice": "2"})
    mask = build_mask("equispaced:0.5,0.3", (32, 40)) & inside
    assert_array_equal(scene.problem.mask, mask)
    assert_allclose(scene.problem.measured, fft(images[2]) * mask, atol=1e-5)
    assert_allclose(scene.truth, np.linalg.norm(ifft(fft(images[2]) * inside), axis=0), atol=1e-5)


@settings(seeded, max_examples=8)
@given(st.permutations(range(12)), st.integers(8, 12), st.integers(0, 2), st.integers(0, 3))
def test_ismrmrd_readouts_land_in_place_in_any_order(tmp_path, order, count, missed, offset):
    full = fft(coil_maps(2, 10, 12) * head(10, 12))
    readouts = [readout(np.ones((2, 10)), 6, ismrmrd.ACQ_IS_PHASECORR_DATA)]
    for line in order[:count]:
        echo, label = full[:, missed:, line], line + offset
        readouts += [readout(gain * echo, label, centre=5 - missed, slice=4) for gain in (0.5, 1.5)]
        readouts += [readout(9 * echo, label, centre=5 - missed, slice=7)]
    write_ismrmrd(tmp_path / "a.h5", ismrmrd_header(10, 12, centre=6 + offset), readouts)
    expected = full * np.outer(np.arange(10) >= missed, np.isin(range(12), order[:count]))
    read = kspace(tmp_path / "a.h5", slice="0", domain="k-space", centre="middle")
    assert_allclose(read, expected, atol=1e-6)


def test_a_noise_scan_prewhitens_the_coils_and_leaves_the_image_alone(tmp_path):
    image, random = head(32, 24), np.random.default_rng(0)
    mixing = np.tril(np.full((3, 3), 0.8j), -1) + np.diag([1, 2, 4])
    hiss = mixing @ (random.normal(size=(3, 4000)) + 1j * random.normal(size=(3, 4000)))
    plain = fft(coil_maps(3, 32, 24) * image)
    oversampled = fft(np.pad(ifft(plain), [(0, 0), (16, 16), (0, 0)]))
    readouts = [readout(oversampled[..., line], line) for line in range(24)]
    readouts.append(readout(hiss, flag=ismrmrd.ACQ_IS_NOISE_MEASUREMENT))
    write_ismrmrd(tmp_path / "a.h5", ismrmrd_header(64, 24, oversampling=2), readouts)
    problem = mri_scene(tmp_path / "a.h5").problem
    applied = problem.measured.reshape(3, -1) @ np.linalg.pinv(plain.reshape(3, -1))
    covariance = np.cov(applied @ hiss)
    assert_allclose(covariance / covariance[0, 0], np.eye(3), atol=1e-3)
    solved = (problem.maps.conj() * ifft(problem.measured)).sum(0) / np.linalg.norm(problem.maps, axis=0) ** 2
    assert_allclose(np.abs(solved), image, atol=0.03)


def test_a_separate_calibration_scan_gives_maps_but_no_samples(tmp_path):
    readouts = [readout(COILS[..., line], line) for line in range(1, 47, 2)]
    readouts += [readout(5 * COILS[..., n], n, ismrmrd.ACQ_IS_PARALLEL_CALIBRATION) for n in range(15, 31)]
    write_ismrmrd(tmp_path / "a.h5", ismrmrd_header(33, 47, mode="separate"), readouts)
    problem = mri_scene(tmp_path / "a.h5").problem
    assert_allclose(problem.measured, COILS * (np.arange(47) % 2), rtol=1e-6)
    assert np.abs((problem.maps.conj() * coil_maps(4)).sum(0))[head() > 0.2].min() > 0.99


@pytest.mark.parametrize("shape", [(32, 48), (33, 47)])
@pytest.mark.parametrize("spec", ["radial:0.3", "lines:0.3", "density:0.2"])
def test_a_mask_with_its_centre_in_the_corner(tmp_path, shape, spec):
    mask = build_mask(spec, shape)
    for stored in (mask, np.fft.ifftshift(mask)):
        assert_array_equal(read_mask(saved(tmp_path, stored), shape).array, mask)


def test_a_mask_as_a_jpeg_a_vector_weights_or_text(tmp_path):
    Image.fromarray(MASK).convert("L").save(tmp_path / "a.jpg")
    np.savetxt(tmp_path / "a.csv", MASK, "%d", ";")
    saved(tmp_path, MASK[0], "vector.npy")
    saved(tmp_path, MASK * (0.01 + noise(33, 47)), "weights.npy")
    for path in tmp_path.iterdir():
        assert_array_equal(read_mask(path, (33, 47)).array, MASK, path.name)


def test_padded_columns_are_not_samples_but_a_stray_zero_is(tmp_path):
    padded = np.pad(fft(head(40, 40)), [(0, 0), (4, 4)])
    padded[3, 9] = 0
    scene = mri_scene(saved(tmp_path, padded), mask=saved(tmp_path, np.ones((40, 48)), "mask.npy"))
    assert_array_equal(scene.problem.mask, np.pad(np.ones((40, 40)), [(0, 0), (4, 4)]))
    assert "320 positions of the mask hold no data and are not counted as samples" in scene.notes


@pytest.mark.parametrize("coils", [2, 24])
@pytest.mark.parametrize("deviation", [0, 0.07])
def test_espirit_finds_the_maps_and_leaves_the_image_real(tmp_path, coils, deviation):
    maps, image = coil_maps(coils, 100, 51), head(100, 51)
    hiss = np.random.default_rng(0).normal(0, deviation, (2, *maps.shape))
    mask = build_mask("lines:0.6,0.5", image.shape)
    found = mri_scene(saved(tmp_path, mask * (fft(maps * image) + hiss[0] + 1j * hiss[1]))).problem.maps
    assert_allclose(np.linalg.norm(found, axis=0), 1, atol=1e-5)
    assert (found.conj() * maps).sum(0).real[image > 0.2].min() > 0.98


def test_without_a_calibration_region_maps_must_be_supplied(tmp_path):
    path = saved(tmp_path, COILS * (np.arange(47) % 2))
    with pytest.raises(InputError, match=r"data.npy: there is no calibration region .* supply the maps"):
        mri_scene(path)
    maps = saved(tmp_path, 7 * coil_maps(4).transpose(1, 2, 0), "maps.npy")
    first = open_scene(recipe_for(path))
    assert "Only the first coil" in first.notes[0]
    assert_allclose(first.problem.measured, np.load(path)[:1], rtol=1e-6)
    assert_allclose(load_scene(first.recipe.with_file("maps", maps), first).problem.maps, coil_maps(4), rtol=1e-5)


def test_fully_sampled_data_are_their_own_truth_and_the_maps_see_only_samples(tmp_path):
    mask = saved(tmp_path, MASK, "mask.npy")
    full = mri_scene(saved(tmp_path, COILS), mask=mask)
    undersampled = mri_scene(saved(tmp_path, COILS * MASK, "under.npy"), truth=full.recipe.source)
    assert_allclose(full.truth, head(), atol=1e-5)
    assert_array_equal(undersampled.truth, full.truth)
    assert_array_equal(undersampled.problem.measured, full.problem.measured)
    assert_array_equal(undersampled.problem.maps, full.problem.maps)


def test_the_truth_follows_the_slice(tmp_path):
    images = np.stack([gain * head() for gain in (1, 1.1, 1.2, 1.3, 1.4)])
    choices = {"axes": "slice,y,x", "slice": "4"}
    scene = mri_scene(saved(tmp_path, fft(images) * MASK), truth=saved(tmp_path, images, "x.npy"), choices=choices)
    assert_allclose(scene.truth, images[4], rtol=1e-6)
