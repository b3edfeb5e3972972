"""The default result of several coils: as quiet as SENSE, and with the signal that the maps cannot explain."""

import json
import zipfile

import numpy as np
import pytest
import torch

from engine.files.workspace import MANIFEST, Workspace, load_workspace, save_workspace
from engine.models import model_of
from engine.models.cartesian.masks import build_mask
from engine.problem import MriProblem
from tests.engine.files.samples import coil_maps, fft, head, mri_scene, saved

SHAPE = 64, 63
MAPS = coil_maps(8, *SHAPE)
IMAGE = head(*SHAPE)


def result(images, x, deviation, spec="lines:1", maps=MAPS, **fields):
    mask = build_mask(spec, SHAPE)
    noise = np.random.default_rng(0).normal(0, deviation, (*images.shape, 2)) @ [1, 1j]
    problem = MriProblem((fft(images) + noise) * mask, mask, maps, **fields)
    term = model_of(problem).data_term()
    return term.image(term.operator.load(problem.measured), torch.tensor(x, dtype=torch.complex64)[..., None, :, :])


def error(image, truth):
    return float(np.sqrt(np.mean((image.abs().numpy() - truth) ** 2)))


@pytest.mark.parametrize("spec", ["lines:1", "equispaced:0.5"])
def test_noise_alone_is_not_put_back(spec):
    assert error(result(MAPS * IMAGE, IMAGE, 0.05, spec), IMAGE) < 0.003
    assert error(result(MAPS * IMAGE, IMAGE, 0.05, spec, completes_coils=True), IMAGE) > 0.05


@pytest.mark.parametrize("deviation", [0, 0.02])
def test_fold_over_is_kept(deviation):
    folded = 0.5 * MAPS[:, :, ::-1] * (np.arange(SHAPE[1]) < 10)
    images = MAPS * IMAGE + folded
    explained, truth = (MAPS.conj() * images).sum(0), np.linalg.norm(images, axis=0)
    assert error(result(images, explained, deviation), truth) < 1e-3 + deviation / 2
    assert error(result(images, explained, deviation, completes_coils=False), truth) > 0.1


def test_a_diverged_candidate_and_cropped_maps_do_no_harm():
    maps = MAPS * (IMAGE > 0.2)
    sound, diverged = result(maps * IMAGE, np.stack([IMAGE, IMAGE * np.nan]), 0.01, maps=maps)
    assert error(sound, IMAGE) < 0.003 and diverged.isnan().all()


@pytest.mark.parametrize(
    ("choices", "expected"), [({}, None), ({"combine": "rss"}, True), ({"combine": "sense"}, False)]
)
def test_the_combination_is_chosen_and_saved(tmp_path, choices, expected):
    path = tmp_path / "a.pnpx"
    save_workspace(path, Workspace(mri_scene(saved(tmp_path, fft(coil_maps(4) * head())), choices=choices)))
    with zipfile.ZipFile(path) as archive:  # true and false are what the first release wrote
        assert json.loads(archive.read(MANIFEST))["scene"]["problem"]["completes_coils"] is expected
    assert load_workspace(path).scene.problem.completes_coils is expected
