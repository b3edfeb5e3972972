"""Files made by others, against what their sources say of them."""

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from engine.models.blur.kernel_files import read_kernel
from engine.reading.entries import Reading
from engine.reading.images import read_image, read_mask
from engine.scene import load_scene, recipe_for
from tests.engine.files.samples import ifft, mri_scene


@pytest.mark.parametrize(
    ("name", "shape", "peak"),
    [
        ("png16_depth.png", (480, 640), 2857),
        ("tiff16_m51.tif", (510, 320), 10106),
        ("derived_png16_m51.png", (510, 320), 10106),
        ("tiff16_3channel_hela.tif", (512, 672, 3), 4095),
        ("mr_brain.dcm", (320, 320), 644),
        ("mr_abdomen_overlays.dcm", (484, 484), 1123),
        ("mr_jpeg2000.dcm", (1024, 1024), 600),
    ],
)
def test_sixteen_bit_images(shared, name, shape, peak):
    image = read_image(shared / "data/formats" / name).array
    assert (image.shape, round(image.max() * 65535)) == (shape, peak)


def test_every_format_opens(shared):
    shapes = {path.name: read_image(path).array.shape for path in (shared / "data/formats").iterdir()}
    assert shapes["exif6_landscape.jpg"] == shapes["exif1_landscape.jpg"] == (450, 600, 3)
    assert shapes["palette_gray.png"] == shapes["palette_color.png"][:2] == (10, 10)
    assert (shapes["anatomical.nii"], shapes["example4d.nii.gz"]) == ((33, 41), (128, 96))


def test_one_kernel_in_five_formats(shared):
    folder, expected = shared / "data/formats", read_kernel(shared / "data/real_blur/im01_ker01.mat").array
    assert_allclose(read_kernel(folder / "v73_kernels_cell.mat").array, expected)
    assert_allclose(read_kernel(folder / "kernel_levin1.png").array, expected, atol=1e-3)
    for name in ("kernel_text.dlm", "derived_kernel.csv"):
        assert_allclose(read_kernel(folder / name).array[::-1, ::-1], expected, atol=1e-5)


def test_a_mask_with_and_without_its_centre_in_the_corner(shared):
    path = shared / "data/formats/mask_radial30.mat"
    corner, centred = (read_mask(path, (256, 256), Reading({"array": name})).array for name in ("Q1", "Q11"))
    assert corner.sum() == 19249
    assert_array_equal(corner, centred)


@pytest.mark.parametrize(
    ("name", "shape", "rate"),
    [
        ("brain512.mat", (1, 512, 512), 201 / 512),
        ("se_t1_sag_data.mat", (1, 256, 256), 1),
        ("bart_und2x2.cfl", (8, 230, 180), 0.257),
        ("sigpy_cartesian_ksp.npy", (8, 230, 180), 0.124),
        ("ismrmrd_simulated_grappa2.h5", (4, 256, 256), 142 / 256),
        ("repacked_fastmri_singlecoil.h5", (1, 256, 256), 1),
    ],
)
def test_scanner_data(shared, name, shape, rate):
    problem = load_scene(recipe_for(shared / "data/kspace" / name)).problem
    assert problem.measured.shape == shape
    assert problem.mask.mean() == pytest.approx(rate, abs=5e-4)


def test_one_brain_in_three_formats(shared):
    folder = shared / "data/kspace"
    scene = mri_scene(folder / "repacked_ismrmrd_8ch.h5", truth=str(folder / "bart_full.cfl"))
    with h5py.File(folder / "repacked_fastmri_multicoil.h5") as file:
        full = file["kspace"][0]
        assert_allclose(scene.truth, file["reconstruction_rss"][0], atol=1e-3)
    assert_array_equal(scene.problem.measured, full * scene.problem.mask)
    combined = (scene.problem.maps.conj() * ifft(full)).sum(0)
    assert np.linalg.norm(combined.real) > 0.97 * np.linalg.norm(scene.truth)


def test_the_mri_cases_are_taken_as_they_are(shared):
    for path in (shared / "cases").glob("mri-*/measured.npy"):
        assert_array_equal(load_scene(recipe_for(path)).problem.measured[0], np.load(path))
