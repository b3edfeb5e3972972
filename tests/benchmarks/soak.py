"""Random window actions during runs, and memory over repeated tunings.

    python -m tests.benchmarks.soak [--actions 2000] [--tunings 50] [--seed 0]

It fails on an exception, an unexpected error message, a hang, a stale result, a thread left over, or growing memory.
"""

import argparse
import faulthandler
import gc
import os
import random
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image
from PySide6.QtCore import QEvent, QPoint
from PySide6.QtWidgets import QApplication, QMessageBox

from engine import tuning
from engine.operators.fourier import to_kspace
from engine.records import Results
from explorer.window import app
from explorer.window.dialogs.painter import PainterDialog
from explorer.window.state import PIN
from explorer.window.views.images.canvas import Canvas
from explorer.window.views.plots.figure import figures_in
from explorer.window.workers import runner
from explorer.window.workers.worker import running_threads
from tests.explorer.driver import TINY_GRID, Answer, User, pause, private_application, wait_until, write_case

OTHER_FILES = ("scan.npy", "broken.png", "picture.png")
HANG_SECONDS = 60
MOST_GROWTH_MB = 15  # between the tenth tuning and the last


class Soak:
    def __init__(self, launch, folder, seed):
        self.launch, self.folder, self.random = launch, folder, random.Random(seed)
        self.done, self.during_runs, self.results_checked = Counter(), 0, 0
        # Two of one size, so that a stale image cannot hide behind a check of shapes.
        self.cases = [write_case(folder, side, f"photo{index}", seed=index) for index, side in enumerate((24, 24, 33))]
        np.save(folder / "scan.npy", to_kspace(np.load(self.cases[0][2])))
        (folder / "broken.png").write_bytes(b"\x89PNG")
        picture = np.load(write_case(folder, 44, "picture")[0])  # just large enough for its kernel to be looked for
        Image.fromarray(np.uint8(255 * picture.clip(0, 1))).save(folder / "picture.png")
        self.files = [case[0] for case in self.cases] + [folder / name for name in OTHER_FILES]
        self.weights = {
            self.tune: 22, self.stop: 6, self.hold: 5, self.switch_method: 6, self.switch_search: 5, self.load: 7,
            self.resize: 4, self.close: 1, self.edit: 6, self.truth: 4, self.point: 6, self.look: 6, self.tools: 6,
            self.undo: 3, self.save: 2, self.manual: 3, self.linger: 8, self.arrange: 7, self.sharpen: 3, self.rival: 3,
            self.draw: 2,
        }  # fmt: skip
        self._checked = None
        self._open_window()

    def step(self):
        (act,) = self.random.choices(list(self.weights), list(self.weights.values()))
        self.during_runs += self.user.runner.active is not None
        act()
        self.done[act.__name__] += 1
        self._answer_questions()
        pause(self.random.choice((0, 0, 2, 10, 40)))
        self._check()

    def finish(self):
        """After all that, the window must still tune."""
        self.stop()
        self.user.loaded()
        tune_afresh(self.user, self.cases[0])
        self._check()
        self.user.window.abandon()
        assert not running_threads()

    def tune(self):
        self._click(self.user.buttons["tune"])

    def stop(self):
        self._click(self.user.buttons["stop"])

    def hold(self):
        self._click(self.user.buttons["pause"])

    def switch_method(self):
        self._click(self.random.choice(list(self.user.window.method.method.buttons.values())))

    def switch_search(self):
        self._select(self.random.choice((self.user.window.method.search, self.user.window.method.criterion)))

    def load(self):
        path = self.random.choice(self.files)
        kernels = [case[1] for case in self.cases if case[0] == path and self.random.random() < 0.7]
        self.user.drop(path, *kernels)

    def resize(self):
        self.user.window.resize(self.random.randint(900, 1920), self.random.randint(600, 1080))

    def close(self):
        self.user.window.close()

    def edit(self):
        window = self.user.window
        switches = [*window.operator.kind.buttons.values(), *window.image.mode.buttons.values()]
        self._click(self.random.choice([*switches, window.operator.turn, window.operator.redraw_noise]))
        if self.random.random() < 0.3:
            self._select(self.random.choice((window.operator.builder, window.operator.borders)))

    def truth(self):
        field = self.user.window.image.truth
        if field.remove.isVisible():
            self._click(field.remove)
        elif field.isVisible():
            self.user.drop(self.random.choice(self.cases)[2], on=field)

    def point(self):
        views = self.user.window.views
        for figure in (self.random.choice((views.landscape.figure, views.curves)), views.tikhonov.choice):
            self._click(figure.viewport(), self._somewhere_in(figure))

    def look(self):
        views = self.user.window.views
        self._click(views.picks.viewport(), self._somewhere_in(views.picks.viewport()))
        self._select(self.random.choice((views.landscape.pair_choice, views.images.choosers[2])))

    def tools(self):
        images = self.user.images
        self._click(self.random.choice((images.pin, images.iterations, images.line)))

    def arrange(self):
        views = self.user.window.views
        toolbar = views.toolbar
        tools = (*toolbar.arrangements.values(), toolbar.details, toolbar.details, toolbar.maximise, toolbar.zoom_in)
        self._click(self.random.choice(tools))
        if self.random.random() < 0.3:
            self.user.press(self.random.choice(("Ctrl+1", "Ctrl+2", "Ctrl+4")))
        parts = [*views.findChildren(Canvas), *(figure.viewport() for figure in figures_in(views))]
        if self.random.random() < 0.4 and (shown := [part for part in parts if part.isVisible()]):
            self.user.double_click(part := self.random.choice(shown), self._somewhere_in(part))
        if not toolbar.sidebar.isChecked():
            self._click(toolbar.sidebar)

    def sharpen(self):
        slider = self.user.window.sidebar.sharpness.slider
        if slider.isVisible() and slider.isEnabled():
            self.user.slide(slider, self.random.random())

    def rival(self):
        """Try another kernel, or draw a region and so ask for new ones."""
        views = self.user.window.views
        for candidates in (views.model.candidates, views.model.all_candidates):
            if candidates.count():
                place = candidates.visualItemRect(candidates.item(self.random.randrange(candidates.count())))
                self._click(candidates.viewport(), place.center())
        if self.random.random() < 0.3:
            self._click(views.images.select)
            if (canvas := views.images.grid.leading).isVisible():
                self.user.drag(canvas, self._somewhere_in(canvas), self._somewhere_in(canvas))

    def draw(self):
        self._click(self.user.window.operator.draw)
        self.user.loaded()
        if painter := self.user.dialog(PainterDialog):
            self.user.drag(painter.sheet, *(self._somewhere_in(painter.sheet) for _ in range(2)))
            pause(self.random.choice((0, 200)))
            self._click(self.random.choice([each for each in painter.buttons.buttons() if each.isEnabled()]))

    def undo(self):
        self.user.state.unshelve()

    def save(self):
        path = self.folder / f"work{self.done['save']}.pnpx"
        self.user.menu("File", "Save workspace as")
        self.user.choose_file(path)
        self.files[len(self.cases) + len(OTHER_FILES) :] = [path]

    def manual(self):
        window = self.user.window
        for dial in (self.random.choice(list(window.method.manual.dials.values())), window.views.tikhonov.dials[0]):
            if dial.isVisible() and dial.isEnabled():
                self.user.slide(dial.slider, self.random.random())

    def linger(self):
        pause(150)

    def _open_window(self):
        self.user = self.launch(self.cases[0][0])
        self.user.state.configure(search="grid", grid=TINY_GRID)
        self.user.drop(self.cases[0][1], on=self.user.window.operator)

    def _click(self, widget, at=None):
        if widget.isVisible() and widget.isEnabled():
            self.user.click(widget, at)

    def _select(self, box):
        if box.isVisible() and box.isEnabled():
            self.user.select(box, box.itemText(self.random.randrange(box.count())))

    def _somewhere_in(self, widget):
        return QPoint(
            self.random.randrange(1, max(widget.width(), 2)), self.random.randrange(1, max(widget.height(), 2))
        )

    def _answer_questions(self):
        if self.user.dialog(QMessageBox):
            self.user.answer(self.random.choice((Answer.Discard, Answer.Discard, Answer.Cancel)))
        if not self.user.window.isVisible():
            assert not running_threads()
            self._open_window()

    def _check(self):
        """Nothing unforeseen was reported, and a finished result is the one that its scene and parameters give."""
        state = self.user.state
        assert not self.user.error.startswith("Unexpected"), self.user.error
        pinned = [pin.pick for pin in state.pins.values()]
        for pick in (*pinned, *(pick for each in state.results.values() for pick in each.picks.values())):
            assert pick.image is None or pick.image.shape == state.scene.problem.image_shape
            assert state.scene.truth is not None or not pick.scores
        key = self.user.images.shown
        pick = state.pick(key)
        assert (key is None) == (not state.pins and not any(each.picks for each in state.results.values()))
        if pick and pick.final and key[0] in (PIN, *state.tuned_with) and pick.image is not self._checked:
            scene, settings, results = state.run_of(key)
            parameters, whole = pick.evaluation.parameters, pick.region is None
            job = tuning.restore(scene.problem, settings, parameters, summary=results.summary, whole=whole)
            again, self._checked = Results().run(job).image, pick.image
            if np.abs(again).max() < 10:  # a run that blew up is not repeatable
                assert np.allclose(pick.image, again, atol=2e-3), f"{key} is stale"
                self.results_checked += 1


