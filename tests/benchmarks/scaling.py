"""Every feature that scales with the image, through the engine, the command and the window, at several sizes.

    python -m tests.benchmarks.scaling [--sizes 64 256 ...] [--through engine ...] [--only WORD] [--once-open]

Cells are seconds. The command's include starting Python and torch, and are followed by its peak memory in MB. "Growth"
compares the two largest sizes, as the factor for ten times the pixels.

A tuning is timed from opening its file. In the window, Tune is pressed the moment that the file is read, so that the
preview waits for it, and the clock stops when the result has been painted. A last table gives the window's
time over the engine's: by the clock, and in brackets by the processor time of all threads, which other programs
disturb less.
"""

import argparse
import math
import re
import shlex
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import NamedTuple

from PySide6.QtCore import QEventLoop

from engine import tuning
from engine.files import reports, workspace
from engine.files.figures.comparison import Comparison
from engine.files.figures.page import Page, save_figure
from engine.files.figures.panels import usual_subjects
from engine.files.writing import save_result
from engine.finding.job import find_model
from engine.methods.steps import finish
from engine.records import Results
from engine.scene import load_scene
from engine.settings import Settings
from engine.stacks.restoring import restore_stack
from engine.stacks.slices import Stack, stacked_axes
from explorer.command.as_text import as_command
from explorer.window import app
from explorer.window.dialogs.paper import PaperDialog
from explorer.window.workers.worker import running_threads
from tests.benchmarks.features import Feature, simulations, tunings, write_inputs
from tests.benchmarks.timing import timed
from tests.explorer.driver import User, pause, private_application, wait_until

SIZES = {"64": (64, 64), "256": (256, 256), "333x517": (333, 517), "1024": (1024, 1024), "3072": (3072, 3072)}
# The child reads its own peak, since the one that Linux reports to a parent starts at the parent's.
COMMAND = "from explorer.cli import main; status = main(); print(open('/proc/self/status').read()); exit(status)"
REST_MS = 500  # longer than a plot waits between redraws


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    megabytes: float | None

    @property
    def shown(self):
        return (self.seconds,) if self.megabytes is None else (self.seconds, self.megabytes)


def at_once(work, *arguments):
    """For a feature with nothing to prepare."""
    return lambda: partial(work, *arguments)


def through_engine(folder, shape, once_open):
    def tuned(run, scene=None):
        scene, settings = finish(find_model(scene or load_scene(run.recipe), run.settings)), run.settings
        if run.is_stack:
            return list(restore_stack(scene, Stack(stacked_axes(scene), settings)))
        results = Results().run(tuning.tune(scene.problem, settings, scene.truth))
        return workspace.Workspace(scene, settings, {settings.method: results})

    def saved():
        workspace.save_workspace(folder / "run.pnpx", last())
        return partial(workspace.load_workspace, folder / "run.pnpx")

    def save_png(done):
        save_result(folder / "out.png", done.results["tikhonov"].image, done.scene)

    def export_figure(done):
        save_figure(folder / "figure.pdf", Comparison.of(usual_subjects(done)), Page())

    last = cache(partial(tuned, tunings(folder, shape)[-1]))
    for name, recipe in simulations(folder).items():
        yield Feature(name, at_once(load_scene, recipe))
    for run in tunings(folder, shape):
        yield Feature(run.name, lambda run=run: partial(tuned, run, load_scene(run.recipe) if once_open else None))
    yield Feature("save a PNG", lambda: partial(save_png, last()))
    yield Feature("save a workspace", lambda: partial(workspace.save_workspace, folder / "run.pnpx", last()))
    yield Feature("open a workspace", saved)
    yield Feature("export the image figure", lambda: partial(export_figure, last()))
    yield Feature("export the HTML report", lambda: partial(reports.save_html, folder / "run.html", last()))


def through_command(folder, shape, _):
    def call(line):
        words = [sys.executable, "-c", COMMAND, *shlex.split(line.removeprefix("pnp-explorer "))]
        output = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=True).stdout
        return int(re.search(r"VmHWM:\s*(\d+)", output)[1]) / 1024

    def saved():
        if not (folder / "a.pnpx").exists():
            call(f"{line} --save a.pnpx")
        return partial(call, "replay a.pnpx --out replayed.npy")

    for run in tunings(folder, shape):
        yield Feature(run.name, at_once(call, line := as_command(run.recipe, run.settings)))
    yield Feature("the last, with a workspace and HTML", at_once(call, f"{line} --save a.pnpx --html a.html"))
    yield Feature("the last, with the image figure", at_once(call, f"{line} --figure a.pdf"))
    yield Feature("replay", saved)


class TimedUser(User):
    """Waits on signals, since polling would take time from the work that is being timed."""

    def await_end(self, *workers):
        loop = QEventLoop()
        for worker in workers:
            worker.changed.connect(loop.quit)
        while any(worker.busy for worker in workers):
            loop.exec()
        assert not self.error, self.error

    def rest(self):
        """So that no row pays for the one before."""
        self.runner.rest()
        pause(REST_MS)
        wait_until(lambda: not running_threads(), 3600)

    def open(self, recipe, settings=None):
        self.window.loader.open_recipe(recipe, settings)
        self.await_end(self.window.loader)

    def see_measurement(self, opening):
        opening()
        self.await_end(self.window.loader)
        wait_until(lambda: self.images.panes[0].picture)
        self.images.grid.repaint()

    def see_result(self, run, opens):
        if opens:
            self.open(run.recipe, run.settings)
        (self.window.slices.restore if run.is_stack else self.buttons["tune"]).click()
        self.await_end(self.window.loader, self.runner.main, self.runner.stacking)
        assert self.results.finished and self.images.panes[1].image is self.results.image
        assert not run.is_stack or self.state.stack.is_complete
        self.images.grid.repaint()

    def save(self, path):
        self.choose_file(path)
        self.await_end(self.runner.main, self.window.documents.writer)
        assert path.exists()


