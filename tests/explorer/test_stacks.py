"""Files of several slices, by the command and in the window; and folder runs that meet trouble."""

import csv
import json
import os
import signal
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
import tifffile
import torch
from numpy.testing import assert_allclose, assert_array_equal
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from scipy.ndimage import gaussian_filter

from engine.errors import InputError
from engine.files import atomic, journal
from engine.files.workspace import load_workspace
from engine.operators import devices
from engine.reading.images import read_image
from explorer.cli import main
from tests.engine.files.samples import coil_maps, fft, head, write_series
from tests.explorer.driver import Key

TIKHONOV = ("--kernel", "gaussian:1", "--method", "tikhonov", "--borders", "reflexive")
PNP = ("--kernel", "gaussian:1", "--grid-mu0", "0.1,0.1,1", "--grid-alpha", "1.5,1.5,1", "--grid-iterations", 2)
NOISE = np.array([10, 12, 14, 16, 20])


@pytest.fixture
def stack(tmp_path, monkeypatch):
    """Five pages of counts, each noisier than the last, in the working folder as stack.tif, with truth.npy."""
    monkeypatch.chdir(tmp_path)
    truth = 1000 + 1000 * np.stack([read_image("sample:cameraman").array[40 + n :, 90:][:32, :32] for n in range(5)])
    noise = np.random.default_rng(0).normal(size=truth.shape) * NOISE[:, None, None]
    measured = (gaussian_filter(truth, (0, 1, 1)) + noise).astype(np.uint16)
    tifffile.imwrite("stack.tif", measured)
    np.save("truth.npy", truth)
    return measured


def run(*words):
    return main(list(map(str, words)))


def report():
    return json.loads(Path("r.json").read_text())


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def test_every_page_is_restored_in_its_counts_and_lambda_follows_its_noise(stack):
    assert run("tune", "stack.tif", *PNP, "--truth", "truth.npy", "--out", "a.npy", "--report", "r.json") == 0
    result, truth, slices = np.load("a.npy"), np.load("truth.npy"), report()["slices"]
    assert_allclose(result.mean((1, 2)), stack.mean((1, 2)), rtol=0.01)
    assert [each["tuned"] for each in slices] == [True, False, False, False, False]
    assert_allclose([each["sigma"] * report()["scale"] for each in slices], NOISE, rtol=0.25)
    assert_allclose([each["lam"] / each["sigma"] ** 2 for each in slices], slices[0]["lam"] / slices[0]["sigma"] ** 2)
    assert report()["nmse"] == pytest.approx(((result - truth) ** 2).sum() / (truth**2).sum(), rel=1e-3)
    assert sorted(os.listdir()) == ["a.npy", "r.json", "stack.tif", "truth.npy"]


def test_one_slice_on_request_is_that_of_the_stack_when_each_is_tuned(stack, capsys):
    assert run("tune", "stack.tif", *TIKHONOV, "--tune-each", "--out", "all.tif") == 0
    assert run("tune", "stack.tif", *TIKHONOV, "--slice", 3, "--out", "one.tif") == 0
    assert_array_equal(tifffile.imread("one.tif"), tifffile.imread("all.tif")[3])
    assert run("tune", "stack.tif", *TIKHONOV, "--out", "a.png") == 2
    assert "choose one with --slice" in capsys.readouterr().err
    np.save("one.npy", stack[0])
    assert run("tune", "stack.tif", *TIKHONOV, "--truth", "one.npy", "--out", "a.npy") == 2
    assert "does not hold a truth for each of the 5 slices" in capsys.readouterr().err


