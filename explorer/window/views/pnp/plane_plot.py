"""One plane through the four PnP parameters: its contours, the points tried, and each criterion's best."""

import cmath
import math
from collections import defaultdict

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QFontMetrics

# isort: split
import pyqtgraph as pg

from engine.files.figures.bands import Bands
from engine.methods.pnp.grid import SYMBOLS
from engine.methods.pnp.parameters import Axis, PnpParameters
from engine.methods.pnp.planes import Pair, Plane
from engine.records import Evaluation
from engine.settings import Parameters
from explorer.window.views.plots.axis import Plot
from explorer.window.views.plots.contours import Contours, band_colours, path_pen
from explorer.window.views.plots.figure import marker
from explorer.window.widgets import theme

MEANINGS: dict[Axis, tuple[str, str]] = {  # in full, and for a small plot
    "iterations": ("number of iterations", "iterations"),
    "mu0": ("first penalty", "penalty"),
    "alpha": ("growth of the penalty", "growth"),
    "lam": ("weight of the prior", "weight"),
}
LOGARITHMIC = ("mu0", "lam")
MOST_DOTS = 150
EDGE = 1.1  # marker sizes of room around a plane, for those that stand on its rim


def placed(axis: Axis, values: object) -> np.ndarray:
    """Parameter values as plot coordinates."""
    array = np.asarray(values, float)
    return np.log10(array) if axis in LOGARITHMIC else array


