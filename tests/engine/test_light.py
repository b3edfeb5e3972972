from dataclasses import replace

import imageio.v3 as iio
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import ndimage
from skimage import color, metrics

from engine.methods.pnp.parameters import PnpParameters
from engine.methods.pnp.scaling import Scaled
from engine.methods.tikhonov.parameters import TikhonovParameters
from engine.models import model_of
from engine.models.blur.kernels import build_kernel
from engine.models.tones import EVEN_NOISE, SRGB
from engine.problem import BlurProblem
from engine.records import Results
from engine.scene import Recipe, load_scene
from engine.settings import Settings
from engine.tuning import restore, tune
from tests.unknown_blur import shoot

KERNEL = build_kernel("shake:9,1")


def test_srgb_is_scikit_images():
    greys = np.linspace(0, 1, 256)
    assert_allclose(SRGB.decoded(greys), color.rgb2xyz(np.stack([greys] * 3, -1))[:, 1], atol=1e-6)


@pytest.mark.parametrize("curve", [SRGB, EVEN_NOISE])
def test_a_curve_can_be_undone_past_black_and_white(curve):
    light = np.linspace(-0.5, 3, 701)
    assert_allclose(curve.decoded(curve.encoded(light)), light, atol=1e-6)


def test_a_blur_of_light_is_decoded_blurred_and_encoded(photo):
    sharp = photo(40)
    model = model_of(BlurProblem(sharp, KERNEL, "periodic", light="linear"))
    expected = SRGB.encoded(ndimage.convolve(SRGB.decoded(sharp), KERNEL, mode="wrap"))
    assert_allclose(model.predicted(sharp), expected, atol=1e-4)


def test_the_tangent_follows_the_image_through_the_curve(photo):
    scaled = Scaled(model_of(BlurProblem(photo(16), KERNEL, light="linear")), torch.device("cpu"))
    denoise = scaled.through_curve(lambda z, tau: z.roll(1, -1) * 0.7 + z * 0.2)
    image, tangent = torch.randn(2, 1, 1, 16, 16, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    step = (denoise((image + 1e-7 * tangent)[None], None) - denoise(image[None], None))[0] / 1e-7
    assert_allclose(denoise(torch.stack([image, tangent]), None)[1], step, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    "parameters", [PnpParameters.falling(1e-5, 0.2, 0.012, 8), TikhonovParameters((0.04,), ("gradient",))]
)
def test_undoing_a_blur_in_its_own_light_restores_better(photo, parameters):
    shot = shoot(photo(80), KERNEL, "linear", 0.003)
    problem = BlurProblem(shot.pixels / np.float32(255), KERNEL)

    def psnr(light):
        image = Results().run(restore(replace(problem, light=light), Settings(), parameters)).image
        return metrics.peak_signal_noise_ratio(shot.truth, image.clip(0, 1))

    assert psnr("linear") > psnr("stored") + 1.5


def test_a_search_in_linear_light_scores_the_stored_values(photo):
    shot = shoot(photo(64), KERNEL, "linear", 0.005)
    problem = BlurProblem(shot.pixels / np.float32(255), KERNEL, light="linear")
    results = Results().run(tune(problem, Settings(), shot.truth))
    final = metrics.peak_signal_noise_ratio(shot.truth, results.image.clip(0, 1))
    assert final > metrics.peak_signal_noise_ratio(shot.truth, problem.measured) + 5
    assert results.picks["result"].evaluation.scores["psnr"] == pytest.approx(final, abs=1.5)


@pytest.mark.parametrize(
    ("name", "dtype", "has_curve"),
    [("a.png", np.uint8, True), ("a.tif", np.uint8, True), ("a.tif", np.uint16, False), ("a.tif", np.float32, False)],
)
def test_only_a_picture_has_a_tone_curve(tmp_path, photo, name, dtype, has_curve):
    iio.imwrite(tmp_path / name, (200 * photo(32)).astype(dtype))
    recipe = Recipe(str(tmp_path / name), kernel="disk:2")
    assert (load_scene(recipe).questions is not None) == has_curve
    scene = load_scene(replace(recipe, light="linear"))
    assert scene.problem.light == ("linear" if has_curve else "stored")
    assert any("linear already" in note for note in scene.notes) != has_curve