def test_each_slice_has_its_own_maps_and_a_blank_one_stays_blank(stack):
    maps = coil_maps(3, 24, 24)
    np.save("scan.npy", fft(np.stack([0 * maps, maps, maps[::-1], maps[:, ::-1]]) * head(24, 24)))
    fixed = "--method", "tikhonov", "--lambda", 1e-3, "--choose", "combine=sense"
    assert run("tune", "scan.npy", "--mri", *fixed, "--out", "a.npy") == 0
    assert_allclose(np.abs(np.load("a.npy")), [0 * head(24, 24), *[head(24, 24)] * 3], atol=0.05)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_an_interrupted_run_goes_on_where_it_stopped(stack, monkeypatch, capsys, number, status):
    run("tune", "stack.tif", *TIKHONOV, "--out", "whole.npy")
    add, added = journal.Journal.add, []

    def interrupted(self, key, record):
        add(self, key, record)
        added.append(key)
        if key == "2":
            signal.raise_signal(number)

    monkeypatch.setattr(journal.Journal, "add", interrupted)
    assert run("tune", "stack.tif", *TIKHONOV, "--out", "a.npy", "--save", "a.pnpx") == status
    with open("a.npy.partial", "ab") as cut_short:
        cut_short.write(b'{"key": "3", "con')
    added.clear()
    assert run("tune", "stack.tif", *TIKHONOV, "--out", "a.npy") == 0
    assert added == ["3", "4"]
    assert "Going on after 3 of 5" in capsys.readouterr().out
    monkeypatch.setattr(journal.Journal, "add", add)
    assert run("resume", "a.pnpx", "--out", "b.npy") == 0
    assert run("replay", "a.pnpx", "--out", "c.npy") == 0
    for name in "abc":
        assert_allclose(np.load(f"{name}.npy"), np.load("whole.npy"), rtol=1e-5)
    assert not list(Path().glob("*.partial"))


def test_another_runs_journal_is_not_taken_over(tmp_path):
    journal.Journal(tmp_path / "a.npy", "one run").add("0", {"a": 1})
    assert "0" in journal.Journal(tmp_path / "a.npy", "one run")
    assert "0" not in journal.Journal(tmp_path / "a.npy", "another")


def test_sigterm_during_a_write_leaves_no_scratch_file(stack, monkeypatch):
    monkeypatch.setattr(atomic.os, "fsync", lambda _: signal.raise_signal(signal.SIGTERM))
    assert run("tune", "stack.tif", *TIKHONOV, "--slice", 0, "--out", "a.npy") == 143
    assert sorted(os.listdir()) == ["stack.tif", "truth.npy"]


def test_a_write_that_runs_out_of_room_says_so(tmp_path):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**7, limits[1]))
    try:
        with pytest.raises(InputError, match="File too large"), atomic.atomic_write(tmp_path / "a.npy") as scratch:
            np.save(scratch, np.zeros(2 * 10**6))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not os.listdir(tmp_path)


def test_a_folder_run_outlasts_a_long_name_and_a_locked_summary(stack, monkeypatch, capsys):
    folder = write_series(Path("in"), stack.astype(np.int16))
    for path in list(folder.iterdir()):
        path.rename(path.with_suffix(".dcm"))
    for end in "ab":
        np.save(folder / f"{'n' * 249}{end}.npy", stack[0])
    tifffile.imwrite(folder / "stack.tif", stack)
    replace = Path.replace

    def locking(self, target):
        if target.name == "summary.csv" and target.exists():
            raise PermissionError(13, "Access is denied")
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", locking)
    assert run("folder", folder, *TIKHONOV, "--out", "out") == 0
    assert f"4 restored, 0 skipped: see {Path('out/summary-2.csv')}" in capsys.readouterr().out
    assert Path("out/summary-2.csv").read_bytes().startswith("\N{BYTE ORDER MARK}file".encode())
    rows = rows_of("out/summary-2.csv")
    assert [row["slices"] for row in rows] == ["5", "1", "1", "5"]
    assert sorted(os.listdir("out")) == sorted([*(row["output"] for row in rows), "summary.csv", "summary-2.csv"])
    assert tifffile.imread("out/stack-restored.tif").shape == stack.shape
    assert {pydicom.dcmread(path).ImageType[0] for path in Path("out", rows[0]["output"]).iterdir()} == {"DERIVED"}


