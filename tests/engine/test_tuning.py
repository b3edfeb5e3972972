import math
import weakref
from dataclasses import replace
from itertools import chain, islice, repeat

import imageio.v3 as iio
import numpy as np
import pytest
import torch
from scipy import ndimage
from skimage import data

from engine.denoisers.denoiser import Denoiser
from engine.denoisers.network import Network
from engine.errors import InputError
from engine.judging.scores import score
from engine.methods import regions
from engine.methods.pnp import adaptive, method
from engine.methods.pnp.parameters import PnpParameters
from engine.methods.pnp.planes import PAIRS, plane, search_path
from engine.methods.steps import finish, relayed
from engine.models import model_of
from engine.models.blur import tuning as blur_tuning
from engine.models.blur.kernels import build_kernel
from engine.models.blur.model import blurred
from engine.models.cartesian.masks import build_mask
from engine.models.cartesian.model import sampled
from engine.operators import devices
from engine.problem import BlurProblem, MriProblem, Region
from engine.records import Results
from engine.scene import Recipe
from engine.settings import Grid, Settings, Span
from engine.tuning import complete_picks, evaluate, fill_landscape, restore, tune
from tests.everyday import make, shapes

SMALL_GRID = Settings(
    search="grid", criterion="gcv", grid=Grid(Span(1e-3, 0.1, 2), Span(1.5, 1.5, 1), Span(1e-4, 1e-3, 3), 4)
)


@pytest.fixture(scope="module")
def cases(photo):
    return {
        "periodic": blurred(photo(48, 56), build_kernel("gaussian:1.2"), "periodic", 0.02),
        "real": blurred(photo(64), build_kernel("motion:7,30"), "real", 0.02),
        "mri": sampled(photo(40), build_mask("radial:0.4", (40, 40)), 0.02),
    }


@pytest.fixture(scope="module")
def tuned(cases):
    return {name: run(problem, truth=truth) for name, (problem, truth) in cases.items()}


def run(problem, settings=None, truth=None, resume=None):
    return (resume.copy() if resume else Results()).run(tune(problem, settings or Settings(), truth, resume))


def chosen(results):
    return results.picks["result"].evaluation.parameters


def psnr(image, truth):
    return score(image, truth)["psnr"]


@pytest.mark.parametrize("name", ["periodic", "real", "mri"])
def test_the_default_improves_the_image_and_streams_every_criterion(cases, tuned, name):
    (problem, truth), results = cases[name], tuned[name]
    before = model_of(problem).first_image()
    assert results.finished and results.picks["result"].final and results.image.shape == truth.shape
    assert results.picks["result"].scores["psnr"] == pytest.approx(psnr(results.image, truth), abs=1e-3)
    assert psnr(results.image, truth) > psnr(before, truth) + 2 and not results.summary.warning
    assert chosen(results).algorithm == ("admm" if name == "mri" else "hqs")
    assert all({"gcv", "sure", "ssim", results.summary.criterion} <= each.values.keys() for each in results.evaluations)
    assert results.picks["oracle"].scores["psnr"] == max(each.values["psnr"] for each in results.evaluations)


@pytest.mark.parametrize(("name", "factor"), [("periodic", 1e6), ("real", 1e-6), ("mri", 1e-6)])
def test_neither_the_truth_nor_the_units_change_the_choice(cases, tuned, name, factor):
    problem = cases[name][0]
    scaled = run(replace(problem, measured=factor * problem.measured))
    np.testing.assert_allclose(scaled.image / factor, tuned[name].image, atol=2e-3)
    assert scaled.summary.sigma == pytest.approx(factor * tuned[name].summary.sigma, rel=1e-3)
    assert chosen(scaled).lam == pytest.approx(factor**2 * chosen(tuned[name]).lam, rel=1e-3)


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("factor", [0.3, 60])
def test_the_search_leaves_a_start_that_is_far_off(cases, tuned, monkeypatch, factor, wide):
    monkeypatch.setattr(adaptive, "WIDE_FROM", {"cpu": 1 if wide else math.inf})
    monkeypatch.setattr(
        blur_tuning, "ALL_DATA", replace(blur_tuning.ALL_DATA, weight=factor * blur_tuning.ALL_DATA.weight)
    )
    problem, truth = cases["periodic"]
    results, good = run(problem, truth=truth), psnr(tuned["periodic"].image, truth)
    start = results.evaluations[0].parameters.schedule
    assert max(each.values["psnr"] for each in results.evaluations if each.parameters.schedule == start) < good - 1
    assert psnr(results.image, truth) > good - 0.4


