import dataclasses
import io
import json
import pickle
import subprocess
import sys
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import InputError
from engine.files.migrations import VERSION
from engine.files.workspace import MANIFEST, Pin, Workspace, is_workspace, load_workspace, save_workspace
from engine.methods.pnp.parameters import PnpParameters
from engine.methods.tikhonov.parameters import TikhonovParameters
from engine.problem import BlurProblem, MriProblem, Region
from engine.records import Evaluation, Pick, Results, Summary
from engine.scene import Recipe, Scene, load_scene
from engine.settings import Grid, Settings, Span
from engine.tuning import restore


def assert_same(a, b):
    """Equal all the way down, in type as well as in value."""
    assert type(a) is type(b)
    if isinstance(a, np.ndarray):
        np.testing.assert_array_equal(a, b, strict=True)
    elif dataclasses.is_dataclass(a):
        for field in dataclasses.fields(a):
            assert_same(getattr(a, field.name), getattr(b, field.name))
    elif isinstance(a, Mapping):
        assert_same(list(a.items()), list(b.items()))
    elif isinstance(a, list | tuple):
        for pair in zip(a, b, strict=True):
            assert_same(*pair)
    else:
        assert a == b or (a != a and b != b)


positive = st.floats(1e-300, 1e300)
regions = st.none() | st.builds(Region, *[st.integers(0, 9999)] * 4)
parameters = st.builds(
    PnpParameters, st.integers(1, 500), positive, positive, positive, st.sampled_from(["hqs", "admm"]), st.booleans()
) | st.builds(TikhonovParameters, st.tuples(positive, positive), st.tuples(st.text(), st.text()))
numbers = st.dictionaries(st.sampled_from(["gcv", "sure", "ssim"]), st.floats())
evaluations = st.builds(Evaluation, parameters, numbers, st.sampled_from(["search", "landscape", "manual"]))


@st.composite
def workspaces(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.tuples(st.integers(8, 13), st.integers(8, 13)))
    if draw(st.booleans()):
        image = random.random(shape + draw(st.sampled_from([(), (3,)])), np.float32)
        problem = BlurProblem(np.asfortranarray(image), random.random((3, 4)), "reflexive")
    else:
        kspace = (random.random((2, *shape)) * np.exp(1j)).astype(np.complex64)
        image, problem = kspace[0], MriProblem(kspace, random.random(shape) < 0.9, kspace[::-1])
    recipe = Recipe(draw(st.text()), choices=draw(st.dictionaries(st.text(), st.text(), max_size=2)))
    scene = Scene(recipe, problem, draw(st.sampled_from([None, abs(image)])), draw(positive), (draw(st.text()),))
    picks = st.builds(Pick, evaluations, st.sampled_from([None, image]), numbers, regions, st.booleans())
    named_picks = st.dictionaries(st.text(), picks, max_size=3)
    summaries = st.none() | st.builds(Summary, st.text(), st.text(), positive, st.booleans(), st.text(), region=regions)
    results = st.builds(
        Results, st.lists(evaluations, max_size=5), named_picks, summaries, st.integers(0), st.booleans()
    )
    all_settings = st.builds(
        Settings,
        sigma=st.none() | positive,
        seed=st.integers(0, 2**32 - 1),
        grid=st.just(Grid(alpha=Span(1.0, 1.5, 3))),
        parameters=st.none() | parameters,
        region=regions,
    )
    methods = st.sampled_from(["pnp", "tikhonov"])
    runs = draw(st.dictionaries(methods, results))
    pins = draw(st.dictionaries(st.text(), st.builds(Pin, picks, st.just(scene), all_settings, summaries), max_size=2))
    return Workspace(scene, draw(all_settings), runs, pins, draw(st.dictionaries(methods, all_settings)))


@settings(max_examples=25, derandomize=True, deadline=None)
@given(workspaces())
def test_a_workspace_comes_back_exactly(tmp_path_factory, workspace):
    path = tmp_path_factory.getbasetemp() / "round-trip.pnpx"
    save_workspace(path, workspace)
    assert_same(load_workspace(path), workspace)


@pytest.fixture
def saved(tmp_path):
    np.save(tmp_path / "blurred.npy", np.random.default_rng(0).random((16, 20)))
    scene = load_scene(Recipe(str(tmp_path / "blurred.npy"), kernel="box:3"))
    pick = Pick(Evaluation(PnpParameters(3, 0.1, 1.5, 1e-3), {"gcv": np.float32(0.25)}), scene.problem.measured / 2)
    path = tmp_path / "work.pnpx"
    save_workspace(
        path,
        Workspace(scene, results={"pnp": Results(picks={"result": pick})}, pins={"mine": Pin(pick, scene, Settings())}),
    )
    return path


def rewrite(path, change_manifest=lambda manifest: None, members=()):
    with zipfile.ZipFile(path) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(contents[MANIFEST])
    change_manifest(manifest)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (contents | {MANIFEST: json.dumps(manifest)} | dict(members)).items():
            archive.writestr(name, content)


