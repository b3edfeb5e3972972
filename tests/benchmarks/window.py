"""How quickly the window shows, answers and stops, on the first sample (256x256), and what it adds to a tuning.

    python -m tests.benchmarks.window [--repeats 3]

The window's own figures are wall-clock times, so run this on a quiet machine.
"""

import argparse
import statistics
import subprocess
import sys
import time

from PySide6.QtCore import QEventLoop, Qt, QTimer

from engine import tuning
from engine.records import Results
from explorer.window import app
from explorer.window.workers.worker import running_threads
from tests.explorer.driver import User, pause, private_application, wait_until

# A fresh interpreter, through the real command, that reports its first paint.
FIRST_PAINT = """
import os
from explorer import cli
from explorer.window import app
from explorer.window.widgets import preferences

preferences.QSettings.setPath(preferences.QSettings.IniFormat, preferences.QSettings.UserScope, {folder!r})
app.Window.paintEvent = lambda window, event: (print(flush=True), os._exit(0))
cli.main([])
"""


def seconds_to_first_paint(folder):
    started = time.perf_counter()
    code = FIRST_PAINT.format(folder=str(folder))
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        assert child.stdout.readline(), "the window did not open"
        return time.perf_counter() - started


def timed(act):
    started = time.perf_counter()
    act()
    return time.perf_counter() - started


class Stalls:
    """The gaps between the ticks of a fast timer: for that long, the window answered nothing."""

    def __init__(self):
        self.gaps, self._last = [], time.perf_counter()
        self.timer = QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
        self.timer.timeout.connect(self._tick)
        self.timer.start()

    def _tick(self):
        now = time.perf_counter()
        self.gaps.append(now - self._last)
        self._last = now


def until(signal, condition):
    """Waits without polling, which would take time from the run being measured."""
    loop = QEventLoop()
    signal.connect(loop.quit)
    while not condition():
        loop.exec()
    signal.disconnect(loop.quit)


def measure(user):
    state, runner, times = user.state, user.runner, {}
    times["engine"] = timed(lambda: Results().run(tuning.tune(state.scene.problem, state.settings, state.scene.truth)))

    started = time.perf_counter()
    user.click(user.buttons["tune"])
    until(state.results_changed, lambda: state.pick(("pnp", "result")))
    times["first"] = time.perf_counter() - started
    until(runner.changed, lambda: not runner.main.busy)
    times["window"] = time.perf_counter() - started
    assert user.results.finished
    runner.stop()

    stalls = Stalls()
    user.click(user.buttons["tune"])
    until(runner.changed, lambda: not runner.main.busy)
    pause(5000)  # the landscape fills in
    stalls.timer.stop()
    times["stall"] = max(stalls.gaps)

    user.click(user.buttons["tune"])
    pause(2000)
    times["stop"] = timed(lambda: (user.click(user.buttons["stop"]), wait_until(lambda: not running_threads())))
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    with private_application() as folder:
        visible = statistics.median(seconds_to_first_paint(folder) for _ in range(repeats))
        user = User(app.launch())
        warmed = []
        user.window.loader.warmed.connect(lambda: warmed.append(True))
        wait_until(lambda: warmed)
        user.settle()
        runs = [measure(user) for _ in range(repeats)]
        user.window.abandon()
    added = statistics.median(run["window"] / run["engine"] - 1 for run in runs)
    median = {name: statistics.median(run[name] for run in runs) for name in runs[0]}
    print("| measure | result | target |\n| --- | --- | --- |")
    print(f"| launch to a visible window | {visible:.2f} s | 1.5 s |")
    print(f"| Tune to the first reconstruction | {median['first']:.2f} s | 2 s |")
    print(f"| longest stall of the event loop | {1000 * max(run['stall'] for run in runs):.0f} ms | 50 ms |")
    print(f"| Stop to an idle engine | {max(run['stop'] for run in runs):.2f} s | 0.5 s |")
    print(f"| a tuning: window {median['window']:.1f} s, bare engine {median['engine']:.1f} s | {added:+.0%} | +10% |")


if __name__ == "__main__":
    main()