@pytest.mark.parametrize(("name", "algorithm"), [("periodic", "admm"), ("mri", "hqs")])
def test_the_other_algorithm_is_tuned_too(cases, tuned, name, algorithm):
    problem, truth = cases[name]
    results = run(problem, Settings(algorithm=algorithm))
    assert chosen(results).algorithm == algorithm
    assert psnr(results.image, truth) > psnr(tuned[name].image, truth) - 1.5


def test_jpeg_is_restored_where_gcv_ruins_it(photo):
    problem, truth = blurred(photo(140), build_kernel("gaussian:1.6"), "real", 0.01)
    pixels = (255 * problem.measured.clip(0, 1)).round().astype(np.uint8)
    problem = replace(problem, measured=iio.imread(iio.imwrite("<bytes>", pixels, extension=".jpg", quality=80)) / 255)
    results = run(problem)
    assert results.summary.criterion == "guarded" and "correlated" in results.summary.reason
    assert psnr(results.image, truth) > psnr(problem.measured, truth) + 1
    grid = Grid(Span(1e-5, 1e-3, 2), Span(1.5, 1.5, 1), Span(1e-7, 1e-5, 2), 5)
    assert psnr(run(problem, replace(SMALL_GRID, grid=grid)).image, truth) < psnr(problem.measured, truth)


@pytest.mark.parametrize("level", [0, 0.5])
@pytest.mark.parametrize("kind", ["real", "periodic", "mri"])
def test_black_and_constant_images_come_back_as_they_are(kind, level):
    image = np.full((16, 17), level, np.float32)
    if kind == "mri":
        problem = sampled(image, build_mask("radial:0.5", image.shape), 0)[0]
    else:
        problem = BlurProblem(image, build_kernel("box:3"), kind)
    np.testing.assert_allclose(run(problem).image, image, atol=0.02)


def test_noise_free_input_is_safe(photo):
    problem, truth = blurred(photo(32), build_kernel("gaussian:0.8"), "periodic", 0)
    assert psnr(run(problem, Settings(sigma=0)).image, truth) > 40


def test_colour_comes_out_in_colour():
    problem, truth = blurred(
        data.astronaut()[::8, ::8][:33, :47] / np.float32(255), build_kernel("box:3"), "periodic", 0.01
    )
    assert psnr(run(problem).image, truth) > psnr(problem.measured, truth) + 4


def test_clipped_highlights_do_not_ring(photo):
    scene = 0.5 * photo(64)
    scene[28:33, 28:33] = 12
    problem, truth = blurred(scene, build_kernel("motion:11,30"), "real", 0.005)
    clipped, truth = BlurProblem(problem.measured.clip(0, 1), problem.kernel), truth.clip(0, 1)
    away = ~ndimage.binary_dilation(clipped.measured == 1, iterations=2)

    def error(each):
        settings = Settings(search="manual", parameters=PnpParameters.falling(6e-6, 0.3, 0.01, 10), criterion="gcv")
        return np.mean((run(each, settings).image - truth)[away] ** 2)

    assert error(clipped) < 0.2 * error(replace(clipped, clips_at=math.inf))


def test_a_grid_is_scored_whole_and_its_edge_is_pointed_out(cases):
    problem, truth = cases["periodic"]
    results = run(problem, SMALL_GRID, truth)
    assert len({each.parameters for each in results.evaluations}) == SMALL_GRID.grid.size == results.passes / 2
    assert results.picks["result"].evaluation.values["gcv"] == np.nanmin([e.values["gcv"] for e in results.evaluations])
    assert "μ₀" in results.summary.notes[0] and "may lie outside" in results.summary.notes[0]
    assert all(plane(results.evaluations, chosen(results), pair).tried.all() for pair in PAIRS)
    assert not list(fill_landscape(problem, SMALL_GRID, results, chosen(results), PAIRS, truth))


def test_a_flat_landscape_is_pointed_out(cases):
    grid = Grid(Span(0.01, 0.0101, 3), Span(1.5, 1.5, 1), Span(1e-4, 1e-4, 1), 3)
    assert "flat" in run(cases["periodic"][0], replace(SMALL_GRID, grid=grid)).summary.notes[-1]


