import tracemalloc
import zipfile

import h5py
import nibabel
import numpy as np
import pytest
import scipy.io
import scipy.sparse
import tifffile
from PIL import Image

from engine.errors import InputError
from engine.reading.endings import INPUT_ENDINGS
from engine.scene import recipe_for
from tests.engine.files.samples import (
    blur_scene,
    coil_maps,
    fft,
    head,
    ismrmrd_header,
    mri_scene,
    noise,
    readout,
    saved,
    write_cfl,
    write_dicom,
    write_ismrmrd,
    write_mat73,
    write_png,
)

PIXELS = noise(40, 48, dtype=np.uint8)
WRITERS = {
    **dict.fromkeys(["png", "jpg", "bmp"], lambda path: Image.fromarray(PIXELS).save(path)),
    "tif": lambda path: tifffile.imwrite(path, PIXELS),
    "npy": lambda path: np.save(path, PIXELS),
    "npz": lambda path: np.savez(path, PIXELS),
    "mat": lambda path: scipy.io.savemat(path, {"image": PIXELS}, do_compression=True),
    "v73.mat": lambda path: write_mat73(path, image=PIXELS),
    "dcm": lambda path: write_dicom(path, PIXELS),
    **dict.fromkeys(["nii", "nii.gz"], lambda path: nibabel.Nifti1Image(PIXELS, np.eye(4)).to_filename(path)),
    "cfl": lambda path: write_cfl(path, PIXELS),
    "h5": lambda path: write_ismrmrd(path, ismrmrd_header(40, 8), [readout(PIXELS[None, :, n], n) for n in range(8)]),
}


@pytest.fixture
def refused(capfd):
    """Check that loading gives one line with the file's name and the cause, and prints nothing besides."""

    def check(name, cause, load, *arguments, **fields):
        with pytest.raises(InputError, match=cause) as caught:
            load(*arguments, **fields)
        assert name in str(caught.value)
        assert "\n" not in str(caught.value)
        assert capfd.readouterr() == ("", "")

    return check


@pytest.mark.parametrize("end", INPUT_ENDINGS)
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "the file is empty"),
        (b"<html>404 Not Found</html>" * 20, "damaged|needs both|pair is missing|no table of numbers"),
    ],
    ids=["empty", "mislabelled"],
)
def test_empty_and_mislabelled_files(tmp_path, refused, end, content, cause):
    (tmp_path / f"a{end}").write_bytes(content)
    refused(f"a{end}", cause, blur_scene, tmp_path / f"a{end}")


