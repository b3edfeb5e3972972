"""A forward model that the program has never heard of needs its own module and nothing else."""

import json
from importlib import import_module, reload

import numpy as np
import pytest

from engine.errors import InputError
from engine.files.reports import save_evaluations, save_html, save_report
from engine.files.workspace import Workspace, load_workspace, save_workspace
from engine.files.writing import save_result
from engine.judging.scores import score
from engine.models.protocol import MODELS
from engine.records import Results
from engine.scene import Recipe, load_scene
from engine.settings import Settings
from engine.tuning import complete_picks, restore, tune


@pytest.fixture
def scene(tmp_path, photo):
    reload(import_module("tests.engine.superresolution"))
    sharp = photo(64, 56)
    noise = 0.03 * np.random.default_rng(0).standard_normal((32, 28))
    np.save(tmp_path / "small.npy", sharp.reshape(32, 2, 28, 2).mean((1, 3)) + noise)
    np.save(tmp_path / "sharp.npy", sharp)
    yield load_scene(Recipe(str(tmp_path / "small.npy"), kind="halved", truth=str(tmp_path / "sharp.npy")))
    MODELS.pop("halved", None)


@pytest.mark.parametrize(("method", "gain"), [("pnp", 2), ("tikhonov", 1)])
def test_it_is_tuned_saved_reopened_and_reported(scene, tmp_path, method, gain):
    settings = Settings(method=method)
    results = Results().run(tune(scene.problem, settings, scene.truth))
    results.run(complete_picks(scene.problem, settings, results, scene.truth))
    enlarged = np.kron(scene.problem.measured, np.ones((2, 2)))
    assert results.picks["result"].scores["psnr"] > score(enlarged, scene.truth)["psnr"] + gain

    save_workspace(tmp_path / "run.pnpx", Workspace(scene, settings, {method: results}))
    workspace = load_workspace(tmp_path / "run.pnpx")
    assert workspace.scene.problem.equals(scene.problem)
    parameters = workspace.latest().results.picks["result"].evaluation.parameters
    again = Results().run(restore(workspace.scene.problem, settings, parameters))
    np.testing.assert_allclose(again.image, results.image, atol=1e-5)

    save_result(tmp_path / "large.npy", results.image, workspace.scene)
    save_report(tmp_path / "report.json", workspace)
    save_evaluations(tmp_path / "report.csv", workspace)
    save_html(tmp_path / "report.html", workspace)
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["input"]["kind"] == "halved" and report["psnr"] == results.picks["result"].scores["psnr"]
    assert np.load(tmp_path / "large.npy").shape == (64, 56)
    assert "First image" in (tmp_path / "report.html").read_text("utf-8")


def test_a_program_without_the_model_says_so(scene, tmp_path):
    save_workspace(tmp_path / "run.pnpx", Workspace(scene))
    del MODELS["halved"]
    with pytest.raises(InputError, match="no forward model named 'halved'"):
        load_workspace(tmp_path / "run.pnpx")
