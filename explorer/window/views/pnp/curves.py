"""The criteria and the score against the iteration: one strip each, since their units and sizes differ."""

import math
from collections.abc import Iterator

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QColor, QFontMetrics

# isort: split
import pyqtgraph as pg

from engine.methods.pnp.parameters import PnpParameters
from engine.records import Evaluation, Results, best_of
from engine.settings import LABELS, METRICS, Metric
from explorer.window.views.plots.axis import Plot, number_text
from explorer.window.views.plots.figure import LIVE_PACE_MS, Figure, marker
from explorer.window.views.pnp.series import Series, SeriesIndex
from explorer.window.widgets import theme

MOST_FAINT_RUNS = 24
LOG_FROM = 8  # the ratio of largest to smallest value from which the axis is logarithmic


class Track:
    """One value's plot: the chosen run in bold with its best iteration marked, the newest dashed, others faint."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.plot = plot = Plot()
        self.title = pg.LabelItem(parent=plot.vb)
        corner = (1, 1) if name in METRICS else (1, 0)  # which the curve leaves free
        self.title.anchor(corner, corner, (-2, 2 if name in METRICS else -3))
        self.faint, self.newest, self.bold = (pg.PlotCurveItem(connect="finite") for _ in range(3))
        self.best = pg.ScatterPlotItem()
        self.best_iteration: int | None = None
        for item in (self.faint, self.newest, self.bold, self.best):
            plot.getViewBox().addItem(item, ignoreBounds=True)
        plot.getAxis("bottom").whole = True

    def draw(self, chosen: Series, newest: Series, others: list[Series], last: int, decides: bool) -> None:
        values = self._points([chosen])[1]
        guide = values if np.isfinite(values).any() else self._points([newest, *others])[1]
        low, high = self._range(guide[np.isfinite(guide)])
        log = self.name not in METRICS and low > 0 and high > LOG_FROM * low
        self.plot.getAxis("left").setLogMode(log)
        low, high = (math.log10(low), math.log10(high)) if log else (low, high)

        def placed(values: np.ndarray) -> np.ndarray:
            with np.errstate(all="ignore"):  # a line to a point far off the plot is slow to paint
                return (np.log10(values) if log else values).clip(low - 3 * (high - low), high + 3 * (high - low))

        faint = QColor(theme.current().muted)
        faint.setAlpha(55)
        for item, runs, pen in (
            (self.faint, others, theme.stroke(faint)),
            (self.newest, [newest], theme.pen(self.name, 1, dashed=True)),
            (self.bold, [chosen], theme.pen(self.name, 2.5)),
        ):
            x, y = self._points(runs)
            item.setData(x, placed(y), pen=pen, connect="finite")
        self.best.clear()
        best = best_of(chosen.values(), self.name)
        self.best_iteration = next((k for k, each in chosen.items() if each is best), None)
        if best is not None:
            height = placed(np.array([best.values[self.name]]))
            self.best.setData([self.best_iteration], height, **marker(self.name, 10))
        title = f"<b>{LABELS.get(self.name, self.name)}</b>{' decides' * decides}"
        style = {"color": theme.colour(self.name), "size": f"{theme.figure_font().pointSizeF()}pt"}
        if title != self.title.text or any(self.title.opts.get(key) != value for key, value in style.items()):
            self.title.setText(title, **style)
            self.title.resize(self.title.minimumSize())
        margin = 0.24 * (high - low)
        self.plot.setRange(xRange=(1 - 0.04 * last, 1.05 * last), yRange=(low - margin, high + margin), padding=0)

    def _points(self, runs: list[Series]) -> tuple[np.ndarray, np.ndarray]:
        """The runs end to end, with a gap after each and wherever one diverged."""
        points = []
        for run in runs:
            points += [(k, evaluation.values.get(self.name, math.nan)) for k, evaluation in sorted(run.items())]
            points.append((1, math.nan))
        x, y = np.array(points, float).reshape(-1, 2).T
        return x, np.where(np.isfinite(y), y, np.nan)

    def _range(self, values: np.ndarray) -> tuple[float, float]:
        """The first iterations are often far worse than the rest; they may leave the plot, so that the best shows."""
        if not values.size:
            return 0, 1
        sign = -1 if self.name in METRICS else 1
        best, typical, worst = np.percentile(sign * values, (0, 65, 100))
        if values.size > 4 and typical > best:
            worst = min(worst, best + 4 * (typical - best))
        low, high = sorted((sign * float(best), sign * float(worst)))
        spread = (abs(low) or 1) * 0.01
        return (low, high) if high - low > 1e-4 * spread else (low - spread, high + spread)


class Curves(Figure):
    point_chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__("Criteria against the iteration", LIVE_PACE_MS)
        self.tracks: dict[str, Track] = {}
        self._made: dict[str, Track] = {}
        self._results: Results | None = None
        self._focus: PnpParameters | None = None
        self._metric: Metric = "psnr"
        self._runs = SeriesIndex()
        self._chosen: Series = {}
        self.ci.setSpacing(3)
        self.scene().sigMouseMoved.connect(self._describe)
        self.clicked.connect(self._choose)

    def set_results(self, results: Results | None, focus: PnpParameters | None = None, metric: Metric = "psnr") -> None:
        """`focus` chooses the bold run, which is otherwise that of the result."""
        self._results, self._focus, self._metric = results, focus, metric
        self.request_redraw()

    def parts(self) -> dict[str, Plot]:
        return {name: track.plot for name, track in self.tracks.items()}

    def redraw_in_steps(self) -> Iterator[None]:
        results, runs = self._results, self._runs
        runs.follow(results)
        if results is None or runs.newest is None:
            self._chosen = {}
            self.set_message("The criteria appear here, iteration by iteration, as PnP is tuned.")
            return
        deciding = results.summary.criterion if results.summary else "gcv"
        names = [self.only] if self.only in runs.names else runs.featured(deciding, self._metric)
        for name in names:
            if name not in self._made:  # a plot is slow to build
                yield
                self._made[name] = Track(name)
        self.set_message("")
        if names != list(self.tracks):
            yield
            self._arrange(names)
            yield
        self._even_out()
        newest = runs.through(runs.newest.parameters if runs.newest else None)
        result = results.picks["result"].evaluation.parameters if "result" in results.picks else None
        self._chosen = next(filter(None, map(runs.through, (self._focus, result))), newest)
        if results.finished or newest is self._chosen:
            newest = {}
        others = [run for run in runs.all.values() if next(iter(run.values())).stage == "search"][-MOST_FAINT_RUNS:]
        last = max(2, *self._chosen, *newest)
        for name, track in self.tracks.items():
            track.draw(self._chosen, newest, others, last, decides=name == deciding and bool(others))

    def _arrange(self, names: list[str]) -> None:
        self.tracks = {name: self._made[name] for name in names}
        self.ci.clear()
        for row, (name, track) in enumerate(self.tracks.items()):
            self.ci.addItem(track.plot, row, 0)
            track.plot.setLabel("bottom", "Iteration <b>k</b>" if name == names[-1] else "")
            track.plot.getAxis("bottom").setStyle(showValues=name == names[-1])
        self.restyle()

    def _even_out(self) -> None:
        width = QFontMetrics(theme.small_font()).horizontalAdvance("−0.00·10⁻⁴")
        for track in self.tracks.values():  # all equally wide and high, so that their best iterations can be compared
            track.plot.getAxis("left").setWidth(width)
            track.plot.setPreferredHeight(
                self.height() / len(self.tracks) + track.plot.getAxis("bottom").maximumHeight()
            )

    def _evaluation_at(self, position: QPointF) -> Evaluation | None:
        for track in self.tracks.values():
            if track.plot.getViewBox().sceneBoundingRect().contains(position):
                return self._chosen.get(round(track.plot.getViewBox().mapSceneToView(position).x()))
        return None

    def _describe(self, position: QPointF) -> None:
        evaluation = self._evaluation_at(position)
        self.setCursor(Qt.CursorShape.PointingHandCursor if evaluation else Qt.CursorShape.ArrowCursor)
        lines = ["Bold: the run on show, with its best iteration marked. Dashed: the run being tried. Faint: others."]
        if evaluation:
            values = (f"{LABELS.get(name, name)} {number_text(value, 4)}" for name, value in evaluation.values.items())
            lines = [evaluation.parameters.describe(), *values, "Click to see this iteration"]
        self.setToolTip("\n".join(lines))

    def _choose(self, position: QPointF) -> None:
        if evaluation := self._evaluation_at(position):
            self.point_chosen.emit(evaluation.parameters)