def test_diverged_runs_are_gaps_and_never_picks(cases):
    grid = Grid(Span(1e-3, 1e-3, 1), Span(1.5, 1.5, 1), Span(1e-4, 1e60, 2), 3)
    results = run(cases["periodic"][0], replace(SMALL_GRID, grid=grid))
    assert sum(math.isnan(each.values["gcv"]) for each in results.evaluations) == 3
    assert chosen(results).lam == 1e-4
    with pytest.raises(InputError, match="diverged"):
        run(cases["periodic"][0], replace(SMALL_GRID, grid=replace(grid, lam=Span(1e60, 1e60, 1))))


def test_a_diverged_try_by_hand_spoils_nothing_else(cases, tuned):
    problem, results = cases["periodic"][0], tuned["periodic"].copy()
    with pytest.raises(InputError, match="diverged"):
        results.run(restore(problem, Settings(), PnpParameters(3, 1e-3, 1.5, 1e60), None, results.summary, "manual"))
    results.run(complete_picks(problem, Settings(), results.copy()))
    assert all(np.isfinite(pick.image).all() for pick in results.picks.values())


def test_running_out_of_memory_shrinks_the_batch_and_goes_on(cases, monkeypatch):
    problem, call, sizes = cases["periodic"][0], Denoiser.__call__, []
    expected = run(problem, SMALL_GRID)

    def cramped(self, z, tau):
        sizes.append(len(tau))
        if len(tau) > most and len(sizes) > 1:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return call(self, z, tau)

    monkeypatch.setattr(Denoiser, "__call__", cramped)
    most = 2
    results = run(problem, SMALL_GRID)
    assert max(sizes) == 6 and len(results.evaluations) == len(expected.evaluations)
    np.testing.assert_allclose(results.image, expected.image, atol=1e-4)
    most = 0
    with pytest.raises(InputError, match="out of memory"):
        run(problem, SMALL_GRID)


@pytest.mark.parametrize("name", ["periodic", "real"])
def test_an_interrupted_search_resumes_to_the_same_result(cases, tuned, name):
    problem, truth = cases[name]
    partial = Results().run(islice(tune(problem, Settings(), truth), 25))
    assert not partial.finished and partial.image.shape == truth.shape
    resumed = run(problem, truth=truth, resume=partial)
    assert [each.parameters for each in resumed.evaluations] == [each.parameters for each in tuned[name].evaluations]
    np.testing.assert_array_equal(resumed.image, tuned[name].image)
    assert resumed.passes < tuned[name].passes + 50


def test_held_out_error_alone_gives_the_same_pick_without_a_tangent(cases, tuned):
    thrifty, full = Results().run(tune(cases["mri"][0], Settings(), every_criterion=False)), tuned["mri"]
    assert chosen(thrifty) == chosen(full)
    assert {name for each in thrifty.evaluations for name in each.values} == {"heldout"}
    assert thrifty.passes < 0.65 * full.passes


def test_a_pick_is_reproduced_by_hand_with_its_iterations(cases, tuned):
    (problem, truth), results = cases["mri"], tuned["mri"]
    updates = list(restore(problem, Settings(), chosen(results), truth, results.summary, "manual", frames=True))
    restored, frames = Results().run(updates), [each.frame for each in updates if each.frame]
    manual = Results().run(evaluate(problem, Settings(), restored.picks, truth, results.summary)).picks["manual"]
    assert manual.evaluation.values == pytest.approx(results.picks["result"].evaluation.values, rel=1e-4)
    np.testing.assert_allclose(manual.image, results.image, atol=1e-5)
    np.testing.assert_array_equal(frames[-1].x, manual.image)
    assert [frame.iteration for frame in frames] == list(range(1, chosen(results).iterations + 1))


@pytest.mark.parametrize(("name", "images"), [("periodic", 1), ("real", 1), ("mri", 2)])
def test_fixed_parameters_cost_one_pass_an_iteration_for_each_real_image(cases, monkeypatch, name, images):
    problem, parameters, seen, forward = cases[name][0], PnpParameters(4, 0.01, 1.5, 1e-4), [], Network.forward
    monkeypatch.setattr(Network, "forward", lambda self, x, *more: seen.append(len(x)) or forward(self, x, *more))
    results = run(problem, Settings().fixing(parameters))
    assert sum(seen) == results.passes == 4 * images
    np.testing.assert_array_equal(Results().run(restore(problem, Settings(), parameters)).image, results.image)
    results.run(complete_picks(problem, Settings().fixing(parameters), results))
    assert results.picks["result"].evaluation.values["gcv"] > 0


