import csv
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from argparse import ArgumentError, ArgumentParser
from dataclasses import dataclass, field, replace
from html.parser import HTMLParser
from pathlib import Path
from typing import Literal

import numpy as np
import pytest
from scipy import ndimage
from skimage import data, metrics

import engine.tuning
from engine.files.workspace import load_workspace
from engine.methods.pnp.parameters import PnpParameters
from engine.methods.tikhonov.parameters import TikhonovParameters
from engine.problem import Region
from engine.reading.sources import DRAWN
from engine.records import Results
from engine.scene import Recipe, load_scene
from engine.settings import Grid, Settings, Span, option
from explorer.cli import main
from explorer.command import fields
from explorer.command.as_text import as_command

GRID = "--grid-mu0 0.003,0.03,2 --grid-alpha 1.6,1.6,1 --grid-lambda 3e-5,3e-4,2 --grid-iterations 5"
TUNE = f"tune blurred.npy --kernel kernel.npy --borders periodic {GRID}"
TINY_GRID = Grid(Span(0.01, 0.01, 1), Span(1.5, 1.5, 1), Span(1e-5, 1e-3, 2), 2)


def run(line):
    return main(shlex.split(line))


def python(script, *arguments, **variables):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])} | variables
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", script, *arguments], env=environment, **pipes)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """A blurred image and undersampled k-space, both made without the engine, in the current folder."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    sharp = data.camera()[60:252:6, 150:390:6] / 255
    kernel = np.array([[1, 3, 0], [1, 2, 2], [0, 1, 4]]) / 14
    np.save("sharp.npy", sharp)
    np.save("kernel.npy", kernel)
    np.save("blurred.npy", ndimage.convolve(sharp, kernel, mode="wrap") + 0.02 * random.standard_normal(sharp.shape))
    mask = random.random(sharp.shape) < 0.5
    mask[12:21, 16:25] = True
    np.save("kspace.npy", mask * np.fft.fftshift(np.fft.fft2(np.fft.ifftshift(sharp), norm="ortho")))


def test_tune_restores_and_reports(capsys):
    assert run(f"{TUNE} --criterion gcv --truth sharp.npy --out x.npy --report r.json --csv e.csv") == 0
    sharp, report = np.load("sharp.npy"), json.loads(Path("r.json").read_text())
    psnr = metrics.peak_signal_noise_ratio(sharp, np.load("x.npy").clip(0, 1).astype(float), data_range=1)
    assert psnr > metrics.peak_signal_noise_ratio(sharp, np.load("blurred.npy"), data_range=1) + 3
    assert report["psnr"] == pytest.approx(psnr, abs=0.01)
    assert report["criterion"] == "gcv" and 0 < report["ssim"] < 1 and report["sigma"] > 0 and report["seconds"] > 0
    assert report["denoiser_passes"] >= 2 * 20

    rows = list(csv.DictReader(Path("e.csv").read_text("utf-8-sig").splitlines()))
    best = min(rows, key=lambda row: float(row["gcv"]))
    assert len(rows) == 20
    assert all(float(best[name]) == report["parameters"][name] for name in ("iterations", "mu0", "alpha", "lam"))
    printed = capsys.readouterr()
    assert PnpParameters(**report["parameters"]).describe() in printed.out and report["reason"] in printed.out
    assert not printed.err


def test_mri_gives_one_complex_image_in_the_input_s_units():
    np.save("scaled.npy", 1000 * np.load("kspace.npy"))
    assert run("tune scaled.npy --mri --out x.npy --report r.json") == 0
    result, sharp = np.load("x.npy"), np.load("sharp.npy")
    zero_filled = np.fft.fftshift(np.fft.ifft2(np.fft.ifftshift(np.load("kspace.npy")), norm="ortho"))
    assert np.iscomplexobj(result) and np.linalg.norm(result / 1000 - sharp) < np.linalg.norm(zero_filled - sharp)
    assert "psnr" not in json.loads(Path("r.json").read_text())


