"""What a Tikhonov tuning found: the L-curve and the criteria against lambda, and contours over two lambdas."""

import math
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, Signal

# isort: split
import pyqtgraph as pg

from engine.files.figures.bands import Bands
from engine.files.figures.tikhonov import HIGHEST_RATIO, NAMES, LambdaPlane, Point, Sweep
from engine.methods.tikhonov.parameters import TikhonovParameters
from engine.records import Results
from engine.settings import METRICS, Metric
from explorer.window.views.plots.axis import Plot
from explorer.window.views.plots.contours import Contours, level_texts
from explorer.window.views.plots.figure import Figure, marker
from explorer.window.views.plots.legend import WITHIN_THE_PLANE, Legend
from explorer.window.views.plots.markers import UPRIGHT, Markers
from explorer.window.views.tikhonov.regularisers import caption
from explorer.window.widgets import theme

SCORE_AXES = {"psnr": "PSNR (dB)", "ssim": "SSIM"}
LARGE_MARK = 20  # the slider's, on an L-curve shown alone: this is the point that a class follows
HEADROOM = 0.2  # of the scores' range, for the markers that crowd at their peak
UNTUNED = "Tune with Tikhonov to see the L-curve, the criteria, and the λ that each of them picks."


def _log(values: Any) -> np.ndarray:
    values = np.asarray(values, float)
    return np.log10(np.where(values > 0, values, np.nan))


class _Clickable(Figure):
    """A figure whose points stand for candidates. It draws in the logarithms itself."""

    chosen = Signal(object)

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.results: Results | None = None
        self.scored_by: Metric = "psnr"
        self.key = Legend()
        self._targets: dict[Plot, tuple[np.ndarray, list[Point]]] = {}
        self.setToolTip("Click near a point to see its image")
        self.clicked.connect(self._choose)

    def set_results(self, results: Results | None, metric: Metric) -> None:
        self.results, self.scored_by = results, metric
        self.request_redraw()

    def _choose(self, position: QPointF) -> None:
        for plot, (places, points) in self._targets.items():
            if plot in self.ci.items and plot.vb.sceneBoundingRect().contains(position):
                at = plot.vb.mapSceneToView(position)
                offsets = (places - (at.x(), at.y())[: places.shape[1]]) / plot.vb.viewPixelSize()[: places.shape[1]]
                self.chosen.emit(points[np.nan_to_num(np.sum(offsets**2, axis=1), nan=np.inf).argmin()].parameters)