def through_window(user, folder, shape, once_open):
    def before_tuning(run):
        if once_open:
            user.open(run.recipe, run.settings)
        return partial(user.see_result, run, not once_open)

    @cache
    def tune_the_last():
        user.see_result(tunings(folder, shape)[-1], opens=True)

    def before_saving(entry, name):
        tune_the_last()
        user.menu("File", entry)
        if dialog := user.dialog(PaperDialog):
            wait_until(lambda: dialog.proof and not dialog.busy)
            user.click(dialog.save_button)
        return partial(user.save, folder / name)

    def before_reopening():
        before_saving("Save workspace as", "again.pnpx")()
        return partial(user.see_measurement, partial(user.window.open, folder / "again.pnpx"))

    for name, recipe in simulations(folder).items():
        yield Feature(name, at_once(user.see_measurement, partial(user.open, recipe)))
    for run in tunings(folder, shape):
        yield Feature(run.name, partial(before_tuning, run))
    yield Feature("save a PNG", partial(before_saving, "Save result", "window.png"))
    yield Feature("save a workspace", partial(before_saving, "Save workspace as", "window.pnpx"))
    yield Feature("open a workspace", before_reopening)
    yield Feature("export the image figure", partial(before_saving, "Export image figure", "window.pdf"))
    if dialog := user.dialog(PaperDialog):
        dialog.reject()
    yield Feature("export the HTML report", partial(before_saving, "Export HTML", "window.html"))


def measure(interface, folders, only, once_open):
    """The cost of each feature at each size."""
    user = TimedUser(app.launch()) if interface == "window" else None
    if user:
        wait_until(lambda: user.state.scene)  # the first sample, which would otherwise replace what is opened here
    features = {"engine": through_engine, "command": through_command, "window": partial(through_window, user)}
    rows = defaultdict(dict)
    for size, folder in folders.items():
        for name, prepare in features[interface](folder, SIZES[size], once_open):
            if only in name:
                work = prepare()
                if user:
                    user.rest()
                before = time.process_time()
                memory, seconds = timed(work)
                rows[name][size] = Cost(
                    seconds, time.process_time() - before, memory if interface == "command" else None
                )
                print(interface, size, name, f"{seconds:.2f}", file=sys.stderr)
    if user:
        user.window.abandon()
    return rows


def warm_up(folder, only):
    """Or the engine would pay for the imports, and flatter the window."""
    tuning.warm_up(Settings())
    for feature in through_engine(folder, SIZES["64"], False):
        if only in feature.name:
            feature.prepare()()


def apart(work, *arguments):
    """On a thread that ends. OpenMP keeps a pool for each thread that has used it, and two pools slow each other."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(work, *arguments).result()


def growth(row, sizes):
    small, large = (sizes * 2)[-2:]
    if small == large or small not in row or large not in row:
        return ""
    pixels = math.prod(SIZES[large]) / math.prod(SIZES[small])
    pairs = zip(row[small].shown, row[large].shown, strict=True)
    return ", ".join(f"{(b / a) ** (1 / math.log10(pixels)):.1f}" for a, b in pairs)


def print_costs(costs, sizes):
    print("| through | feature |", " | ".join(sizes), "| growth |")
    for interface, rows in costs.items():
        for name, row in rows.items():
            cells = (", ".join(map(format, row[size].shown, (".2f", ".0f"))) if size in row else "" for size in sizes)
            measured = [size for size in sizes if size in row]
            print(f"| {interface} | {name} |", " | ".join(cells), f"| {growth(row, measured)} |")


def print_ratios(window, engine, sizes):
    def ratio(slow, fast):
        return f"{slow.seconds / fast.seconds:.2f} ({slow.processor_seconds / fast.processor_seconds:.2f})"

    print("\n| window / engine |", " | ".join(sizes), "|")
    for name, row in window.items():
        print(
            f"| {name} |",
            " | ".join(ratio(row[size], engine[name][size]) if size in row else "" for size in sizes),
            "|",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--through", nargs="+", default=["engine", "command", "window"])
    parser.add_argument("--only", default="", help="only the features whose name contains this")
    tip = "time a tuning from pressing Tune, with the file open and the window at rest; the engine's file is read too"
    parser.add_argument("--once-open", action="store_true", help=tip)
    arguments = parser.parse_args()
    with private_application() as scratch:
        folders = {size: scratch / size for size in ("64", *arguments.sizes)}
        for size, folder in folders.items():
            folder.mkdir()
            apart(write_inputs, folder, SIZES[size])
        apart(warm_up, folders["64"], arguments.only)
        options = {size: folders[size] for size in arguments.sizes}, arguments.only, arguments.once_open
        costs = {
            each: measure(each, *options) if each == "window" else apart(measure, each, *options)
            for each in arguments.through
        }
    print_costs(costs, arguments.sizes)
    if {"engine", "window"} <= costs.keys():
        print_ratios(costs["window"], costs["engine"], arguments.sizes)


if __name__ == "__main__":
    main()
