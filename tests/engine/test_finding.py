from dataclasses import replace

import imageio.v3 as iio
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage import data, metrics

from engine.files.workspace import Workspace, load_workspace, save_workspace
from engine.finding.job import find_model, needs_finding
from engine.methods.pnp.parameters import PnpParameters
from engine.methods.steps import finish
from engine.models.blur.kernels import NO_BLUR, build_kernel, turn_kernel
from engine.problem import Region
from engine.records import Results
from engine.scene import Recipe, load_scene
from engine.settings import Settings
from engine.tuning import restore, tune
from tests.unknown_blur import aligned_psnr, shoot

SHARP = data.astronaut()[20:236:2, 110:326:2, 1] / 255
SHAKE = build_kernel("shake:9,6")
PARAMETERS = replace(PnpParameters.falling(8e-6, 0.2, 0.012, 8), turning=True)


def opened(folder, pixels, kernel=None, **fields):
    iio.imwrite(folder / "photo.png", pixels)
    if kernel is not None and not isinstance(kernel, str):
        np.save(folder / "kernel.npy", kernel)
        kernel = str(folder / "kernel.npy")
    return load_scene(Recipe(str(folder / "photo.png"), kernel=kernel, **fields))


def found(scene, **settings):
    return finish(find_model(scene, Settings(**settings)))


def restored(scene, **changes):
    return Results().run(restore(replace(scene.problem, **changes), Settings(), PARAMETERS)).image


@pytest.fixture(scope="module")
def shaken(tmp_path_factory):
    shot, updates = shoot(SHARP, SHAKE), []
    scene = opened(tmp_path_factory.mktemp("shaken"), shot.pixels)

    def job():
        updates.append((yield from find_model(scene, Settings())))

    steps = list(job())
    return shot, scene, updates[0], steps


def test_a_shake_is_found_and_most_of_it_undone(shaken):
    shot, before, scene, _ = shaken
    assert before.lacks_kernel and not scene.lacks_kernel
    blind, known = (aligned_psnr(restored(scene, kernel=each), shot.truth) for each in (scene.problem.kernel, SHAKE))
    assert blind > max(known - 4, aligned_psnr(before.problem.measured, shot.truth) + 6)
    assert "better than no blur" in scene.finding.sentence and scene.finding.sentence in scene.notes


def test_the_kernel_is_seen_forming_and_progress_never_falls(shaken):
    *_, steps = shaken
    widths = [step.forming.image.shape[1] for step in steps if step.forming]
    assert widths[0] < widths[-1] / 3
    fractions = [step.fraction for step in steps]
    assert fractions == sorted(fractions) and 0.8 < fractions[-1] <= 1


def test_another_proposal_can_be_tried_and_left_again(shaken):
    scene = shaken[2]
    index = [each.label for each in scene.finding.proposals].index("No blur")
    tried = scene.trying(index)
    assert tried.problem.kernel.shape == (1, 1) and "you chose it" in tried.finding.sentence
    assert tried.trying(scene.finding.won).problem.equals(scene.problem)


def test_a_finding_outlives_a_workspace_but_not_another_question_or_image(shaken, tmp_path):
    scene = shaken[2]
    save_workspace(tmp_path / "run.pnpx", Workspace(scene))
    again = load_workspace(tmp_path / "run.pnpx").scene
    assert [each.error for each in again.finding.proposals] == [each.error for each in scene.finding.proposals]
    assert load_scene(again.recipe, again).problem.equals(scene.problem)
    assert not needs_finding(again, Settings()) and needs_finding(again, Settings(region=Region(0, 0, 64, 64)))
    assert load_scene(replace(scene.recipe, kernel="disk:auto"), scene).lacks_kernel
    other = opened(tmp_path, shaken[0].pixels[::-1]).recipe
    assert load_scene(other, scene).lacks_kernel
    assert_array_equal(load_scene(other, scene, shares_finding=True).problem.kernel, scene.problem.kernel)


def test_a_sharp_photograph_comes_back_unharmed(tmp_path):
    shot = shoot(SHARP[:80, :80], NO_BLUR, noise=0.004)
    scene = found(opened(tmp_path, shot.pixels))
    assert scene.problem.kernel.shape == (1, 1) and "not sharpened" in scene.finding.warning
    images = Results().run(tune(scene.problem, Settings())).image, scene.problem.measured
    after, before = (metrics.peak_signal_noise_ratio(shot.truth, each.clip(0, 1), data_range=1) for each in images)
    assert after > before - 0.2


