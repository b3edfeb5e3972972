import nibabel
import numpy as np
import pytest
import scipy.io
import scipy.sparse
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ExifTags, Image, ImageOps

from engine.errors import InputError
from engine.models.blur.kernel_files import read_kernel
from engine.reading.entries import Reading
from engine.reading.images import read_image, read_matrix
from tests.engine.files.samples import blur_scene, noise, saved, write_dicom, write_mat73, write_png


def pixels(path, **choices):
    return read_image(path, Reading(choices)).array


@pytest.mark.parametrize("end", ["png", "bmp", "tif", "PNG"])
@pytest.mark.parametrize("shape", [(33, 47), (33, 47, 3)])
def test_eight_bit_pictures_keep_every_column_of_an_odd_width(tmp_path, end, shape):
    stored = noise(*shape, dtype=np.uint8)
    Image.fromarray(stored).save(tmp_path / f"a.{end}")
    read = pixels(tmp_path / f"a.{end}")
    assert read.dtype == np.float32
    assert_allclose(read, stored / 255, rtol=1e-6)


def test_a_sixteen_bit_colour_png_keeps_all_its_bits(tmp_path):
    stored = noise(9, 11, 3, dtype=np.uint16)
    write_png(tmp_path / "a.png", 9, 11, 16, 2, stored.astype(">u2"))
    assert_array_equal(np.rint(pixels(tmp_path / "a.png") * 65535), stored)


@pytest.mark.parametrize("end", ["png", "bmp", "tif"])
def test_a_one_bit_picture_is_black_and_white(tmp_path, end):
    stored = noise(9, 11) > 0.5
    Image.fromarray(stored).save(tmp_path / f"a.{end}")
    assert_array_equal(pixels(tmp_path / f"a.{end}"), stored)


@pytest.mark.parametrize("end", ["jpg", "png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(tmp_path, end, orientation):
    picture = Image.fromarray(noise(9, 14, 3, dtype=np.uint8))
    exif = picture.getexif()
    exif[ExifTags.Base.Orientation] = orientation
    picture.save(tmp_path / f"a.{end}", exif=exif)
    with Image.open(tmp_path / f"a.{end}") as written:
        assert_allclose(pixels(tmp_path / f"a.{end}") * 255, np.array(ImageOps.exif_transpose(written)), atol=1e-3)


@pytest.mark.parametrize("end", ["png", "bmp", "tif"])
def test_a_palette_is_looked_up(tmp_path, end):
    places, palette = noise(9, 11, dtype=np.uint8) // 32, noise(8, 3, dtype=np.uint8)
    for colours, expected in [(palette, palette[places]), (palette[:, [0, 0, 0]], palette[places, 0])]:
        picture = Image.frombytes("P", (11, 9), places.tobytes())
        picture.putpalette(colours.tobytes())
        picture.save(tmp_path / f"a.{end}")
        assert_allclose(pixels(tmp_path / f"a.{end}") * 255, expected, atol=1e-3)


@pytest.mark.parametrize("end", ["png", "tif"])
@pytest.mark.parametrize("channels", [2, 4])
def test_alpha_is_set_apart(tmp_path, end, channels):
    stored = noise(9, 11, channels, dtype=np.uint8)
    Image.fromarray(stored).save(tmp_path / f"a.{end}")
    loaded = read_image(tmp_path / f"a.{end}")
    assert_allclose(loaded.array * 255, stored[..., :-1].squeeze(), atol=1e-3)
    assert_allclose(loaded.extras["alpha"] * 255, stored[..., -1], atol=1e-3)


@pytest.mark.parametrize("end", ["jpg", "tif"])
def test_cmyk_becomes_rgb(tmp_path, end):
    Image.new("CMYK", (16, 8), (255, 102, 0, 51)).save(tmp_path / f"a.{end}")
    loaded = read_image(tmp_path / f"a.{end}")
    assert_allclose(loaded.array[4, 4], [0, 0.6 * 0.8, 0.8], atol=0.01)
    assert not loaded.extras


def test_tiff_layouts(tmp_path):
    stored, path = noise(9, 11, 3, dtype=np.uint16), tmp_path / "a.tif"
    tifffile.imwrite(path, stored.transpose(2, 0, 1), photometric="rgb", planarconfig="separate", byteorder=">")
    assert_allclose(pixels(path), stored / 65535, rtol=1e-6)
    tifffile.imwrite(path, stored[..., 0], photometric="miniswhite", compression="lzw")
    assert_allclose(pixels(path), 1 - stored[..., 0] / 65535, rtol=1e-6)
    stack = noise(2, 5, 3, 9, 11)
    tifffile.imwrite(path, stack, imagej=True, metadata={"axes": "TZCYX"})
    assert_array_equal(pixels(path, time="1", channel="2"), stack[1, 2, 2])


def test_pages_of_a_tiff_are_offered(tmp_path):
    pages = [Image.fromarray(noise(9, 11, seed=seed)) for seed in range(3)]
    pages[0].save(tmp_path / "a.tif", save_all=True, append_images=pages[1:])
    scene = blur_scene(tmp_path / "a.tif", choices={"page": "2"})
    assert scene.choices == (("page", "Page", ("0", "1", "2"), "2"),)
    assert_array_equal(scene.problem.measured, pages[2])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16, ">u2"])
def test_integers_are_divided_by_their_types_maximum(tmp_path, dtype):
    stored = np.arange(99).reshape(9, 11).astype(dtype)
    assert_allclose(pixels(saved(tmp_path, stored)), stored / np.iinfo(dtype).max, rtol=1e-6)