class CriteriaPlots(_Clickable):
    """With several regularisers the curves follow one line, along which all lambdas grow together."""

    def __init__(self) -> None:
        super().__init__("L-curve and criteria")
        self._has_truth = True
        self.ci.addItem(self.key, 0, 3)
        self.setToolTip(f"{self.toolTip()}. Several λ grow together here, and the weight is their root sum of squares.")
        self.noisy_parts = 1  # of one measured value: 2 where it is complex
        self.is_awaited = False  # whether a tuning is on its way
        self._lines = [pg.InfiniteLine() for _ in range(2)]
        self.slider_mark = pg.ScatterPlotItem()
        self.beyond_note = pg.TextItem()
        self._marked: Collection[str] = ()
        self._slider = TikhonovParameters((0,), ("",))
        self._regularisers: tuple[str, ...] = ()
        self._path = np.full((3, 1), np.nan)  # the logarithms of lambda and of the L-curve's coordinates

    def build(self) -> Iterator[None]:
        self.corner = self.add_plot(0, 0, "L-curve", "Residual ‖Ax − y‖", "Penalty ‖Lx‖", True, True, "lcurve")
        yield
        self.criteria = self.add_plot(0, 1, "Criteria", "Weight λ", "Ratio to least", log_x=True, name="criteria")
        yield
        self.error = self.add_plot(0, 2, "True score", "Weight λ", SCORE_AXES["psnr"], log_x=True, name="error")
        yield

    def mark_only(self, picks: Collection[str]) -> None:
        """Or all of them, if none is named."""
        if picks != self._marked:
            self._marked = picks
            self.request_redraw()

    def follow(self, slider: TikhonovParameters) -> None:
        """Move the slider's marks, which needs no redraw."""
        self._slider = slider
        is_comparable = slider.regularisers == self._regularisers
        place = float(np.nan_to_num(_log(math.hypot(*slider.lambdas) if is_comparable else 0), nan=-99))
        for line in self._lines:
            line.setPos(place)
        spot = [np.interp([place], self._path[0], each) for each in self._path[1:]]
        is_shown = is_comparable and bool(np.isfinite(spot).all())
        look = marker("manual", LARGE_MARK) if self.only else marker("manual")
        self.slider_mark.setData(*(spot if is_shown else ([], [])), **look)
        # The slider reaches further than the curve, at whose end its mark then waits.
        is_below, is_above = place < self._path[0, 0] - 1e-3, place > self._path[0, -1] + 1e-3
        self.beyond_note.setVisible(is_shown and bool(is_below or is_above))
        if is_shown and (is_below or is_above):
            self.beyond_note.setText("λ is smaller still" if is_below else "λ is larger still", theme.current().muted)
            self.beyond_note.setFont(theme.small_font())
            self.beyond_note.setAnchor((-0.15, 0.6) if is_below else (1.15, 0.4))
            self.beyond_note.setPos(spot[0][0], spot[1][0])

    def redraw(self) -> None:
        self._targets = {}
        if (sweep := Sweep.of(self.results or Results())) is None:
            self.set_message("Computing…" if self.is_awaited else UNTUNED)
            return
        self.set_message("")
        curve, values = sweep.points, sweep.values
        picks = {name: point for name, point in sweep.picks.items() if not self._marked or name in self._marked}
        self._regularisers = curve[0].parameters.regularisers
        at = {name: math.log10(point.size) for name, point in picks.items()}
        x = _log(sweep.sizes)
        ink = theme.stroke(theme.current().text, width=2)
        for plot in (self.corner, self.criteria, self.error):
            plot.vb.clear()

        self._path = np.array([x, _log(values("residual")), _log(values("seminorm"))])
        self.corner.vb.addItem(pg.PlotCurveItem(*self._path[1:], pen=ink, connect="finite"))
        spots = {name: tuple(_log([each.value("residual"), each.value("seminorm")])) for name, each in picks.items()}
        self.corner.vb.addItem(Markers(spots))
        for item in (self.slider_mark, self.beyond_note):
            self.corner.vb.addItem(item, ignoreBounds=True)
        self.slider_mark.setZValue(-1 if self.only else 1)  # the large one would hide a pick

        spots = {name: (at[name], 1.0) for name in picks if name != "oracle"}
        for name, ratios in sweep.ratios(self.noisy_parts).items():
            heights = np.minimum(ratios, 3 * HIGHEST_RATIO)
            self.criteria.vb.addItem(pg.PlotCurveItem(x, heights, pen=theme.pen(name), connect="finite"))
        self.criteria.vb.addItem(Markers(spots, UPRIGHT))
        self.criteria.setRange(xRange=(x[0], x[-1]), yRange=(0.9, HIGHEST_RATIO), padding=0.03)

        scores = values(self.scored_by)
        self._has_truth = has_truth = bool(np.isfinite(scores).any())
        self.show_parts()
        if has_truth:
            self.error.setLabel("left", SCORE_AXES[self.scored_by])
            self.error.vb.addItem(pg.PlotCurveItem(x, scores, pen=ink, connect="finite"))
            spots = {name: (at[name], point.value(self.scored_by)) for name, point in picks.items()}
            self.error.vb.addItem(Markers(spots))
            low, high = np.percentile(scores[np.isfinite(scores)], (0, 100))
            self.error.setRange(xRange=(x[0], x[-1]), yRange=(low, high + HEADROOM * (high - low)), padding=0.03)
        for plot, line in zip((self.criteria, self.error), self._lines, strict=True):
            line.setPen(theme.pen("manual", 1.5, dashed=True))
            plot.vb.addItem(line, ignoreBounds=True)
        self.follow(self._slider)
        self.key.set_contents({"Picks": {name: NAMES[name] for name in picks}, "": {"manual": "Slider"}})
        self._targets = {self.corner: (self._path[1:].T, curve), self.criteria: (x[:, None], curve)}
        self._targets |= {self.error: (x[:, None], curve)} if has_truth else {}

    def parts(self) -> dict[str, Plot]:
        return {name: plot for name, plot in super().parts().items() if self._has_truth or plot is not self.error}


class TwoLambdaContours(_Clickable):
    """The first two lambdas vary, and any others stay at the result's. Markers are the best within the plane."""

    def __init__(self) -> None:
        super().__init__("Contours over two lambdas")
        self.plots: list[Plot] = []
        self.keys = [self.key, Legend()]
        for key, column in zip(self.keys, (1, 3), strict=True):
            self.ci.addItem(key, 0, column)

    def build(self) -> Iterator[None]:
        for column in (0, 2):
            self.plots.append(self.add_plot(0, column, log_x=True, log_y=True))
            yield

    def parts(self) -> dict[str, Plot]:
        return {}  # each has a key of its own beside it, so they stay together

    def redraw(self) -> None:
        self._targets = {}
        if (plane := LambdaPlane.of(self.results or Results(), self.scored_by)) is None:
            self.set_message("Tick two or more regularisers and tune with Tikhonov to see contours over two λ.")
            return
        self.set_message("")
        points, xs, ys = plane.points, _log(plane.xs), _log(plane.ys)
        places = _log([point.parameters.lambdas[:2] for point in points])
        best = {name: tuple(_log(spot)) for name, spot in plane.bests.items()}
        for plot, key, name in zip(self.plots, self.keys, plane.shown, strict=True):
            grid = plane.values(name)
            bands, contours = Bands.of(grid, higher_is_better=name in METRICS), Contours()
            contours.set_grid(xs, ys, grid, plane.tried, bands)
            contours.kept_clear = [QPointF(*spot) for spot in best.values()]
            plot.vb.clear()
            plot.vb.addItem(contours)
            plot.vb.addItem(Markers(best))
            plot.setRange(xRange=(xs[0], xs[-1]), yRange=(ys[0], ys[-1]), padding=0.04)
            for side, index, regulariser in zip(
                ("bottom", "left"), "₁₂", points[0].parameters.regularisers, strict=False
            ):
                plot.setLabel(side, f"λ{index} ({caption(regulariser)})")
                plot.getAxis(side).resizeEvent()  # centres the new label
            marks = {WITHIN_THE_PLANE: {each: NAMES[each] for each in best}}
            key.set_contents(marks, NAMES[name], level_texts(bands) if bands else ())
            self._targets[plot] = places, points
        self.restyle()