def tune_afresh(user, case):
    user.drop(*case[:2])
    if user.dialog(QMessageBox):
        user.answer(Answer.Discard)
    user.loaded()
    user.state.configure(method="pnp", criterion="auto", search="grid", grid=TINY_GRID)
    assert user.tune().finished
    user.settle(background=True)


def resident_megabytes():
    """Linux only."""
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def memory_over(tunings, user, cases):
    """Resident memory after each tuning, of a newly opened file, with its landscape filled in."""
    sizes = []
    for index in range(tunings):
        tune_afresh(user, cases[index % len(cases)])
        sizes.append(resident_megabytes())
    return sizes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actions", type=int, default=2000)
    parser.add_argument("--tunings", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    runner.CALM_MS = runner.BACKGROUND_DELAY_MS = 30  # more deliveries, for the actions to collide with
    faults, windows = [], []
    sys.excepthook = lambda *fault: (faults.append(fault[1]), sys.__excepthook__(*fault))

    def launch(path):
        while windows:
            windows.pop().deleteLater()
        windows.append(app.launch(path))
        wait_until(lambda: windows[0].state.scene)
        return User(windows[0])

    with private_application() as folder:
        started = time.monotonic()
        soak = Soak(launch, folder, arguments.seed)
        for _ in range(arguments.actions):
            faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
            soak.step()
        faulthandler.cancel_dump_traceback_later()
        soak.finish()
        print(f"{arguments.actions} actions in {time.monotonic() - started:.0f} s, {soak.during_runs} during a run")
        print(f"  {dict(soak.done.most_common())}")
        print(f"  {soak.results_checked} results recomputed, none stale; {len(faults)} exceptions")
        cases = [write_case(folder, 96, f"larger{index}", seed=index) for index in range(2)]
        sizes = memory_over(arguments.tunings, user := launch(cases[0][0]), cases)
        user.window.abandon()
    print("MB after every tenth tuning:", *(f"{size:.0f}" for size in sizes[9::10]))
    assert not faults and (len(sizes) < 10 or sizes[-1] - sizes[9] < MOST_GROWTH_MB)


if __name__ == "__main__":
    main()