@pytest.mark.parametrize(
    "line", [TUNE, f"tune kspace.npy --mri {GRID}", f"{TUNE.split(' --grid')[0]} --method tikhonov"]
)
def test_replay_recomputes_the_result_without_the_inputs(line, tmp_path):
    assert run(f"{line} --seed 5 --out x.npy --save run.pnpx") == 0
    expected = np.load("x.npy")
    assert all(pick.image is not None for pick in load_workspace("run.pnpx").latest().results.picks.values())
    for path in tmp_path.glob("*.npy"):
        path.unlink()
    assert run("replay run.pnpx --out again.npy") == 0
    np.testing.assert_allclose(np.load("again.npy"), expected, atol=1e-5)


def test_an_interrupted_search_is_saved_and_resumes_to_the_same_result(monkeypatch):
    line = f"{TUNE} --grid-mu0 0.001,0.1,5 --grid-alpha 1.2,1.8,2 --grid-lambda 1e-5,1e-3,4"
    assert run(f"{line} --out whole.npy --report whole.json") == 0
    real_tune = engine.tuning.tune

    def interrupted(*arguments):
        for update in real_tune(*arguments):
            yield update
            if "result" in update.picks:
                raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(engine.tuning, "tune", interrupted)
        assert run(f"{line} --out x.npy --save run.pnpx") == 130
    partial = load_workspace("run.pnpx").results["pnp"]
    assert 0 < len(partial.evaluations) < 200 and not partial.finished and not Path("x.npy").exists()

    assert run("resume run.pnpx --out x.npy") == 0
    resumed = load_workspace("run.pnpx").results["pnp"]
    assert resumed.finished and len(resumed.evaluations) == 200
    np.testing.assert_allclose(np.load("x.npy"), np.load("whole.npy"), atol=1e-5)


BLUR = Recipe("blurred.npy", kernel="kernel.npy")
SIMULATED = Recipe("sharp.npy", "simulate", kernel="motion:5,-30", borders="periodic", noise=0.0123456789, seed=0)
MANUAL = PnpParameters(3, 0.1 / 3, 1.3, 1e-3 / 7, "admm", turning=True)
STENCILS = ("identity", "stencil:-1,2,-1")


@pytest.mark.parametrize(
    ("recipe", "settings"),
    [
        (SIMULATED, Settings(criterion="sure", search="grid", grid=TINY_GRID, sigma=0.011, seed=7, algorithm="admm")),
        (
            replace(BLUR, turn_kernel=True, truth="sharp.npy"),
            Settings(search="manual", parameters=MANUAL, sigma=0.02, seed=3, metric="ssim"),
        ),
        (BLUR, Settings(search="grid", grid=TINY_GRID, region=Region(2, 4, 28, 32), device="cpu")),
        (
            Recipe("-it's a.npz", kind="mri", mask="lines:0.6", choices={"array": "b"}),
            Settings(search="manual", hold_lines=True),
        ),
        (SIMULATED, Settings("tikhonov", "gcv", regularisers=STENCILS)),
        (SIMULATED, Settings("tikhonov", search="manual", parameters=TikhonovParameters((0.1, 0.2), STENCILS))),
    ],
)
def test_a_copied_command_reproduces_the_result(recipe, settings):
    np.savez("./-it's a.npz", a=np.load("kspace.npy"), b=2 * np.load("kspace.npy"))
    scene = load_scene(recipe)
    expected = Results().run(engine.tuning.tune(scene.problem, settings, scene.truth)).image
    program, *words = shlex.split(as_command(recipe, settings))
    assert program == "pnp-explorer" and main([*words, "--save", "run.pnpx"]) == 0
    np.testing.assert_allclose(np.load("result.npy"), expected, atol=1e-5)
    parsed = load_workspace("run.pnpx")
    assert replace(parsed.scene.recipe, source=recipe.source) == recipe
    assert parsed.settings == (settings.fixing(settings.parameters) if settings.parameters else settings)