def test_it_can_be_worked_on_without_the_source_file(saved):
    saved.with_name("blurred.npy").unlink()
    scene = load_workspace(saved).scene
    rebuilt = load_scene(dataclasses.replace(scene.recipe, kernel="box:5"), scene)
    assert rebuilt.problem.kernel.shape == (5, 5)
    np.testing.assert_array_equal(rebuilt.problem.measured, scene.problem.measured)


def test_an_image_that_a_pick_and_a_pin_share_is_stored_once(saved):
    workspace = load_workspace(saved)
    assert workspace.pins["mine"].pick.image is workspace.results["pnp"].image
    assert workspace.pins["mine"].scene.problem.measured is workspace.scene.problem.measured


def test_fields_may_come_and_go_between_releases(saved):
    def change(manifest):
        del manifest["settings"]["regularisers"], manifest["tuned_with"]
        manifest["settings"]["not_known_yet"] = 1

    rewrite(saved, change)
    assert load_workspace(saved).settings == Settings()


def test_a_newer_workspace_says_so(saved):
    rewrite(saved, lambda manifest: manifest.update(version=VERSION + 1, scene="anything"))
    with pytest.raises(InputError, match=r"work\.pnpx: .*newer PnP Explorer"):
        load_workspace(saved)


def test_damage_is_reported_or_harmless(saved):
    whole, expected = saved.read_bytes(), load_workspace(saved)
    refused = 0
    for place in np.random.default_rng(0).integers(len(whole), size=40):
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]):
            saved.write_bytes(damaged)
            try:
                assert_same(load_workspace(saved), expected)
            except InputError as error:
                assert str(error).startswith(f"{saved}: ") and "damaged" in str(error) and "\n" not in str(error)
                refused += 1
    assert refused > 70


def test_a_pickle_inside_is_never_run(saved):
    class Trap:
        def __reduce__(self):
            return Path.touch, (saved.with_name("ran"),)

    np.save(trap := io.BytesIO(), np.array([Trap()]), allow_pickle=True)
    rewrite(saved, members={"arrays/0.npy": trap.getvalue()})
    with pytest.raises(InputError, match="damaged"):
        load_workspace(saved)
    assert not saved.with_name("ran").exists()
    pickle.loads(pickle.dumps(Trap()))
    assert saved.with_name("ran").exists()


def test_it_is_known_by_its_content_under_any_name(saved, tmp_path):
    np.savez(tmp_path / "arrays.npz", x=np.ones(3))
    assert is_workspace(saved.rename(tmp_path / "run.zip"))
    assert not any(is_workspace(tmp_path / name) for name in ("arrays.npz", "blurred.npy", "absent.png"))


def test_a_version_1_file_still_opens():
    workspace = load_workspace(Path(__file__).with_name("version-1.pnpx"))
    _, settings, results = workspace.latest()
    assert (settings.seed, settings.search, workspace.scene.recipe.kernel) == (7, "grid", "motion:5,30")
    assert settings.metric == workspace.settings.metric == "ssim"
    assert len(results.evaluations) == 6 and results.finished and workspace.results["tikhonov"].finished
    assert workspace.pins["Classical"].pick.evaluation.parameters.regularisers == ("gradient",)


@pytest.mark.parametrize(("name", "pins"), [("version-1.pnpx", 1), ("version-1-mri.pnpx", 2)])
def test_every_run_and_pin_of_a_version_1_file_replays_and_saves_again(tmp_path, name, pins):
    workspace = load_workspace(Path(__file__).with_name(name))
    runs = [*map(workspace.run, ("pnp", "tikhonov")), *(pin.run for pin in workspace.pins.values())]
    assert len(runs) == 2 + pins
    for scene, made_with, results in runs:
        parameters = results.picks["result"].evaluation.parameters
        assert made_with.method == parameters.method
        again = Results().run(restore(scene.problem, made_with, parameters, summary=results.summary))
        np.testing.assert_allclose(again.image, results.image, atol=1e-3)
    save_workspace(tmp_path / name, workspace)
    assert_same(load_workspace(tmp_path / name), workspace)


STALLING_SAVE = """
import sys, time
import numpy as np
from engine.files.workspace import load_workspace, save_workspace

def stall(file, array, **options):
    file.write(bytes(100_000))
    print("half way", flush=True)
    time.sleep(60)

workspace = load_workspace(sys.argv[1])
workspace.pins.clear()
np.lib.format.write_array = stall
save_workspace(sys.argv[1], workspace)
"""


def test_a_kill_during_saving_leaves_the_old_file_whole(saved, pytestconfig):
    before = saved.read_bytes()
    command = [sys.executable, "-c", STALLING_SAVE, saved]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=pytestconfig.rootpath) as saving:
        assert saving.stdout.readline() == "half way\n"
        saving.kill()
    assert saved.read_bytes() == before
    assert list(load_workspace(saved).pins) == ["mine"]