@pytest.mark.parametrize("parameters", [None, PnpParameters(2, 0.01, 1.5, 1e-4)])
def test_a_manual_run_takes_the_algorithm_that_is_asked_for(cases, parameters):
    settings = Settings(search="manual", algorithm="admm", parameters=parameters)
    assert chosen(run(cases["periodic"][0], settings)).algorithm == "admm"


@pytest.mark.parametrize(
    "make",
    [
        lambda: Settings(search="gird"),
        lambda: Settings(method="wiener"),
        lambda: Settings(device="gpu"),
        lambda: PnpParameters(2, 0.01, 1.5, 1e-4, "fista"),
        lambda: BlurProblem(np.ones((9, 9)), np.ones((1, 1)), borders="wrap"),
        lambda: Recipe(borders="wrap"),
    ],
)
def test_a_misspelt_setting_is_refused(make):
    with pytest.raises(InputError, match="must be one of"):
        make()


def test_dpirs_schedule_is_the_manual_default(cases):
    parameters = chosen(run(cases["periodic"][0], Settings(search="manual", sigma=0.02)))
    assert (parameters.lam, parameters.tau(1), parameters.tau(8)) == pytest.approx((0.23 * 0.02**2, 49 / 255, 0.02))


def test_planes_fill_in_coarse_to_fine_and_take_a_late_truth(photo):
    problem, truth = blurred(photo(16), build_kernel("box:3"), "periodic", 0.02)
    results, pair, sides = run(problem), ("mu0", "lam"), set()
    centre, path = chosen(results), search_path(results.evaluations, "wgcv")
    for update in fill_landscape(problem, Settings(), results.copy(), centre, [pair], truth):
        results.absorb(update)
        found = plane(results.evaluations, centre, pair)
        if np.isfinite(found.values("ssim")).all():
            sides.add(found.tried.shape)
    assert {(3, 3), (5, 5), (7, 7)} <= sides
    assert found.at(3, 3) == centre == chosen(results) and search_path(results.evaluations, "wgcv") == path
    assert found.best("ssim").values["ssim"] == found.values("ssim").max()
    results.run(complete_picks(problem, Settings(), results.copy(), truth))
    assert all(pick.scores == score(pick.image, truth) for pick in results.picks.values())


def test_previews_from_partial_data_are_completed(cases, tuned):
    (problem, truth), results = cases["real"], tuned["real"].copy()
    assert not results.picks["oracle"].final
    results.run(complete_picks(problem, Settings(), results.copy(), truth))
    assert all(pick.final and pick.scores == score(pick.image, truth) for pick in results.picks.values())


@pytest.mark.parametrize("borders", ["real", "periodic"])
def test_a_large_image_is_tuned_on_a_region_and_restored_without_seams(photo, monkeypatch, borders):
    problem, truth = blurred(photo(120, 300), build_kernel("motion:5,20"), borders, 0.01)
    settings = Settings(search="manual", parameters=PnpParameters.falling(2e-5, 0.2, 0.02, 4), criterion="gcv")
    whole = run(problem, settings).image
    monkeypatch.setattr(regions, "TILE_SIDE", 64)
    results = run(problem, replace(settings, region=Region(100, 500, 40, 40)), truth)
    assert results.summary.region == Region(problem.shape[0] - 40, problem.shape[1] - 40, 40, 40)
    assert results.picks["result"].region is None
    assert psnr(results.image, truth) > psnr(whole, truth) - 0.1
    assert np.abs(results.image - whole)[8:-8, 8:-8].mean(0).max() < 0.006


def test_a_very_large_image_is_restored_in_fewer_iterations_and_nearly_as_well(photo, monkeypatch):
    problem, truth = blurred(photo(70, 110), build_kernel("motion:7,30"), "real", 0.01)
    settings = Settings(region=Region(8, 25, 56, 56))
    usual = run(problem, settings)
    monkeypatch.setattr(method, "SHORTENED_FROM", 0)
    short = run(problem, settings)
    assert chosen(short).iterations <= 7 < chosen(usual).iterations
    assert psnr(short.image, truth) > psnr(usual.image, truth) - 0.3


def test_a_drawing_keeps_the_iterations_that_it_needs_however_large(monkeypatch):
    sample = make(shapes, "shake:11,2", 0.002, seed=1, shape=(56, 70))
    monkeypatch.setattr(method, "SHORTENED_FROM", 0)
    steps = tune(BlurProblem(sample.values, sample.kernel), Settings(region=Region(0, 0, 56, 56)))
    first = next(update for update in steps if update.evaluations).evaluations[0].parameters
    assert first.alpha < 2.2


