"""Radial and spiral scans through the command and the window."""

import json
import shlex

import numpy as np
import pytest

from engine.reading.images import read_image
from explorer.cli import main
from explorer.command.as_text import as_command
from tests.noncartesian import bart_files, scan, write_bart

FIXED = ["--iterations", "2", "--mu0", "0.1", "--alpha", "1.5", "--lambda", "1e-3"]


@pytest.fixture
def image():
    return read_image("sample:brain").array[::8, ::8]


@pytest.fixture
def files(image, tmp_path):
    (tmp_path / "scans").mkdir()
    return bart_files(tmp_path / "scans", *scan(image, "golden:21", 1, 0.01), 32)


def test_the_command_restores_reports_and_replays_a_scan(files, tmp_path):
    out, report, page, saved = (str(tmp_path / name) for name in ("x.npy", "x.json", "x.html", "x.pnpx"))
    words = ["tune", files[0], "--mri", "--trajectory", files[1], "--size", "33,31", "--spokes", "13", *FIXED]
    assert main([*words, "--out", out, "--report", report, "--html", page, "--save", saved]) == 0
    assert main(["replay", saved, "--out", str(tmp_path / "again.npy")]) == 0
    assert np.load(out).shape == (33, 31) and np.array_equal(np.load(out), np.load(tmp_path / "again.npy"))
    assert "13 of 21 readouts are kept" in json.loads((tmp_path / "x.json").read_text())["input_notes"]
    assert "--size 33,31 --spokes 13" in (tmp_path / "x.html").read_text()


def test_every_slice_comes_out_as_it_does_alone(files, image, tmp_path):
    samples = scan(image, "golden:21", 1, 0.01)[0].T[None]
    stack = write_bart(tmp_path / "stack", np.stack([samples, samples, 0 * samples], -1)[..., *[None] * 9, :])
    for source, out in ((files[0], "one.npy"), (stack, "all.npy")):
        assert main(["tune", source, "--mri", "--trajectory", files[1], *FIXED, "--out", str(tmp_path / out)]) == 0
    one, every = np.load(tmp_path / "one.npy"), np.load(tmp_path / "all.npy")
    assert np.allclose(every, np.stack([one, one, 0 * one], -1), atol=1e-5)


def test_a_folder_shares_a_trajectory_or_has_one_in_each_file(files, image, tmp_path, capsys):
    assert (
        main(["folder", f"{tmp_path}/scans", "--mri", "--trajectory", files[1], *FIXED, "--out", f"{tmp_path}/a"]) == 0
    )
    (tmp_path / "own").mkdir()
    for spec in ("golden:13", "spiral:4,2"):
        samples, trajectory = scan(image, spec)
        np.savez(tmp_path / "own" / f"{spec[:6]}.npz", kdata=samples, traj=32 * trajectory)
    assert main(["folder", f"{tmp_path}/own", "--mri", *FIXED, "--out", f"{tmp_path}/b"]) == 0
    assert np.load(tmp_path / "b" / "spiral-restored.npy").shape == (32, 32)
    assert (tmp_path / "a" / "scan-restored.cfl").exists() and "1 restored, 0 skipped" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--mri"], "needs its trajectory: add --trajectory FILE"),
        (["--mri", "--trajectory", "t.cfl", "--mask", "radial"], "--trajectory: not allowed with argument --mask"),
        (["--mri", "--trajectory", "absent.cfl"], "absent.cfl: no such file"),
        (["--kernel", "disk", "--trajectory", "t.cfl"], "need --mri"),
    ],
)
def test_the_command_says_what_is_missing(files, tmp_path, capsys, words, message):
    assert main(["tune", files[0], *words, "--out", str(tmp_path / "x.npy")]) == 2
    error = capsys.readouterr().err
    assert message in error and error.count("\n") == 1


def test_the_window_builds_and_draws_trajectories(launch, image, tmp_path):
    np.save(tmp_path / "sharp.npy", image)
    user = launch(tmp_path / "sharp.npy")
    panel = user.window.operator
    user.click(panel.kind.buttons["noncartesian"])
    user.loaded()
    user.type(panel.arguments["spokes"], "9")
    user.loaded()
    spokes = panel.pattern.grab().toImage()
    assert panel.pattern.miniature.caption == "9 × 64" and not panel.spokes.isVisible()
    user.select(panel.builder, "Spiral")
    user.loaded()
    user.type(panel.arguments["arms"], "3")
    user.settle()
    assert (
        user.state.scene.problem.trajectory.shape[0] == 3
        and panel.pattern.grab().toImage() != spokes
        and not user.error
    )
    assert "--mri --trajectory spiral:3,3 --simulate" in as_command(user.state.recipe, user.state.settings)


def test_the_window_opens_a_scan_with_its_trajectory_drops_spokes_and_tunes(user, files, tmp_path):
    panel = user.window.operator
    user.drop(files[0])
    user.loaded()
    assert "needs its trajectory" in user.error
    user.drop(*files[::-1])
    user.loaded()
    assert user.state.recipe.trajectory == files[1] and panel.spokes.number.value() == 21
    assert panel.builder.findText("Spiral") < 0
    user.type(panel.spokes.number, "8")
    user.type(panel.sides[1], "30")
    user.loaded()
    assert user.state.scene.problem.shape == (32, 30) and panel.pattern.miniature.caption == "8 × 64"

    user.state.configure(search="grid")
    result = user.tune().image
    words = shlex.split(as_command(user.state.recipe, user.state.settings))[1:-1]
    assert main([*words, str(tmp_path / "x.npy")]) == 0 and np.allclose(np.load(tmp_path / "x.npy"), result, atol=1e-4)
