"""Workspaces, recovery and exports, from the window."""

import shlex
import signal
import subprocess
import sys
import time
from functools import partial

import imageio.v3 as iio
import numpy as np
import pytest
from PySide6.QtWidgets import QApplication, QComboBox, QFileDialog, QMessageBox

from engine.files.workspace import load_workspace
from engine.records import Update
from explorer.cli import main
from explorer.window.widgets.preferences import recovery_folder
from explorer.window.workers import jobs
from tests.explorer.driver import Answer, wait_until


def chosen(results):
    return {name: pick.evaluation.parameters for name, pick in results.picks.items()}


def stalling(tune, *arguments):
    """Gets no further than its first evaluations, so that Stop always comes in time."""
    for update in tune(*arguments):
        yield update
        while update.evaluations:
            time.sleep(0.005)
            yield Update("Stalled", update.fraction)


def test_a_workspace_reopens_elsewhere_with_identical_picks_and_computes_nothing(user, launch, case, tmp_path):
    results = user.tune()
    user.settle(background=True)
    user.press("Ctrl+D")
    assert user.window.isWindowModified()
    user.press("Ctrl+S")
    user.choose_file(tmp_path / "my.work")
    user.settle()
    assert not user.window.isWindowModified()
    user.press("Ctrl+Q")
    assert not user.window.isVisible()
    for path in case:
        path.unlink()

    later = launch()
    started = []
    later.runner.changed.connect(lambda: started.append(later.runner.active))
    later.menu("File", "Open recent", "my.work.pnpx")
    later.settle(background=True)
    assert chosen(later.results) == chosen(results) and np.array_equal(later.picture, results.image)
    assert len(later.results.evaluations) == len(results.evaluations) and list(later.state.pins) == [
        "PnP #1, photo-kernel.npy"
    ]
    assert later.window.method.search.currentText() == "Grid" and not any(started)


def test_an_interrupted_search_resumes_after_reopening_to_the_same_result(user, launch, tmp_path):
    user.type(user.window.method.grid.iterations, "6")
    whole = user.tune()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jobs, "tune", partial(stalling, jobs.tune))
        user.click(user.buttons["tune"])
        wait_until(lambda: user.results.evaluations)
        user.click(user.buttons["stop"])
    cut = user.results
    user.press("Ctrl+Q")
    user.answer(Answer.Save)
    user.choose_file(tmp_path / "cut.pnpx")
    wait_until(lambda: not user.window.isVisible())

    later = launch(tmp_path / "cut.pnpx")
    assert not cut.finished and later.buttons["pause"].text() == "Resume"
    later.click(later.buttons["pause"])
    later.settle()
    assert later.results.finished and chosen(later.results)["result"] == chosen(whole)["result"]
    assert len(later.results.evaluations) == len(whole.evaluations)


def test_a_save_that_fails_keeps_the_window_and_its_work(user, tmp_path):
    user.tune()
    (tmp_path / "taken.name.pnpx").mkdir()
    user.press("Ctrl+Q")
    user.answer(Answer.Save)
    user.choose_file(tmp_path / "taken.name")
    user.settle()
    assert "cannot be written" in user.error and user.window.isVisible() and user.window.isWindowModified()


PIN_AND_WAIT = """
import sys
from explorer.window import app
from explorer.window.workers import loader
from explorer.window.files import recovery

def launch(path, launch=app.launch):
    window = launch(path)
    window.loader.warmed.connect(window.views.pin)
    return window

app.launch, recovery.DELAY_MS = launch, 0
loader._survey_and_warm_up = lambda problem: []  # loading torch would only make the test slow
sys.exit(app.run(sys.argv[1]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the child finds the private folder by XDG_CONFIG_HOME")
@pytest.mark.parametrize(("ending", "status"), [("SIGKILL", -9), ("SIGINT", 130)])
def test_unsaved_work_survives_a_kill_and_ctrl_c(user, launch, case, tmp_path, ending, status):
    image = user.tune().image
    user.press("Ctrl+Q")
    user.answer(Answer.Save)
    user.choose_file(path := tmp_path / "work.pnpx")
    wait_until(lambda: not user.window.isVisible())
    with subprocess.Popen([sys.executable, "-c", PIN_AND_WAIT, path], stderr=subprocess.PIPE, text=True) as child:
        try:
            wait_until(lambda: any(recovery_folder().glob("[!.]*.pnpx")) or child.poll() is not None)
            assert launch(case[0]).dialog(QMessageBox) is None  # a living window's copy is left alone
        finally:
            child.send_signal(getattr(signal, ending))
        assert "Traceback" not in child.stderr.read()
    assert child.returncode == status and not load_workspace(path).pins

    later = launch(case[2])
    later.answer(Answer.Open)
    later.settle()
    assert (
        np.array_equal(later.state.pins["PnP #1, photo-kernel.npy"].pick.image, image)
        and later.window.isWindowModified()
    )
    later.press("Ctrl+Q")
    later.answer(Answer.Discard)
    assert not any(recovery_folder().glob("[!.]*"))


def test_the_result_is_saved_in_the_chosen_format_and_never_over_an_input(user, case, tmp_path):
    image, original = user.tune().image, case[0].read_bytes()
    user.click(user.buttons["save"])
    user.select(user.dialog(QFileDialog).findChild(QComboBox, "fileTypeCombo"), "PNG, 8")
    user.choose_file(tmp_path / "out")
    user.settle()
    assert np.allclose(iio.imread(tmp_path / "out.png") / 255, image.clip(0, 1), atol=0.003)
    user.click(user.buttons["save"])
    user.choose_file(tmp_path / "out.xyz")
    assert "must end in" in user.error
    user.click(user.buttons["save"])
    user.choose_file(case[0], replace=True)
    assert "overwrite an input" in user.error and case[0].read_bytes() == original


def test_the_copied_command_gives_the_image_on_show(user, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    user.tune()
    user.settle(background=True)
    for pick, fixed in (("Result", False), ("SURE", True)):
        user.select(user.images.choosers[1], pick)
        user.press("Ctrl+Shift+C")
        words = shlex.split(QApplication.clipboard().text())
        assert main(words[1:]) == 0 and ("--lambda" in words) == fixed
        assert np.allclose(np.load("result.npy"), user.picture, atol=1e-5)