@pytest.mark.parametrize("end", WRITERS)
@pytest.mark.parametrize("kept", [0.01, 0.1, 0.5, 0.9])
def test_truncated_files(tmp_path, refused, end, kept):
    path = tmp_path / f"a.{end}"
    WRITERS[end](path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    refused(path.name, "cut short|bytes, but its header", blur_scene, path)


@pytest.mark.parametrize(
    ("value", "sound", "corrupt"),
    [(PIXELS, [2, PIXELS.size], [253, PIXELS.size]), (scipy.sparse.eye(9, format="csc"), [5, 36, 0], [5, 36, 2**30])],
    ids=["type tag", "sparse index"],
)
def test_a_corrupt_mat_file_does_not_crash_the_program(tmp_path, refused, value, sound, corrupt):
    path = tmp_path / "a.mat"
    scipy.io.savemat(path, {"image": value})
    path.write_bytes(path.read_bytes().replace(np.int32(sound).tobytes(), np.int32(corrupt).tobytes()))
    refused("a.mat", "damaged", blur_scene, path)


def test_a_jpeg_named_png_opens(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "a.png", "JPEG", quality=100)
    np.testing.assert_allclose(blur_scene(tmp_path / "a.png").problem.measured * 255, PIXELS, atol=2.1)


def test_what_is_not_a_supported_file(tmp_path, refused):
    (tmp_path / "a.pdf").write_text("%PDF")
    refused("a.pdf", "not supported; use one of .png", blur_scene, tmp_path / "a.pdf")
    refused("absent.npy", "no such file", recipe_for, tmp_path / "absent.npy")
    refused("absent.png", "no such file", blur_scene, "sample:cat", tmp_path / "absent.png")
    refused(tmp_path.name, "a folder", blur_scene, tmp_path)


@pytest.mark.parametrize(
    ("role", "array", "cause"),
    [
        ("source", np.full((9, 9), np.nan), "81 of its values are not finite"),
        ("source", np.full((9, 9), 1e60), "too large or too small"),
        ("source", np.full((9, 9), 1e-60), "too large or too small"),
        ("source", np.ones((9, 9)) * 1j, "complex"),
        ("source", np.ones((3, 40)), "too small"),
        ("source", np.ones(40), "too small"),
        ("source", np.ones((0, 9)), "no array of numbers"),
        ("source", np.array([["a", "b"]]), "no array of numbers"),
        ("source", np.array([{}], object), "pickled"),
        ("source", np.ones((2,) * 6), "too many axes"),
        ("kernel", np.zeros((3, 3)), "all zero"),
        ("kernel", np.array([[1, -2, 1]]), "sum is not positive"),
        ("kernel", np.array([[1, np.inf]]), "not finite"),
        ("kernel", np.ones((3, 300)), "larger than the image"),
        ("truth", np.ones((9, 9)), "the truth is 9x9 but the image is 256x256"),
        ("truth", noise(256, 256, 3), "the truth is 256x256x3"),
    ],
)
def test_unusable_arrays_for_blur(tmp_path, refused, role, array, cause):
    files = {"source": "sample:coins", role: saved(tmp_path, array)}
    refused("data.npy", cause, blur_scene, **files)


@pytest.mark.parametrize(
    ("role", "array", "cause"),
    [
        ("source", np.zeros((9, 9), complex), "every value is zero"),
        ("source", np.full((9, 9), complex(0, np.inf)), "not finite"),
        ("source", head(), "not k-space"),
        ("source", np.ones((4, 40), complex), "too small"),
        ("mask", np.zeros((33, 47)), "the mask is empty"),
        ("mask", np.eye(47, 33), "the mask is 47x33 but the k-space is 33x47"),
        ("mask", np.arange(47) == 0, "empty wherever the k-space holds data"),
        ("maps", coil_maps(3), "the coil maps are 3x33x47 but the k-space is 4x33x47"),
        ("maps", 0 * coil_maps(4), "all zero"),
        ("truth", np.ones((33, 48)), "the truth is 33x48"),
        ("truth", fft(head()) * (np.arange(47) % 2), "not fully sampled"),
    ],
)
def test_unusable_arrays_for_mri(tmp_path, refused, role, array, cause):
    scan = saved(tmp_path, fft(coil_maps(4) * head()) * (np.arange(47) > 0), "scan.npy")
    refused("data.npy", cause, mri_scene, **{"source": scan, role: saved(tmp_path, array)})


def test_a_choice_that_the_file_does_not_offer(tmp_path, refused):
    path = saved(tmp_path, noise(5, 9, 11))
    refused("data.npy", "no slice '5'; choose one of 0", blur_scene, path, choices={"slice": "5"})


def test_unusable_raw_data(tmp_path, refused):
    path, line = tmp_path / "a.h5", readout(np.ones((1, 8)), 9)
    for header, cause in [
        (ismrmrd_header(8, 16, trajectory="radial"), "cannot be read as Cartesian"),
        (ismrmrd_header(8, 8), "outside the matrix"),
        ("<ismrmrdHeader>", "damaged"),
    ]:
        write_ismrmrd(path, header, [line])
        refused("a.h5", cause, mri_scene, path)
    write_cfl(tmp_path / "a.cfl", PIXELS)
    (tmp_path / "a.hdr").write_text("# Dimensions\n40 -48\n")
    refused("a.hdr", "whole numbers", mri_scene, tmp_path / "a.cfl")


@pytest.mark.parametrize("lines", [1100, 9000])
def test_text_past_its_limits(tmp_path, refused, lines):
    (tmp_path / "k.csv").write_text(("1," * 2000 + "\n") * lines)
    refused("k.csv", "past the limit .* save it as .npy", blur_scene, "sample:cat", tmp_path / "k.csv")


def huge(path, shape):
    """Only a header, or a file with a hole where its values would be."""
    end = path.name.removeprefix("a.")
    if end == "png":
        write_png(path, *shape, 8, 0, [])
    elif end == "tif":
        tifffile.imwrite(path, shape=shape, dtype=np.uint8)
    elif end == "dcm":
        write_dicom(path, PIXELS, Rows=shape[0], Columns=shape[1])
    elif end == "nii":
        header = nibabel.Nifti1Header()
        header.set_data_shape(shape)
        path.write_bytes(header.binaryblock + bytes(4))
    elif end == "mat":
        scipy.io.savemat(path, {"image": PIXELS})
        path.write_bytes(path.read_bytes().replace(np.int32(PIXELS.shape).tobytes(), np.int32(shape).tobytes()))
    elif end in ("v73.mat", "h5"):
        with h5py.File(path, "w") as file:
            file.create_dataset("kspace", shape, np.complex64, chunks=True)
    elif end == "mrd":
        write_ismrmrd(path, ismrmrd_header(*shape), [readout(np.ones((1, 8)))])
    else:
        with zipfile.ZipFile(path, "w") as archive, archive.open("a.npy", "w") as file:
            np.lib.format.write_array_header_1_0(file, {"descr": "<c8", "fortran_order": False, "shape": shape})


@pytest.mark.parametrize(
    ("end", "shape", "load"),
    [
        *((end, (9000, 9000), blur_scene) for end in ("png", "tif", "npz", "mat", "v73.mat", "dcm", "nii")),
        ("png", (60000, 60000), blur_scene),
        ("npz", (2000, 1000, 1000), blur_scene),
        ("npz", (4000, 4000), mri_scene),
        ("mrd", (4000, 4000), mri_scene),
        ("h5", (129, 256, 200), mri_scene),
        ("h5", (64, 2048, 2048), mri_scene),
        ("h5", (10**7, 64, 64), mri_scene),
    ],
)
def test_limits_are_applied_from_the_header(tmp_path, refused, end, shape, load):
    huge(tmp_path / f"a.{end}", shape)
    tracemalloc.start()
    refused(f"a.{end}", "past the limit", load, tmp_path / f"a.{end}")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