def test_values_outside_zero_to_one_are_kept(tmp_path):
    stored = 300 * noise(9, 11) - 50
    assert_array_equal(pixels(saved(tmp_path, np.asfortranarray(stored))), stored)


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ((1, 9, 11, 1), np.s_[0, :, :, 0]),
        ((5, 9, 11), np.s_[2]),
        ((9, 11, 5), np.s_[..., 2]),
        ((70, 64, 64), np.s_[34]),
        ((5, 9, 11, 3), np.s_[2]),
    ],
)
def test_the_axes_of_a_plain_array_are_guessed(tmp_path, shape, expected):
    assert_array_equal(pixels(saved(tmp_path, noise(*shape))), noise(*shape)[expected])


def test_three_planes_are_colours_unless_the_user_says_slices(tmp_path):
    path = saved(tmp_path, noise(3, 9, 11))
    assert_array_equal(pixels(path), noise(3, 9, 11).transpose(1, 2, 0))
    assert_array_equal(pixels(path, axes="slice,y,x", slice="2"), noise(3, 9, 11)[2])


@pytest.mark.parametrize("end", ["npz", "mat", "v73.mat"])
def test_one_file_can_hold_image_kernel_and_truth(tmp_path, end):
    path, arrays = tmp_path / f"a.{end}", {"f": noise(3, 5), "x": noise(9, 11), "y": noise(9, 11, seed=1)}
    writers = {"npz": np.savez, "mat": lambda path, **arrays: scipy.io.savemat(path, arrays), "v73.mat": write_mat73}
    writers[end](path, **arrays, sigma=np.ones((1, 1)))
    scene = blur_scene(path, path, truth=str(path))
    assert_array_equal(scene.problem.measured, arrays["y"])
    assert_array_equal(scene.truth, arrays["x"])
    assert_allclose(scene.problem.kernel, arrays["f"] / arrays["f"].sum(), rtol=1e-6)
    assert f"a.{end}: read with kernel-array=f (of f | x | y)" in scene.notes
    assert_array_equal(pixels(path, array="x"), arrays["x"])


def test_a_colour_image_in_a_v73_file_is_not_transposed(tmp_path):
    write_mat73(tmp_path / "a.mat", image=noise(9, 11, 3))
    assert_array_equal(pixels(tmp_path / "a.mat"), noise(9, 11, 3))


def test_cells_and_structs_are_opened(tmp_path):
    kernels = [noise(3, 5), noise(5, 7)]
    cell = np.empty(2, object)
    cell[:] = kernels
    scipy.io.savemat(tmp_path / "v5.mat", {"bank": cell, "scan": {"note": "text", "psf": kernels[1]}})
    write_mat73(tmp_path / "v73.mat", bank=kernels)
    for file, name in [("v5.mat", "bank{2}"), ("v5.mat", "scan.psf"), ("v73.mat", "bank{2}")]:
        kernel = read_kernel(tmp_path / file, Reading({"array": name})).array
        assert_allclose(kernel, kernels[1] / kernels[1].sum(), rtol=1e-6)


def test_matlab_doubles_packed_as_bytes_are_not_an_eight_bit_image(tmp_path):
    stored, path = noise(9, 11, dtype=np.uint8), tmp_path / "a.mat"
    scipy.io.savemat(path, {"image": stored})
    data = bytearray(path.read_bytes())
    data[144] = 6  # the variable's class: double
    path.write_bytes(data)
    assert_array_equal(pixels(path), stored)


def test_a_matrix_is_read_as_stored(tmp_path):
    differences = np.eye(4, 5, dtype=int) - np.eye(4, 5, 1, dtype=int)
    scipy.io.savemat(tmp_path / "a.mat", {"L": scipy.sparse.csc_array(differences)})
    assert_array_equal(read_matrix(tmp_path / "a.mat"), differences)
    assert_array_equal(read_matrix(saved(tmp_path, np.arange(3))), [[0, 1, 2]])
    assert_array_equal(read_matrix(saved(tmp_path, np.arange(3)[:, None])), [[0], [1], [2]])
    with pytest.raises(InputError, match="too many axes"):
        read_matrix(saved(tmp_path, noise(2, 3, 4)))


def test_dicom_frames_polarity_and_bare_names(tmp_path):
    stored, path = noise(3, 9, 11, dtype=np.uint16), tmp_path / "1.2.840.10008"
    write_dicom(path, stored)
    assert_allclose(pixels(path, slice="2"), stored[2] / 65535, rtol=1e-6)
    write_dicom(path, stored[0], "MONOCHROME1")
    assert_allclose(pixels(path), 1 - stored[0] / 65535, rtol=1e-6)


@pytest.mark.parametrize("end", ["nii", "nii.gz"])
def test_any_plane_of_a_nifti_volume(tmp_path, end):
    stored, path = noise(9, 11, 13, 2), tmp_path / f"a.{end}"
    nibabel.Nifti1Image(stored, np.eye(4)).to_filename(path)
    assert_array_equal(pixels(path), stored[:, :, 6, 0])
    assert_array_equal(pixels(path, axes="y,slice,x,volume", slice="3", volume="1"), stored[:, 3, :, 1])


def test_a_kernel_picture_is_normalised_whatever_its_mode(tmp_path):
    stored = noise(4, 6, dtype=np.uint8)
    for mode in ("L", "RGB", "RGBA"):
        Image.fromarray(stored).convert(mode).save(tmp_path / "k.png")
        assert_allclose(read_kernel(tmp_path / "k.png").array, stored / stored.sum(), rtol=1e-6)