def test_a_sharp_fence_is_not_taken_for_a_blur(tmp_path):
    fence = SHARP[:80, :80] * np.where(np.arange(80) % 9 > 2, 1, 0.4)
    assert found(opened(tmp_path, shoot(fence, NO_BLUR).pixels)).problem.kernel.shape == (1, 1)


def test_a_wide_defocus_is_found_under_noise_that_drowns_the_hidden_pixels(tmp_path):
    shot = shoot(data.coffee()[40:314, 150:424, 1] / 255, build_kernel("disk:9"), noise=0.02)
    finding = found(opened(tmp_path, shot.pixels, "disk:auto")).finding
    assert float(finding.proposal.spec.split(":")[1]) == pytest.approx(9, abs=0.5)
    assert finding.proposal.light == "stored" and "ripples" in finding.sentence
    assert finding.proposal.error > 0.89 * next(each.error for each in finding.proposals if each.label == "No blur")


def test_a_streak_in_linear_light_is_found_beside_black(tmp_path):
    shot = shoot(data.astronaut()[330:470, 250:390, 1] / 255, build_kernel("motion:15,45"), "linear", 0.002)
    proposal = found(opened(tmp_path, shot.pixels, "motion:auto")).finding.proposal
    assert proposal.light == "linear"
    assert_allclose(np.array(proposal.spec.split(":")[1].split(","), float), (15, 45), rtol=0.05)


def test_one_shape_can_be_fitted(tmp_path):
    scene = found(opened(tmp_path, shoot(SHARP, build_kernel("disk:3.4")).pixels, "disk:auto"))
    assert {each.spec.split(":")[0] for each in scene.finding.proposals} == {"disk", ""}
    assert float(scene.finding.proposal.spec.split(":")[1]) == pytest.approx(3.4, abs=0.25)
    assert_allclose(scene.problem.kernel, build_kernel(scene.finding.proposal.spec))


def test_a_blur_in_one_half_is_left_alone_unless_that_half_is_chosen(tmp_path):
    shot = shoot(SHARP, build_kernel("disk:3"))
    pixels = np.hstack([shot.pixels, shoot(shot.truth, NO_BLUR).pixels])
    scene, half = opened(tmp_path, pixels, "disk:auto"), shot.pixels.shape[1]
    assert found(scene).problem.kernel.shape == (1, 1)
    scene = found(scene, region=Region(0, 0, len(pixels), half))
    image = restored(scene)
    assert "only the chosen region" in scene.finding.sentence
    assert_array_equal(image[:, half:], scene.problem.measured[:, half:])
    assert aligned_psnr(image[:, :half], shot.truth) > aligned_psnr(shot.pixels / 255, shot.truth) + 2


@pytest.mark.parametrize("pixels", [np.full((64, 64), 90), np.arange(400).reshape(20, 20) % 256])
def test_a_blank_or_tiny_picture_is_left_alone(tmp_path, pixels):
    assert "too little" in found(opened(tmp_path, pixels.astype(np.uint8))).finding.warning


@pytest.mark.parametrize("light", ["stored", "linear"])
@pytest.mark.parametrize("is_turned", [False, True])
def test_a_given_kernels_way_round_and_light_are_found(tmp_path, light, is_turned):
    pixels = shoot(SHARP, SHAKE, light, 0.003).pixels
    scene = found(opened(tmp_path, pixels, turn_kernel(SHAKE) if is_turned else SHAKE))
    assert_allclose(scene.problem.kernel, SHAKE)
    assert scene.problem.light == light
    assert ("wrong way round" in scene.finding.sentence) == is_turned
    assert bool(scene.finding.sentence) == (is_turned or light == "linear")


def test_what_is_set_is_not_questioned(tmp_path):
    pixels = shoot(SHARP, SHAKE, "linear").pixels
    assert not needs_finding(opened(tmp_path, pixels, SHAKE, turn_kernel=False, light="stored"), Settings())
    assert not needs_finding(opened(tmp_path, pixels, SHAKE), Settings(method="tikhonov"))
    assert needs_finding(opened(tmp_path, pixels), Settings(method="tikhonov"))


def test_a_rough_kernel_is_refined(tmp_path):
    shot, rough = shoot(SHARP, SHAKE), (0.1 * SHAKE.max() < SHAKE) * 1.0
    before = opened(tmp_path, shot.pixels, rough, refine_kernel=True, turn_kernel=False, light="stored")
    after = found(before)
    assert "refined" in after.finding.sentence
    assert aligned_psnr(restored(after), shot.truth) > aligned_psnr(restored(before), shot.truth) + 2
