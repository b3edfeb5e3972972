"""What the headers of ISMRMRD and fastMRI files say of the image, and the awkward files made by others."""

import h5py
import ismrmrd
import nibabel
import numpy as np
import pytest
import scipy.io
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio

from engine.judging.scores import score
from engine.reading.entries import Reading
from engine.reading.images import read_image
from tests.engine.files.samples import (
    ACROSS,
    CORNER,
    DOWN,
    STEP,
    coil_maps,
    fft,
    head,
    ifft,
    ismrmrd_header,
    mri_scene,
    passed_through,
    readout,
    write_ismrmrd,
)


def placed(acquisition, position):
    acquisition.position[:], acquisition.read_dir[:], acquisition.phase_dir[:] = position, DOWN, ACROSS
    acquisition.slice_dir[:] = STEP / 5
    return acquisition


def test_interleaved_slices_come_out_in_order_and_in_their_place(tmp_path):
    readouts = [
        placed(readout(fft((1 + place) * head(16, 12))[None, :, line], line, slice=number), CORNER + place * STEP)
        for number, place in enumerate([0, 2, 1])
        for line in range(12)
    ]
    write_ismrmrd(tmp_path / "a.h5", ismrmrd_header(16, 12), readouts)
    passed_through(tmp_path / "a.h5", tmp_path / "b.nii", kind="mri")
    after = nibabel.load(tmp_path / "b.nii")
    assert_allclose(after.get_fdata(), head(16, 12)[..., None] * [1, 2, 3], atol=1e-5)
    assert_allclose(
        (after.affine @ [8 + 1, 6 + 2, 2, 1])[:3] * [-1, -1, 1], CORNER + DOWN + 2 * ACROSS + 2 * STEP, atol=1e-4
    )


def test_a_three_dimensional_scan_is_centred_on_its_position(tmp_path):
    scan = fft(np.linspace(1, 2, 9)[:, None, None] * head(8, 10), (0, 1, 2))
    readouts = [placed(readout(scan[None, :, y, z], y, kspace_encode_step_2=z), CORNER) for y, z in np.ndindex(8, 10)]
    write_ismrmrd(tmp_path / "a.h5", ismrmrd_header(9, 8, 10), readouts)
    passed_through(tmp_path / "a.h5", tmp_path / "b.nii", kind="mri")
    in_lps = (nibabel.load(tmp_path / "b.nii").affine @ [4 + 1, 5 + 2, 4 + 3, 1])[:3] * [-1, -1, 1]
    assert_allclose(in_lps, CORNER + ACROSS + 2 * STEP / 5 + 3 * DOWN, atol=1e-4)


def test_reduced_phase_resolution_gives_square_pixels(tmp_path):
    header = ismrmrd_header(32, 32, centre=8).replace("<y>32</y>", "<y>16</y>", 1)
    full = fft(head(32, 32))
    write_ismrmrd(tmp_path / "a.h5", header, [readout(full[None, :, 8 + line], line) for line in range(16)])
    assert_allclose(mri_scene(tmp_path / "a.h5").problem.measured[0], full * (abs(np.arange(32) - 15.5) < 8), atol=1e-6)


def test_calibration_lines_numbered_from_zero_are_centred(tmp_path):
    coils = fft(coil_maps(4) * head())
    readouts = [readout(coils[..., line], line) for line in range(1, 47, 2)]
    readouts += [readout(coils[..., 15 + n], n, ismrmrd.ACQ_IS_PARALLEL_CALIBRATION) for n in range(16)]
    write_ismrmrd(tmp_path / "a.h5", ismrmrd_header(33, 47, mode="separate"), readouts)
    maps = mri_scene(tmp_path / "a.h5").problem.maps
    assert (maps.conj() * coil_maps(4)).sum(0).real[head() > 0.2].min() > 0.98


@pytest.mark.parametrize("truth", ["a.h5", None])
def test_fastmri_is_scored_on_the_centre_crop(tmp_path, truth):
    image, crop = 1e-4 * head(40, 37), np.s_[8:32, 6:30]
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["kspace"], file["reconstruction_esc"] = fft(image)[None], image[crop][None]
    scene = mri_scene(tmp_path / "a.h5", mask="lines:0.5", truth=truth and str(tmp_path / truth))
    result = np.abs(ifft(scene.problem.measured[0])).clip(0, image[crop].max())
    scores = score(result, scene.truth)
    assert scores["nmse"] == pytest.approx(((result - image)[crop] ** 2).sum() / (image[crop] ** 2).sum(), rel=1e-4)
    expected = peak_signal_noise_ratio(image[crop], result[crop], data_range=image[crop].max())
    assert scores["psnr"] == pytest.approx(expected, abs=0.01)


def test_awkward_tiffs(shared, tmp_path):
    for name in ("imagej_calibrated.tif", "two_bands.tif", "premultiplied.tif"):
        passed_through(source := shared / "data/awkward" / name, tmp_path / name)
        with tifffile.TiffFile(source) as before, tifffile.TiffFile(tmp_path / name) as after:
            assert_allclose(after.asarray(), before.asarray(), rtol=1e-6)
            assert after.imagej_metadata == before.imagej_metadata
            assert after.pages[0].resolution == before.pages[0].resolution
            assert after.pages[0].extrasamples == before.pages[0].extrasamples
    passed_through(source, tmp_path / "straight.png")
    for result in ("premultiplied.tif", "straight.png"):
        assert_allclose(np.array(Image.open(tmp_path / result), int), Image.open(source), atol=1)


def test_awkward_mat_files(shared):
    path = shared / "data/awkward/with_string.mat"
    assert_allclose(read_image(path).array, scipy.io.loadmat(path, variable_names=["image"])["image"], rtol=1e-6)
    path = shared / "data/awkward/struct_of_doubles.mat"
    stored = scipy.io.loadmat(path, variable_names=["struct_scalar"])["struct_scalar"]["data"][0, 0]
    assert_array_equal(read_image(path, Reading({"array": "struct_scalar.data"})).array, stored)


def test_awkward_scans(shared, tmp_path):
    folder = shared / "data/awkward"
    for name in ("half_phase_resolution.h5", "separate_calibration.h5", "ismrmrd_generated.h5"):
        scene = mri_scene(folder / name)
        assert (scene.problem.shape, scene.inputs["source"].origin.array) == ((64, 64), "dataset")
    passed_through(folder / "six_slices.h5", tmp_path / "b.npy", kind="mri")
    with h5py.File(folder / "six_slices.h5") as file:
        assert_allclose(np.abs(np.load(tmp_path / "b.npy")), np.abs(ifft(file["kspace"][()])), atol=1e-2)
    path = folder / "fastmri_cropped_target.h5"
    with h5py.File(path) as file:
        assert_array_equal(mri_scene(path, truth=str(path)).truth[:, 5:69], file["reconstruction_rss"][1])