@dataclass(frozen=True)
class Grown:
    plain: int = 1
    spokes: int = field(default=8, metadata=option("how many", "N"))
    share: float | None = field(default=None, metadata=option("in %"))
    order: Literal["even", "golden"] = field(default="even", metadata=option("of the spokes"))
    keep_centre: bool = field(default=True, metadata=option("or not"))
    box: Region | None = field(default=None, metadata=option("where"))


def test_a_field_with_a_help_is_an_option_that_is_read_checked_and_spelled():
    parser = ArgumentParser(exit_on_error=False)
    for name in fields.option_fields(Grown):
        fields.add_field(parser.add_argument, Grown, name)
    record = Grown(1, 21, 0.1 / 3, "golden", False, Region(1, 2, 3, 4))
    words = [flag if value is True else f"{flag}={fields.as_word(value)}" for flag, value in fields.spelled(record)]
    assert Grown(**fields.given(parser.parse_args(words), Grown)) == record
    assert fields.spelled(Grown()) == [] and fields.given(parser.parse_args([]), Grown) == {}
    assert "how many (default: 8)" in parser.format_help() and "--plain" not in parser.format_help()
    for bad in ("--order=odd", "--spokes=2.5", "--share=1e99", "--box=1,2"):
        with pytest.raises(ArgumentError):
            parser.parse_args([bad])


PERIODIC = "tune blurred.npy --kernel kernel.npy --borders periodic"
FIXED = "--iterations 4 --mu0 0.01 --alpha 1.5 --lambda 1e-4"


@pytest.mark.parametrize("way", ["--search manual", FIXED, "--parameters-from hqs.pnpx"])
def test_manual_admm_runs_admm(way):
    assert run(f"{PERIODIC} {FIXED} --out x.npy --save hqs.pnpx") == 0
    assert run(f"{PERIODIC} {way} --out hqs.npy") == 0
    assert run(f"{PERIODIC} {way} --algorithm admm --out admm.npy --report r.json") == 0
    assert json.loads(Path("r.json").read_text())["parameters"]["algorithm"] == "admm"
    assert not np.allclose(np.load("admm.npy"), np.load("hqs.npy"), atol=1e-3)


def test_fixed_parameters_cost_k_passes_and_their_reports_still_hold_the_criteria(passes):
    Path("in").mkdir()
    np.save("in/a.npy", np.load("blurred.npy"))
    assert run(f"{PERIODIC} {FIXED} --out x.npy --save run.pnpx") == 0
    assert "gcv" in load_workspace("run.pnpx").latest().results.picks["result"].evaluation.values
    for line in (
        f"{PERIODIC} --no-turn-kernel {FIXED} --out x.npy",
        "replay run.pnpx --out x.npy",
        f"folder in --kernel kernel.npy --no-turn-kernel {FIXED} --out out",
    ):
        passes.clear()
        assert run(line) == 0 and sum(passes) == 4
    assert run(f"{PERIODIC} {FIXED} --out x.npy --report r.json --csv e.csv") == 0
    report = json.loads(Path("r.json").read_text())
    assert report["denoiser_passes"] == 4 and report["criterion"] is None and report["picks"]["result"]["gcv"] > 0
    (row,) = (row for row in csv.DictReader(Path("e.csv").read_text("utf-8-sig").splitlines()) if row["picked_by"])
    assert float(row["gcv"]) == report["picks"]["result"]["gcv"]


def test_a_saved_tikhonov_run_holds_its_plots():
    assert run(f"{PERIODIC} --method tikhonov --out x.npy --save run.pnpx") == 0
    assert any(each.stage == "landscape" for each in load_workspace("run.pnpx").latest().results.evaluations)


def test_a_copied_command_says_that_a_drawing_must_be_saved():
    command = as_command(replace(BLUR, kernel=DRAWN), Settings())
    assert "--kernel drawn-kernel.npy" in command and command.endswith("# first save the drawing as drawn-kernel.npy")