class PlanePlot(Plot):
    def __init__(self, pair: Pair) -> None:
        super().__init__()
        self.pair = pair
        self.plane: Plane | None = None
        self.bests: dict[str, Evaluation] = {}
        self.picks: dict[str, Evaluation] = {}  # those that lie in the plane
        self._size = 14
        self._hairs = [pg.InfiniteLine(angle=angle) for angle in (90, 0)]  # that cross at the overall pick
        self._extent: list[np.ndarray] = []
        self.contours = Contours()
        self.path = pg.PlotCurveItem()
        self.dots, self.markers, self.spot = (pg.ScatterPlotItem() for _ in range(3))
        for item in (self.contours, *self._hairs, self.dots, self.path, self.markers, self.spot):
            self.vb.addItem(item, ignoreBounds=True)
        self.showGrid(False, False)
        for side, axis in zip(("bottom", "left"), pair, strict=True):
            self.getAxis(side).setLogMode(axis in LOGARITHMIC)
            self.getAxis(side).setStyle(tickLength=3)
            self.getAxis(side).whole = axis == "iterations"
        self.vb.sigResized.connect(self._fit_ranges)
        self.vb.sigResized.connect(self._fit_labels)
        self._fit_labels()

    def point(self, parameters: Parameters) -> tuple[float, float]:
        x, y = (float(placed(axis, getattr(parameters, axis))) for axis in self.pair)
        return x, y

    def draw(
        self,
        plane: Plane,
        value: str,
        bands: Bands | None,
        judges: dict[str, str],
        picks: dict[str, Evaluation | None],
        small: bool,
    ) -> None:
        """`judges` gives, for each marker, the value whose best it marks."""
        self.plane, self._size = plane, 10 if small else 13
        self.contours.set_grid(*self._nodes(), plane.values(value), plane.tried, bands)
        self.bests = {name: best for name, judge in judges.items() if (best := plane.best(judge)) is not None}
        within = {each.parameters for each in plane.points.values()}
        self.picks = {name: pick for name, pick in picks.items() if pick and pick.parameters in within}
        self.contours.kept_clear = [
            QPointF(*self.point(each.parameters)) for each in (self.bests | self.picks).values()
        ]
        pick = self.picks.get("result")
        self.contours.crossing = crossing = QPointF(*self.point(pick.parameters)) if pick else None
        for hair in self._hairs:
            hair.setVisible(crossing is not None)
            hair.setPen(theme.pen("result", 1, dashed=True))
            hair.setPos(crossing or QPointF())

    def frame(self, searched: list[Parameters]) -> None:
        """Show the contours, or until there are some, wherever the search has been."""
        others = np.array([self.point(each) for each in ([] if self.contours.shapes else searched)]).reshape(-1, 2)
        self._extent = [np.append(nodes, more) for nodes, more in zip(self._nodes(), others.T, strict=True)]
        self._fit_ranges()

    def draw_search(self, tried: list[Evaluation], path: list[Evaluation], value: str, bands: Bands | None) -> None:
        """The search's candidates, projected onto the plane. Until there are contours, dots carry the colours."""
        assert self.plane is not None
        self.path.setData(*self._points(path).T, pen=path_pen())
        if self.contours.shapes or bands is None:
            points = np.unique(self._points(tried[-MOST_DOTS:]), axis=0)
            self.contours.dots = [QPointF(*point) for point in points]
            self.dots.setData(
                pos=points, size=self._size // 4 + 3, pen=theme.current().surface, brush=theme.current().text
            )
            return
        dots = [
            each for each in (*tried, *self.plane.points.values()) if math.isfinite(each.values.get(value, math.nan))
        ]
        brushes = [pg.mkBrush(colour) for colour in band_colours(len(bands.levels) + 1)]
        fills = [brushes[bands.band(each.values[value])] for each in dots[-MOST_DOTS:]]
        self.dots.setData(
            pos=self._points(dots[-MOST_DOTS:]), size=self._size - 3, pen=theme.current().muted, brush=fills
        )

    def node_at(self, position: QPointF) -> tuple[int, int] | None:
        """The row and column nearest to a point of the scene, if that is in this plot."""
        if self.plane is None or not self.plane.tried.size or not self.vb.sceneBoundingRect().contains(position):
            return None
        point, (xs, ys) = self.vb.mapSceneToView(position), self._nodes()
        return int(np.abs(ys - point.y()).argmin()), int(np.abs(xs - point.x()).argmin())

    def show_spot(self, parameters: PnpParameters | None) -> None:
        points = [] if parameters is None else [self.point(parameters)]
        self.spot.setData(pos=points, size=18, symbol="s", brush=None, pen=theme.stroke(theme.current().text, 1.5))

    def _fit_ranges(self) -> None:
        if self._extent:
            ranges, size = [], marker("gcv", self._size)["size"]
            for axis, values, pixels in zip(self.pair, self._extent, self.vb.size().toTuple(), strict=True):
                rim = EDGE * size / max(pixels - 2 * EDGE * size, 4 * size)
                margin = np.ptp(values) * rim or (1 if axis == "iterations" else 0.3)
                ranges.append((values.min() - margin, values.max() + margin))
            self.setRange(xRange=ranges[0], yRange=ranges[1], padding=0)
            self._place_markers()

    def _fit_labels(self) -> None:
        width = QFontMetrics(theme.figure_font()).horizontalAdvance
        for side, axis, room in zip(("bottom", "left"), self.pair, self.vb.size().toTuple(), strict=True):
            meaning = next((text for text in MEANINGS[axis] if width(f"μ₀ {text}") < room + 8), "")
            label = f"<b>{SYMBOLS[axis]}</b> {meaning}"
            if label != self.getAxis(side).labelText:
                self.setLabel(side, label)
                self.getAxis(side).resizeEvent()  # centres it

    def _points(self, evaluations: list[Evaluation]) -> np.ndarray:
        return np.transpose(
            [placed(axis, [getattr(each.parameters, axis) for each in evaluations]) for axis in self.pair]
        )

    def _nodes(self) -> tuple[np.ndarray, np.ndarray]:
        assert self.plane is not None
        return placed(self.pair[0], self.plane.xs), placed(self.pair[1], self.plane.ys)

    def _place_markers(self) -> None:
        """Criteria often agree. Their markers then stand in a rosette about the point, so that none is hidden."""
        marked = {name: self.point(each.parameters) for name, each in (self.bests | self.picks).items()}
        pick = marked.pop("result", None)
        together = defaultdict(list)
        for name, point in marked.items():
            together[point].append(name)
        (left, right), (bottom, top) = self.viewRange()
        across, up = (right - left) / max(self.vb.width(), 1), (top - bottom) / max(self.vb.height(), 1)
        spots = []
        for (x, y), names in together.items():
            radius = 0 if len(names) == 1 else self._size * (0.3 + 0.12 * len(names))
            radius = max(radius, 1.15 * self._size) if (x, y) == pick else radius
            for index, name in enumerate(names):
                shift = cmath.rect(radius * theme.mark_scale(), math.tau * (index / len(names) + 1 / 8))
                spots.append({"pos": (x + shift.real * across, y + shift.imag * up), **marker(name, self._size)})
        if pick is not None:
            spots.append({"pos": pick, **marker("result", 1.25 * self._size)})
        self.markers.setData(spots)
