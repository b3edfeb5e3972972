import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from engine.errors import InputError
from engine.reading.sources import DRAWN
from engine.scene import SAMPLES, Recipe, load_scene, recipe_for
from tests.engine.files.samples import blur_scene, fft, head, mri_scene, noise, saved


@pytest.mark.parametrize("name", [name for name, sample in SAMPLES.items() if sample.recipe.mode == "simulate"])
def test_each_sharp_sample_is_its_own_truth(name):
    scene = load_scene(SAMPLES[name].recipe)
    assert scene.truth.shape == scene.problem.image_shape
    assert scene.truth.shape[:2] == (256, 256)
    assert 0.5 < scene.truth.max() <= scene.white == 1


def test_an_even_kernel_from_a_file_shifts_nothing(tmp_path):
    impulse = np.zeros((4, 6))
    impulse[2, 3] = 5
    for turned in (False, True):
        fields = {"mode": "simulate", "borders": "periodic", "turn_kernel": turned}
        scene = blur_scene(saved(tmp_path, head()), saved(tmp_path, impulse, "k.npy"), **fields)
        assert_allclose(scene.problem.measured, head(), atol=1e-5)


def test_a_turned_kernel_correlates(tmp_path):
    kernel = noise(3, 5) / noise(3, 5).sum()
    fields = {"mode": "simulate", "borders": "periodic", "turn_kernel": True}
    scene = blur_scene(saved(tmp_path, head()), saved(tmp_path, kernel, "k.npy"), **fields)
    assert_allclose(scene.problem.measured, ndimage.correlate(head(), kernel, mode="wrap"), atol=1e-5)


def test_simulated_noise_is_a_fraction_of_white_and_only_on_samples(tmp_path):
    image = 500 * head(64, 64)
    scene = blur_scene(saved(tmp_path, image), mode="simulate", noise=0.1)
    assert np.std(scene.problem.measured - image) == pytest.approx(0.1 * image.max(), rel=0.05)
    for source in (image, fft(image)):
        scene = mri_scene(saved(tmp_path, source), mode="simulate", mask="radial:0.5", noise=0.1)
        measured, mask = scene.problem.measured[0], scene.problem.mask
        assert np.std((measured - fft(image))[mask].imag) == pytest.approx(0.1 * scene.white, rel=0.05)
        assert not measured[~mask].any()
        assert_allclose(scene.truth, image, atol=1e-3)


def test_rebuilding_needs_no_files(tmp_path):
    scene = blur_scene(saved(tmp_path, head()), truth=saved(tmp_path, head(), "truth.npy"))
    for path in tmp_path.iterdir():
        path.unlink()
    scene = load_scene(replace(scene.recipe, kernel=DRAWN), scene, drawn=np.array([[1, 3]]))
    scene = load_scene(replace(scene.recipe, borders="periodic"), scene)
    assert_array_equal(scene.problem.kernel, [[0.25, 0.75]])
    assert_allclose(scene.truth, head(), rtol=1e-6)
    with pytest.raises(InputError, match="no kernel has been drawn"):
        load_scene(replace(scene.recipe, source="sample:cat"))


def test_another_choice_reads_the_file_again_and_voids_those_within_it(tmp_path):
    np.savez(tmp_path / "a.npz", stack=noise(5, 9, 11), single=noise(9, 11, seed=1))
    scene = blur_scene(tmp_path / "a.npz")
    scene = load_scene(scene.recipe.choose("slice", "4"), scene)
    assert_array_equal(scene.problem.measured, noise(5, 9, 11)[4])
    scene = load_scene(scene.recipe.choose("array", "single"), scene)
    assert_array_equal(scene.problem.measured, noise(9, 11, seed=1))
    assert scene.recipe.choices == {"array": "single"}
    assert scene.recipe.with_file("source", "b.png").choices == {}


def test_a_choice_without_effect_and_a_truth_in_other_units_are_pointed_out(tmp_path):
    scene = blur_scene(saved(tmp_path, head()), truth=saved(tmp_path, 255 * head(), "x.npy"), choices={"slice": "3"})
    assert "slice=3 is ignored" in scene.notes[0]
    assert "different units" in scene.notes[1]


def test_a_grey_truth_saved_as_rgb_is_grey(tmp_path):
    scene = blur_scene(saved(tmp_path, head()), truth=saved(tmp_path, np.dstack([head()] * 3), "x.npy"))
    assert_allclose(scene.truth, head(), rtol=1e-6)


def test_a_file_is_opened_as_what_it_holds(tmp_path):
    assert recipe_for(saved(tmp_path, fft(head()))).kind == "mri"
    assert load_scene(recipe_for(saved(tmp_path, head()))).lacks_kernel


def test_a_recipe_lists_its_files():
    assert Recipe("a.cfl", mask="radial:0.3", truth="x.npy").files == ["a.cfl", "a.hdr", "x.npy"]


def test_importing_loads_no_heavy_library():
    heavy = {"torch", "scipy", "PIL", "h5py", "imageio", "imagecodecs", "tifffile", "nibabel", "pydicom"}
    code = "import sys, engine.files.writing; print(*sys.modules)"
    assert not heavy & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