def test_the_html_report_stands_alone_and_keeps_names_as_text():
    Path("blurred.npy").rename("<script>.npy")
    assert (
        run("tune '<script>.npy' --kernel kernel.npy --search manual --truth sharp.npy --out x.png --html r.html") == 0
    )
    tags, text, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = text.append
    parser.feed(Path("r.html").read_text("utf-8"))
    assert not {"script", "link", "a"} & {tag for tag, _ in tags}
    assert [each["src"][:22] for tag, each in tags if tag == "img"] == 4 * ["data:image/png;base64,"]
    assert "<script>.npy" in text and any(part.startswith("pnp-explorer tune") for part in text)


def test_train_writes_a_denoiser_that_tune_can_use_and_that_goes_with_its_parameters():
    Path("photos").mkdir()
    np.save("photos/camera.npy", data.camera()[::3, ::3])
    assert run("train photos --out mine.safetensors --widths 4 8 --blocks 1 --seconds 0.1") == 0
    line = "tune blurred.npy --kernel kernel.npy --borders periodic --search manual"
    assert (
        run(f"{line} --denoiser mine.safetensors --out mine.npy --save mine.pnpx")
        == run(f"{line} --out bundled.npy")
        == 0
    )
    assert np.isfinite(np.load("mine.npy")).all() and not np.allclose(np.load("mine.npy"), np.load("bundled.npy"))
    for options, expected in (("", "mine.npy"), ("--denoiser compact", "bundled.npy")):
        assert run(f"{line} --parameters-from mine.pnpx {options} --out x.npy") == 0
        np.testing.assert_allclose(np.load("x.npy"), np.load(expected), atol=1e-5)


BAD = {
    "tune absent.png --kernel box:3 --out x.npy": "absent.png: no such file",
    "tune empty.png --kernel box:3 --out x.npy": "empty.png: the file is empty",
    "tune nan.npy --kernel box:3 --out x.npy": "nan.npy: .* not finite",
    "tune blurred.npy --kernel zero.npy --out x.npy": "zero.npy",
    "tune blurred.npy --kernel box:51 --out x.npy": "larger than the image",
    "tune blurred.npy --kernel gauss:2 --out x.npy": "gauss",
    "tune kspace.npy --mri --mask zero.npy --out x.npy": "zero.npy",
    "tune blurred.npy --kernel box:3 --mri --out x.npy": "not allowed with",
    "tune blurred.npy --kernel box:3 --mask radial:0.3 --out x.npy": "need --mri",
    "tune blurred.npy --kernel box:3 --noise 0.1 --out x.npy": "need --simulate",
    "tune blurred.npy --kernel box:3 --iterations 4 --out x.npy": "need --iterations, --mu0",
    "tune blurred.npy --kernel box:3 --method tikhonov --lambda 1 --lambda 2 --out x.npy": "one --lambda for each",
    f"{TUNE} --out x.npy --truth kernel.npy": "kernel.npy: the truth is 3x3",
    f"{TUNE} --out x.npy --denoiser empty.png": "empty.png: damaged",
    f"{TUNE} --out x.npy --search gird": "invalid choice",
    f"{TUNE} --out x.npy --borders wrap": "invalid choice",
    f"{TUNE} --out x.npy --seed -1": "the seed must be",
    f"{TUNE} --out x.npy --regulariser dxx": "needs --method tikhonov",
    "tune kspace.npy --mri --model blur --out x.npy": "not allowed with",
    "tune kspace.npy --mri --save-flaws f.png --out x.npy": "no use for MRI",
    f"{TUNE} --out x.npy --sigma nan": "sigma must be",
    f"{TUNE} --out x.npy --criterion lcurve": "criterion for pnp",
    f"{TUNE} --out x.npy --search paper": "no use for the ranges",
    f"{TUNE} --out x.npy --grid-mu0 1,2": "expected 3 numbers",
    f"{TUNE} --out x.npy --grid-mu0 1,2,999999": "past the limit",
    f"{TUNE} --out x.npy --region 20,0,16,16": "does not lie within",
    f"{TUNE} --out x.npy --method tikhonov": "grids are for PnP",
    f"{TUNE} --out x.npy --truth ''": "after --truth is empty",
    f"{TUNE} --out x.gif": "x.gif: cannot be written",
    f"{TUNE} --out x.npy --report nowhere/r.json": "nowhere/r.json: cannot be written",
    f"{TUNE} --out ./blurred.npy": "would overwrite an input",
    f"{TUNE} --out link.npy": "link.npy: this would overwrite an input",
    f"{TUNE} --out x.npy --truth sharp.npy --save sharp.npy": "would overwrite an input",
    f"{TUNE} --out x.npy --save ./x.npy": "two outputs",
    "replay blurred.npy --out x.npy": "blurred.npy: this is not a workspace",
    "replay absent.pnpx --out x.npy": "absent.pnpx: no such file",
    "tnue": "tnue: no such file or command",
    "tnue blurred.npy": "invalid choice",
}


