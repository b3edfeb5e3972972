import tracemalloc

import imagecodecs
import nibabel
import numpy as np
import pytest
import scipy.io
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from engine.errors import InputError
from engine.files.atomic import atomic_write
from engine.files.writing import check_output, save_array, save_result
from engine.models.blur.kernel_files import read_kernel
from engine.models.blur.kernels import build_kernel
from engine.models.cartesian.masks import build_mask
from engine.reading.images import read_image, read_mask
from tests.engine.files.samples import blur_scene, fft, head, mri_scene, noise, saved

READERS = {
    "npy": np.load,
    "mat": lambda path: scipy.io.loadmat(path)["image"],
    "cfl": lambda path: np.fromfile(path, np.complex64).reshape(
        [int(size) for size in path.with_suffix(".hdr").read_text().splitlines()[1].split()], order="F"
    ),
    "tif": tifffile.imread,
    "nii": lambda path: nibabel.load(path).get_fdata(),
    "nii.gz": lambda path: nibabel.load(path).get_fdata(),
    "png": lambda path: imagecodecs.png_decode(path.read_bytes()),
}


def written(folder, end, scene, image=None, **options):
    path = folder / f"result.{end}"
    notes = save_result(path, scene.problem.measured if image is None else image, scene, **options)
    return READERS[end](path).squeeze(), " ".join(notes)


@pytest.mark.parametrize("end", ["npy", "mat", "cfl", "tif", "nii", "nii.gz"])
@pytest.mark.parametrize("shape", [(9, 11), (9, 11, 3)])
def test_floating_formats_clip_nothing(tmp_path, end, shape):
    image = 3 * noise(*shape) - 1
    values, notes = written(tmp_path, end, blur_scene(saved(tmp_path, image)))
    assert_array_equal(values, image)
    assert not notes


@pytest.mark.parametrize("end", ["npy", "mat", "cfl", "tif", "nii"])
def test_a_complex_result_keeps_its_phase_or_says_not(tmp_path, end):
    image = (head() * np.exp(0.5j)).astype(np.complex64)
    values, notes = written(tmp_path, end, mri_scene(saved(tmp_path, fft(image))), image)
    assert_array_equal(values, np.abs(image) if end in ("tif", "nii") else image)
    assert ("magnitude" in notes) == (end in ("tif", "nii"))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_a_png_comes_back_bit_for_bit_with_its_alpha(tmp_path, dtype, channels):
    stored = noise(9, 11, channels, dtype=dtype).squeeze()
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(stored))
    scene = blur_scene(tmp_path / "a.png")
    assert_array_equal(written(tmp_path, "png", scene)[0], stored, strict=True)
    for end in ("tif", "npy"):
        assert_allclose(written(tmp_path, end, scene)[0] * np.iinfo(dtype).max, stored, rtol=1e-6)
    assert ("alpha" in written(tmp_path, "nii", scene)[1]) == (channels in (2, 4))


def test_alpha_is_trimmed_with_a_simulation_of_real_borders(tmp_path):
    stored = noise(20, 21, 4, dtype=np.uint8)
    scene = blur_scene(saved(tmp_path, stored), saved(tmp_path, np.ones((4, 5)), "k.npy"), mode="simulate")
    assert_allclose(written(tmp_path, "npy", scene, scene.truth)[0], stored[1:-2, 2:-2], rtol=1e-6)


@pytest.mark.parametrize("dtype", [np.uint16, np.int16])
def test_twelve_bit_data_are_shown_bright_and_keep_their_counts(tmp_path, dtype):
    stored = (4095 * noise(9, 11)).astype(dtype)
    scene = blur_scene(saved(tmp_path, stored))
    assert scene.problem.measured.max() / scene.white == pytest.approx(1)
    assert_array_equal(written(tmp_path, "png", scene)[0], stored.astype(np.uint16), strict=True)
    assert_allclose(written(tmp_path, "png", scene, bits=8)[0], stored / stored.max() * 255, atol=0.51)


def test_a_png_reports_clipping_and_stretching(tmp_path):
    image = noise(9, 11)
    image[0, :2] = -0.1, 1.1
    values, notes = written(tmp_path, "png", blur_scene(saved(tmp_path, image)))
    assert values[0, :2].tolist() == [0, 65535]
    assert "2 values were clipped" in notes
    values, notes = written(tmp_path, "png", blur_scene(saved(tmp_path, 200 * image.clip(0))))
    assert_allclose(values / 65535 * 220, 200 * image.clip(0), atol=0.01)
    assert notes == "White in the file stands for 220"


@pytest.mark.parametrize("level", [0, 0.5, 700])
def test_a_constant_image_stays_finite(tmp_path, level):
    scene = blur_scene(saved(tmp_path, np.full((9, 11), level, float)), "box:3", mode="simulate", borders="periodic")
    assert_allclose(written(tmp_path, "png", scene)[0], min(level, 1) * 65535, atol=1)


def test_a_nifti_slice_is_saved_at_its_place_in_the_scanner(tmp_path):
    affine = np.array([[0, 2, 0, 10], [3, 0, 0, 20], [0, 0, 4, 30], [0, 0, 0, 1]])
    nibabel.Nifti1Image(noise(9, 11, 13), affine).to_filename(tmp_path / "a.nii")
    written(tmp_path, "nii", blur_scene(tmp_path / "a.nii", choices={"axes": "y,slice,x", "slice": "5"}))
    assert_allclose(nibabel.load(tmp_path / "result.nii").affine @ [7, 8, 0, 1], affine @ [7, 5, 8, 1])


@pytest.mark.parametrize("end", ["npy", "mat", "png", "tif", "csv", "txt"])
def test_kernels_and_masks_can_be_saved_and_opened(tmp_path, end):
    kernel, mask, path = build_kernel("shake:9"), build_mask("spiral", (16, 19)), tmp_path / f"a.{end}"
    save_array(path, kernel)
    assert_allclose(read_kernel(path).array, kernel, atol=1e-5)
    save_array(path, mask)
    assert_array_equal(read_mask(path, mask.shape).array, mask)


def test_a_photograph_is_never_held_in_double_precision(tmp_path):
    Image.fromarray(noise(1200, 1600, 3, dtype=np.uint8)).save(tmp_path / "a.jpg")
    save_result(tmp_path / "warm.png", read_image(tmp_path / "a.jpg").array, blur_scene(tmp_path / "a.jpg"))
    tracemalloc.start()
    scene = blur_scene(tmp_path / "a.jpg")
    for end in ("png", "jpg", "tif"):
        save_result(tmp_path / f"result.{end}", scene.problem.measured, scene)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2.75 * scene.problem.measured.nbytes


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    with (
        pytest.raises(InputError, match=r"a\.txt: cannot be written: No space"),
        atomic_write(tmp_path / "a.txt") as new,
    ):
        new.write_text("half")
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("absent/a.png", "does not exist"),
        ("folder.png", "a folder"),
        ("a.gif", "must end in"),
        ("a", "must end in"),
        ("x" * 300 + ".png", "too long"),
    ],
)
def test_an_unwritable_output_is_noticed_beforehand(tmp_path, name, cause):
    (tmp_path / "folder.png").mkdir()
    with pytest.raises(InputError, match=cause):
        check_output(tmp_path / name)