def test_the_search_ends_after_few_runs_if_its_start_was_right(cases, tuned, monkeypatch):
    problem, truth = cases["periodic"]
    monkeypatch.setattr(adaptive, "CHEAP_PIXELS", 0)
    brief = run(problem)
    assert len({each.parameters.schedule for each in brief.evaluations}) <= 5
    assert brief.passes < 0.7 * tuned["periodic"].passes
    assert psnr(brief.image, truth) > psnr(tuned["periodic"].image, truth) - 0.2


@pytest.mark.parametrize(("has_hardware", "is_forbidden"), [(True, False), (True, True), (False, False)])
def test_bfloat16_is_used_and_named_only_on_its_hardware(cases, tuned, monkeypatch, has_hardware, is_forbidden):
    monkeypatch.setattr(devices.platform, "machine", lambda: "x86_64")
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    monkeypatch.setattr(torch.ops.mkldnn, "_is_mkldnn_bf16_supported", lambda: True, raising=False)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: has_hardware)
    monkeypatch.setenv(devices.KEEP_FLOAT32, "1" * is_forbidden)
    (problem, _), earlier, settings = cases["periodic"], tuned["periodic"], Settings(device="cpu")
    fresh = Results().run(restore(problem, settings, chosen(earlier)))
    rounds = has_hardware and not is_forbidden
    assert fresh.summary.device == ("CPU, bfloat16" if rounds else "CPU")
    assert psnr(fresh.image, earlier.image) > 55 and (psnr(fresh.image, earlier.image) < 90) == rounds
    replayed = Results().run(restore(problem, settings, chosen(earlier), summary=earlier.summary))
    assert psnr(replayed.image, earlier.image) > 90


@pytest.mark.parametrize("borders", ["real", "periodic"])
def test_tiles_arrive_nearest_to_a_moving_focus_first_and_blend_to_the_same_image(monkeypatch, borders):
    monkeypatch.setattr(regions, "TILE_SIDE", 100)
    measured = np.random.default_rng(0).random((200, 300, 3), np.float32)
    model = model_of(BlurProblem(measured, np.ones((1, 1)), borders))

    def brightened(part):
        yield from ()
        return part.problem.measured + part.problem.measured.mean()  # so that neighbours disagree where they overlap

    glances, updates = chain([(190, 290)], repeat((10, 160))), []
    image = finish(relayed(regions.in_tiles(model, brightened, lambda: next(glances)), updates.append))
    tiles = [update.tile for update in updates]
    assert [tile.region[:2] for tile in tiles] == [(100, 200), (0, 100), (0, 200), (0, 0), (100, 100), (100, 0)]
    assert all(np.ptp(tile.image - measured[tile.region.slices]) < 1e-6 for tile in tiles)
    np.testing.assert_allclose(image, finish(regions.in_tiles(model, brightened)), atol=1e-6)


def test_the_region_goes_where_the_detail_is(photo):
    image = np.full((700, 900), 0.5, np.float32)
    image[400:656, 100:356] = photo(256)
    region = regions.choose_region(model_of(BlurProblem(image, build_kernel("box:3"))))
    assert abs(region.top - 400) <= 48 and abs(region.left - 100) <= 48 and region[2:] == (256, 256)
    assert regions.choose_region(model_of(BlurProblem(image[:300, :300], build_kernel("box:3")))) is None


def test_a_model_and_its_last_parts_are_shared_while_it_is_held_and_then_freed():
    problem = BlurProblem(np.zeros((64, 64)), np.ones((1, 1)))
    model, region = model_of(problem), Region(0, 0, 32, 32)
    assert model_of(problem).cropped(region) is model.cropped(region)
    whole, part = weakref.ref(model), weakref.ref(model.cropped(region))
    for down in range(1, 9):
        model.cropped(region.moved(down, 0))
    assert part() is None
    del model
    assert whole() is None


def test_several_coils_beat_zero_filling(photo):
    image, mask = photo(32), build_mask("equispaced:0.4", (32, 32))
    maps = np.stack([np.exp(1j * k * np.linspace(0, 2, 32)) * np.ones((32, 1)) for k in range(4)]) / 2
    measured = np.concatenate([sampled(each * image, mask, 0.005, seed)[0].measured for seed, each in enumerate(maps)])
    problem = MriProblem(measured, mask, maps)
    assert psnr(run(problem).image, image) > psnr(model_of(problem).first_image(), image) + 6
