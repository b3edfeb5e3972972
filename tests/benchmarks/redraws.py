"""How long each view takes to redraw and paint, at its largest ordinary load.

    python -m tests.benchmarks.redraws

The plots hold the 6,250 evaluations of the paper's grid, and the images are 12-megapixel colour. The budget is 50 ms.
"""

import math
import statistics
import time
from itertools import product

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QApplication

from engine.files.workspace import Pin
from engine.methods.pnp.parameters import PnpParameters
from engine.problem import BlurProblem, Region
from engine.records import Evaluation, Pick, Results, Summary, Tile, best_of
from engine.scene import Recipe, Scene
from engine.settings import PAPER_GRID, Settings
from explorer.window.views.entries import entries
from explorer.window.views.images.area import ImageArea
from explorer.window.views.layout import DEFAULTS
from explorer.window.views.picks import PicksTable
from explorer.window.views.pnp.curves import Curves
from explorer.window.views.pnp.landscape import Landscape
from explorer.window.widgets import theme
from tests.explorer.driver import pause, private_application

CRITERIA = ("gcv", "sure", "wgcv", "wsure", "heldout", "guarded")


def paper_sized_results(image):
    evaluations = []
    spans = (PAPER_GRID.mu0, PAPER_GRID.alpha, PAPER_GRID.lam)
    for mu0, alpha, lam, k in product(*(span.values() for span in spans), range(1, PAPER_GRID.iterations + 1)):
        loss = 1 + 0.05 * math.log10(lam / 3e-4) ** 2 + 0.02 * math.log10(mu0 * alpha**k) ** 2 + 0.3 / k
        values = dict.fromkeys(CRITERIA, 4e-4 * loss) | {"ssim": 0.9 / loss, "psnr": 30 / loss}
        evaluations.append(Evaluation(PnpParameters(k, mu0, alpha, lam), values))
    picks = {name: Pick(best_of(evaluations, "gcv"), image) for name in ("result", *CRITERIA, "oracle")}
    return Results(evaluations, picks, Summary("guarded", "", 0.02, True, "cpu"))


def report(name, widget, change):
    widget.show()
    times = []
    for _ in range(12):
        pause(20)
        start = time.thread_time()
        change()
        widget.grab()
        times.append(1000 * (time.thread_time() - start))
    show(name, times)
    widget.hide()


def report_steps(name, landscape):
    """Each step is a turn of the event loop, and repaints what it changed."""
    landscape.show()
    pause(500)
    times = []
    for _ in range(4):
        landscape.figure.begin_redraw()
        has_more = True
        while has_more:
            start = time.thread_time()
            has_more = landscape.figure.step()
            QApplication.sendPostedEvents()
            QApplication.sendPostedEvents()
            times.append(1000 * (time.thread_time() - start))
    show(name, times)
    landscape.hide()


def show(name, times):
    print(f"{name:32}{times[0]:8.1f}{statistics.median(times):8.1f}{max(times[1:]):8.1f}")


def main():
    theme.apply(dark=False)
    measured, restored = np.random.default_rng(0).random((2, 3000, 4000, 3), np.float32)
    results = paper_sized_results(restored)
    curves, landscape, table, area = Curves(), Landscape(), PicksTable(), ImageArea()
    for widget, size in ((curves, (800, 500)), (landscape, (800, 500)), (table, (300, 400)), (area, (1600, 500))):
        widget.resize(*size)
    curves.set_results(results)
    landscape.set_results(results)

    scene = Scene(Recipe(), BlurProblem(measured, np.ones((1, 1))))

    def new_entries():
        return entries({"pnp": results}, {"pin": Pin(Pick(results.evaluations[0], measured), scene, Settings())})

    def pan():
        area.lens.look(area.lens.centre + QPointF(9, 9), 4)

    print(f"{'ms of the GUI thread':32}{'first':>8}{'median':>8}{'worst':>8}")
    report("curves", curves, curves.refresh)
    report("landscape, one pair", landscape, landscape.figure.refresh)
    landscape.pair_choice.setCurrentText("All six pairs")
    report("landscape, six pairs: repaint", landscape, lambda: None)
    report_steps("landscape, six pairs: a step", landscape)
    report("picks table", table, lambda: table.set_entries(new_entries()))
    area.set_problem(BlurProblem(measured, np.ones((1, 1))))
    area.compare_with("difference")
    report("images, new result", area, lambda: area.set_entries(new_entries()))
    report("images, zoomed pan", area, pan)
    area.resize(1600, 960)
    area.compare_with(None)
    area.arrange(DEFAULTS["photograph"])
    report("before and after, zoomed pan", area, pan)
    area.fit()
    report("before and after, new result", area, lambda: area.set_entries(new_entries()))
    regions = [Region(top, left, 500, 500) for top, left in product(range(0, 3000, 500), range(0, 4000, 500))]
    tiles = tuple(Tile(restored[region.slices].copy(), region) for region in regions)
    report("before and after, the last tile", area, lambda: area.set_tiles({area.shown: tiles}))
    area.lens.look(area.lens.centre, 2.2)  # the most pixels that are read: all of those in view
    report("the last tile, zoomed", area, lambda: area.set_tiles({area.shown: tiles}))
    area.set_tiles({})
    area.resize(1600, 500)
    area.arrange(DEFAULTS["research"])
    area.line.click()
    report("images with a profile", area, lambda: (pan(), area.profile.refresh()))
    area.slow.close()


if __name__ == "__main__":
    with private_application():
        main()
