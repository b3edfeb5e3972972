"""Folders and studies, through the command and through their dialogs."""

import csv
import shlex
from dataclasses import replace
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
from pyqtgraph import BarGraphItem
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QFileDialog
from scipy import ndimage
from skimage import data

import engine.tuning
from engine.methods.pnp.parameters import PnpParameters
from engine.reading.sources import DRAWN
from engine.records import Results
from engine.scene import Recipe, load_scene
from engine.settings import Grid, Settings, Span
from explorer.cli import main
from explorer.window.dialogs.folder import FolderDialog
from explorer.window.dialogs.study import StudyDialog

GRID = "--grid-mu0 0.01,0.01,1 --grid-alpha 1.6,1.6,1 --grid-lambda 1e-5,1e-3,3 --grid-iterations 3"
SETTINGS = Settings(search="grid", grid=Grid(Span(0.01, 0.01, 1), Span(1.6, 1.6, 1), Span(1e-5, 1e-3, 3), 3))
PARAMETERS = PnpParameters(4, 0.01, 1.5, 1e-5)
FIXED = "--iterations 4 --mu0 0.01 --alpha 1.5 --lambda 1e-5"


def run(line):
    return main(shlex.split(line))


def table(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def click(qtbot, widget):
    qtbot.mouseClick(widget, Qt.MouseButton.LeftButton, pos=QPoint(8, widget.height() // 2))


def finish(qtbot, dialog):
    with qtbot.waitSignal(dialog.worker.succeeded, timeout=30_000):
        click(qtbot, dialog.start_button)


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("sharp", "blurred"):
        Path(name).mkdir()
    for name, image in (("a", data.camera()[60:252:6, 170:362:6]), ("=b", data.coins()[20:116:3, 20:116:3])):
        iio.imwrite(f"sharp/{name}.png", image)
        iio.imwrite(f"blurred/{name}.png", np.rint(ndimage.uniform_filter(image.astype(float), 3)).astype(np.uint8))


def test_a_folder_skips_a_bad_file_and_leaves_its_inputs_alone(capsys):
    Path("blurred/a-cut.png").write_bytes(Path("blurred/a.png").read_bytes()[:200])
    Path("blurred/notes.txt").write_text("not an image")
    np.save("blurred/kernel.npy", np.ones((3, 3)))
    iio.imwrite("blurred/a.jpg", iio.imread("blurred/a.png"))
    before = contents("blurred")
    assert run(f"folder blurred --kernel blurred/kernel.npy {FIXED} --out results/new") == 1
    assert contents("blurred") == before
    assert set(contents("results/new")) == {
        "=b-restored.png",
        "a.jpg-restored.png",
        "a.png-restored.png",
        "summary.csv",
    }
    statuses = {row["file"]: row["status"] for row in table("results/new/summary.csv")}
    assert statuses == {"'=b.png": "restored", "a-cut.png": "skipped", "a.jpg": "restored", "a.png": "restored"}
    (complaint,) = capsys.readouterr().err.splitlines()
    assert "a-cut.png" in complaint and "damaged" in complaint

    assert run(f"tune blurred/a.png --kernel box:3 {FIXED} --out alone.png") == 0
    np.testing.assert_array_equal(iio.imread("results/new/a.png-restored.png"), iio.imread("alone.png"))


def test_a_folder_takes_a_workspace_s_parameters_or_tunes_each_file():
    assert run(f"tune blurred/a.png --kernel box:3 {FIXED} --out x.npy --save run.pnpx") == 0
    assert run("folder blurred --kernel box:3 --parameters-from run.pnpx --format npy --out same") == 0
    np.testing.assert_allclose(np.load("same/a-restored.npy"), np.load("x.npy"), atol=1e-6)
    assert run("folder sharp --simulate --kernel box:3 --borders periodic --method tikhonov --out each") == 0
    first, second = table("each/summary.csv")
    assert first["lambda_gradient"] != second["lambda_gradient"] and float(first["psnr"]) > 15


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("folder blurred --kernel box:3 --out sharp/../blurred", "a folder of their own"),
        ("folder blurred --kernel box:3 --out sharp/a.png", "cannot be used as a folder"),
        ("folder blurred --kernel absent.npy --out results", "absent.npy: no such file"),
        ("folder blurred --kernel box:3 --format gif --out results", "not a format"),
        ("folder absent --kernel box:3 --out results", "absent: No such file"),
        ("folder . --kernel box:3 --out results", "holds no image"),
        ("study sharp absent.png --kernel box:3 --out results", "absent.png: no such file"),
        ("study sharp --kernel box:3 box:99 --out results", "larger than the image"),
        ("study sharp --kernel box:3 --criteria lcurve --out results", "not a criterion for pnp"),
    ],
)
def test_a_batch_that_cannot_work_is_refused_before_it_starts(line, cause, capsys, monkeypatch):
    monkeypatch.setattr(engine.tuning, "tune", lambda *_: pytest.fail("the run started"))
    assert run(line) == 2
    (complaint,) = capsys.readouterr().err.splitlines()
    assert cause in complaint


def test_a_study_agrees_with_single_runs():
    assert run(f"study sharp --kernel box:3 --noise 0.05 {GRID} --out study") == 0
    cases = {(Path(row["image"]).stem, row["criterion"]): float(row["ssim"]) for row in table("study/cases.csv")}
    scene = load_scene(Recipe("sharp/a.png", "simulate", kernel="box:3", borders="periodic", noise=0.05))
    for settings in (Settings(), replace(SETTINGS, criterion="sure", sigma=0.05), replace(SETTINGS, criterion="gcv")):
        alone = Results().run(engine.tuning.tune(scene.problem, settings, scene.truth))
        assert cases["a", settings.criterion] == pytest.approx(alone.picks["result"].scores["ssim"], abs=1e-5)
    assert cases["a", "oracle"] == pytest.approx(max(each.values["ssim"] for each in alone.evaluations), abs=1e-5)
    means = {row["criterion"]: float(row["ssim"]) for row in table("study/means.csv")}
    assert means == pytest.approx({name: (cases["a", name] + cases["=b", name]) / 2 for _, name in cases})
    assert len(means) == 4 and iio.imread("study/chart.png").std() > 0


def test_a_study_resumes_and_repeats_only_what_changed(monkeypatch):
    np.savez("kernels.npz", wide=np.ones((1, 5)), tall=np.ones((5, 1)))
    line = f"study sharp --kernel kernels.npz --criteria gcv sure oracle {GRID} --out study"
    real_tune, runs = engine.tuning.tune, []

    def counted(*arguments):
        runs.append(arguments)
        if len(runs) == 4:
            raise KeyboardInterrupt
        return real_tune(*arguments)

    monkeypatch.setattr(engine.tuning, "tune", counted)
    monkeypatch.setattr("engine.study.CHARTS", ())
    assert run(line) == 130
    before = table("study/cases.csv")
    assert run(line) == 0
    assert len(runs) == 5 and len(before) == 9 and table("study/cases.csv")[:9] == before
    assert [row["operator"] for row in table("study/means.csv")] == 3 * ["wide"] + 3 * ["tall"]

    iio.imwrite("sharp/a.png", iio.imread("sharp/a.png").T)
    assert run(line) == 0
    assert len(runs) == 7


@pytest.fixture
def folder_dialog(qtbot):
    scene = load_scene(Recipe("blurred/a.png", kernel=DRAWN), drawn=np.ones((3, 3)))
    dialog = FolderDialog(scene, SETTINGS, PARAMETERS)
    qtbot.addWidget(dialog)
    dialog.show()
    return dialog


def test_the_folder_dialog_applies_a_drawn_kernel(qtbot, folder_dialog):
    dialog = folder_dialog
    click(qtbot, dialog.start_button)
    assert "Choose" in dialog.status.text() and not dialog.worker.busy

    Path("blurred/empty.png").touch()
    click(qtbot, dialog.folder.browse)
    chooser = dialog.findChild(QFileDialog)
    chooser.setDirectory(str(Path("blurred").absolute()))
    chooser.accept()
    finish(qtbot, dialog)
    shown = [[dialog.table.topLevelItem(row).text(column) for column in (0, 1)] for row in range(3)]
    assert shown == [["=b.png", "Restored"], ["a.png", "Restored"], ["empty.png", "Skipped"]]
    assert dialog.status.text().startswith("2 restored, 1 skipped")
    assert {row["iterations"] for row in table("blurred/restored/summary.csv")} == {"4", ""}

    click(qtbot, dialog.way.buttons["tune"])
    qtbot.keyClicks(dialog.out.line, "tuned")
    finish(qtbot, dialog)
    assert dialog.table.topLevelItemCount() == 3 and table("tuned/summary.csv")[0]["alpha"] == "1.6"


@pytest.mark.parametrize("way_out", ["start_button", "dismiss"])
def test_the_folder_dialog_stops_and_closes_during_a_run(qtbot, folder_dialog, way_out):
    dialog = folder_dialog
    dialog.settings = Settings(search="paper")
    click(qtbot, dialog.way.buttons["tune"])
    qtbot.keyClicks(dialog.folder.line, "blurred")
    with qtbot.waitSignal(dialog.worker.delivered, timeout=30_000):
        qtbot.keyClick(dialog.folder.line, Qt.Key.Key_Return)
    assert dialog.start_button.text() == "Stop" and not dialog.controls.isEnabled()
    click(qtbot, getattr(dialog, way_out))
    assert not dialog.worker.busy and dialog.controls.isEnabled() and not contents("blurred/restored")


def test_the_study_dialog_charts_what_it_writes(qtbot):
    dialog = StudyDialog(SETTINGS)
    qtbot.addWidget(dialog)
    dialog.show()
    click(qtbot, dialog.kind.buttons["mri"])
    assert dialog.operators.lines[0].startswith("radial")
    for field, text in ((dialog.images, "sharp"), (dialog.operators, "lines:7")):
        qtbot.keyClick(field.text, Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
        qtbot.keyClicks(field.text, text)
    click(qtbot, dialog.criteria["auto"])
    qtbot.keyClicks(dialog.out.line, "study")
    with qtbot.waitSignal(dialog.worker.failed, timeout=30_000):
        click(qtbot, dialog.start_button)
    assert "lines:7" in dialog.status.text()

    qtbot.keyClick(dialog.operators.text, Qt.Key.Key_Backspace)
    qtbot.keyClicks(dialog.operators.text, "0.5")
    finish(qtbot, dialog)
    dialog.chart.refresh()
    heights = [item.opts["height"][0] for item in dialog.chart.plot.items if isinstance(item, BarGraphItem)]
    assert heights == [float(row["ssim"]) for row in table("study/means.csv")] and len(heights) == 3


def test_a_study_of_kspace_with_no_truth_is_refused(capsys):
    kspace = np.fft.fftshift(np.fft.fft2(data.camera()[::16, ::16]))
    kspace[:, 1::2] = 0
    np.save("scan.npy", kspace)
    assert run("study scan.npy --mask radial:0.5 --out results") == 2
    assert "scan.npy: nothing to score against" in capsys.readouterr().err