@pytest.mark.parametrize("line", BAD)
def test_bad_input_gets_one_line_before_any_work_and_changes_nothing(line, capsys, monkeypatch, tmp_path):
    Path("empty.png").touch()
    np.save("nan.npy", np.full((16, 16), np.nan))
    np.save("zero.npy", np.zeros((32, 40)))
    os.link("kernel.npy", "link.npy")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr(engine.tuning, "tune", lambda *_: pytest.fail("the run started"))
    assert run(line) == 2
    printed = capsys.readouterr()
    assert re.fullmatch(f"pnp-explorer: .*{BAD[line]}.*\n", printed.err) and not printed.out
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is always a display")
def test_without_a_display_the_window_says_so(monkeypatch, capsys):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    assert main([]) == 2
    assert "no display" in capsys.readouterr().err


def test_a_display_that_does_not_work_is_a_message_and_not_an_abort():
    process = python("from explorer.cli import main; main([])", QT_QPA_PLATFORM="absent")
    assert "the window cannot open" in process.communicate()[1].splitlines()[-1]
    assert process.returncode == 2


@pytest.mark.skipif(os.name == "nt", reason="a closed pipe is another error there")
@pytest.mark.parametrize(("option", "unbuffered"), [("--help", ""), ("--version", "1")])
def test_a_closed_pipe_ends_the_command_quietly(option, unbuffered):
    script = "import sys; from explorer.cli import main; sys.exit(main())"
    with python(script, option, PYTHONUNBUFFERED=unbuffered) as process:
        process.stdout.close()
        assert process.stderr.read() == ""
    assert process.returncode == 141


IMPORTS = """
import contextlib, importlib, pkgutil, sys
from explorer.cli import main

with contextlib.suppress(SystemExit):
    main(["--help"])
assert not {"torch", "scipy", "matplotlib", "PySide6"} & set(sys.modules), "--help is slow"

assert main([*sys.argv[1:], "--out", "x.png", "--save", "run.pnpx", "--html", "r.html"]) == 0
assert main(["replay", "run.pnpx", "--out", "y.npy"]) == 0
assert "PySide6" not in sys.modules, "the command imports Qt"
assert "explorer.window.state" not in sys.modules, "the command imports the window"

import engine
for module in pkgutil.walk_packages(engine.__path__, "engine."):
    importlib.import_module(module.name)
assert "PySide6" not in sys.modules, "the engine imports Qt"

print("clean", flush=True)
sys.exit(main("tune sample:cameraman --simulate --kernel box:9 --search paper --out never.npy".split()))
"""


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_the_command_and_the_engine_load_no_qt_and_ctrl_c_exits_cleanly():
    with python(IMPORTS, *TUNE.split()) as process:
        assert "clean\n" in process.stdout, process.stderr.read()
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1] == "pnp-explorer: interrupted\n"
    assert process.returncode == 130 and not Path("never.npy").exists()