def test_the_apple_gpu_is_taken_only_where_it_works(monkeypatch):
    assert devices.does_the_work("cpu")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    for works, expected in ((True, "mps"), (False, "cpu")):
        monkeypatch.setattr(devices, "does_the_work", lambda _, works=works: works)
        assert devices.choose_device().type == expected
    with pytest.raises(InputError, match="lacks FFTs or complex norms"):
        devices.choose_device("mps")


def step(user, axis, key):
    QTest.keyClick(user.window.slices.axes[axis].slider, key)
    user.loaded()
    user.settle()


def test_the_window_keeps_each_slices_work_and_restores_and_saves_them_all(stack, launch, case):
    user = launch("stack.tif")
    user.drop(case[1], on=user.window.operator)
    user.loaded()
    user.drop(Path("truth.npy").absolute(), on=user.window.image.truth)
    user.loaded()
    user.state.configure(method="tikhonov")
    bar, table = user.window.slices, user.window.views.slices
    first = user.tune()
    step(user, "page", Key.Key_Right)
    assert_allclose(user.state.scene.problem.measured * 65535, stack[1], rtol=1e-6)
    assert not user.state.results and not bar.save.isEnabled()

    user.click(bar.restore)
    user.settle()
    assert (bar.count.text(), table.topLevelItemCount()) == ("5 of 5 restored", 6)
    row = table.topLevelItem(4)
    QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=table.visualItemRect(row).center())
    user.loaded()
    assert bar.axes["page"].slider.value() == 3
    assert f"{user.results.picks['result'].scores['psnr']:.2f}" == table.topLevelItem(4).text(1)
    assert "page=3" in user.window.exports.command()
    third = user.picture
    step(user, "page", Key.Key_Home)
    assert user.results is first

    user.click(bar.save)
    user.choose_file(Path("all.tif").absolute())
    user.settle()
    assert_allclose(tifffile.imread("all.tif")[[0, 3]] / 65535, [first.image, third], rtol=1e-5)
    user.press("Ctrl+S")
    user.choose_file(Path("a.pnpx").absolute())
    user.settle()
    saved = load_workspace("a.pnpx")
    assert saved.whole_stack.is_complete and saved.elsewhere["page 1"].results["tikhonov"].evaluations

    user.drop(Path("truth.npy").absolute(), on=user.window.operator)
    user.loaded()
    assert user.state.stack is None
    user.press("Ctrl+Z")
    assert user.state.stack.is_complete


def test_a_dropped_dicom_folder_is_a_volume(stack, launch, case):
    user = launch(case[0])
    user.drop(write_series(Path("scan").absolute(), stack.astype(np.int16)))
    user.loaded()
    user.state.configure(method="tikhonov")
    assert user.window.slices.axes["slice"].slider.maximum() == 4
    user.menu("Run", "Restore all slices")
    user.settle()
    for name in ("series", "volume.nii"):
        user.menu("File", "Save all slices")
        user.choose_file(Path(name).absolute())
        user.settle()
    assert len(os.listdir("series")) == 5
    assert_allclose(nibabel.load("volume.nii").get_fdata().mean((0, 1)), 2 * stack.mean((1, 2)) - 1024, rtol=0.01)


def test_a_save_that_is_cancelled_says_not_saved(user, tmp_path):
    user.start_long_run()
    user.press("Esc")
    user.settle()
    result = user.state.pick(("pnp", "result"))
    user.results.picks["result"] = type(result)(result.evaluation, result.image, final=False)
    user.press("Ctrl+E")
    user.choose_file(tmp_path / "a.png")
    user.runner.main.pause()
    user.press("Esc")
    assert user.notice == "a.png was not saved: its computation was stopped."
    assert not (tmp_path / "a.png").exists()
