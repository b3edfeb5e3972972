"""Filled contours of a landscape with cliffs, and their key."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from contourpy import contour_generator
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPainterPath, QPen

# isort: split
import pyqtgraph as pg
from pyqtgraph.graphicsItems.ScatterPlotItem import Symbols, drawSymbol

from explorer.window.views.plots.axis import number_text
from explorer.window.views.plots.figure import marker
from explorer.window.widgets import theme

DROPS = (1, 0.5, 0.25, 0.1, 0.04, 0.012)  # of each level below the best value, as parts of a typical drop


@dataclass(frozen=True)
class Bands:
    """Levels that crowd towards the best value: evenly spaced ones would show the cliffs and not the hilltop."""

    best: float
    levels: tuple[float, ...]  # from worst to best

    @classmethod
    def of(cls, values: np.ndarray, higher_is_better: bool) -> "Bands | None":
        sign = 1 if higher_is_better else -1
        heights = sign * values[np.isfinite(values)]
        if not heights.size:
            return None
        top = float(heights.max())
        drops = top - heights[heights < top - 1e-9 * abs(top)]
        # Where most of the plane lies below a cliff, the few points on the hill still set the scale.
        typical = min(np.percentile(drops, 70), 30 * np.percentile(drops, 10) + 0.1 * abs(top)) if drops.size else 0
        levels = {_rounded_down(top - part * typical, part * typical) for part in DROPS if typical}
        return cls(sign * top, tuple(sign * level for level in sorted(levels)))

    def depth(self, values: Any) -> np.ndarray:
        """The logarithm of the drop from the best value, in which a cliff is gentle enough to interpolate."""
        soft = abs(self.best - self.levels[-1]) if self.levels else 1
        return np.log(np.abs(self.best - np.asarray(values, float)) + 4 * soft)

    def band(self, value: float) -> int:
        return sum(abs(value - self.best) <= abs(level - self.best) for level in self.levels)

    def colours(self) -> list[QColor]:
        """One for each band, from the worst."""
        shades = theme.colour_map()
        return [shades.mapToQColor(part) for part in np.linspace(1, 0.08, len(self.levels) + 1)[::-1]]

    def labels(self) -> list[str]:
        return [number_text(level, 6) for level in self.levels]


def _rounded_down(value: float, error: float) -> float:
    """The roundest number that lies below `value` by less than about half of `error`."""
    step = 10.0 ** math.floor(math.log10(error / 2))
    step *= 5 if 10 * step <= error else 1
    return float(f"{math.floor(value / step) * step:.12g}")


def bridged(xs: np.ndarray, ys: np.ndarray, values: np.ndarray, tried: np.ndarray) -> np.ndarray:
    """Fill each untried point that lies between tried ones in its row or column. A diverged point stays a gap."""
    values, tried = values.copy(), tried.copy()
    for grid, known, along in ((values, tried, xs), (values.T, tried.T, ys), (values, tried, xs)):
        for row in np.flatnonzero((known.sum(axis=1) > 1) & ~known.all(axis=1)):
            there = known[row].copy()
            between = (along > along[there][0]) & (along < along[there][-1]) & ~there
            grid[row, between] = np.interp(along[between], along[there], grid[row, there])
            known[row] |= between
    return values


class Contours(pg.GraphicsObject):
    """Bands over a grid with gaps, in plot coordinates."""

    def __init__(self) -> None:
        super().__init__()
        self.shapes: list[tuple[QPainterPath, QColor]] = []
        self._bounds = QRectF()
        self.setZValue(-10)

    def set_grid(
        self, xs: np.ndarray, ys: np.ndarray, values: np.ndarray, tried: np.ndarray, bands: Bands | None
    ) -> None:
        self.prepareGeometryChange()
        self.shapes, self._bounds = [], QRectF()
        if bands is not None and min(values.shape) > 1:
            depth = np.ma.masked_invalid(bridged(xs, ys, bands.depth(values), tried))
            tracer = contour_generator(xs, ys, depth, fill_type="ChunkCombinedOffset")
            # Each band is painted over the worse ones, so no hairline shows between them.
            for limit, colour in zip((math.inf, *bands.depth(bands.levels)), bands.colours(), strict=True):
                traced: Any = tracer.filled(-math.inf, limit)
                (points,), (starts,) = traced
                if points is not None:
                    joined = np.ones(len(points), bool)
                    joined[starts[1:] - 1] = False
                    self.shapes.append((pg.arrayToQPath(*points.T, connect=joined), colour))
            self._bounds = QRectF(QPointF(xs[0], ys[0]), QPointF(xs[-1], ys[-1]))
        self.update()

    def boundingRect(self) -> QRectF:
        return self._bounds

    def paint(self, painter: QPainter, *_: Any) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for path, colour in self.shapes:
            painter.setBrush(colour)
            painter.setPen(theme.stroke(colour.darker(118)))
            painter.drawPath(path)


class Legend(pg.GraphicsWidget):
    """A column beside the contours: what each band means, and under it what each marker means."""

    def __init__(self) -> None:
        super().__init__()
        self.title = ""
        self.bands: Bands | None = None
        self.marks: dict[str, str] = {}

    def set_contents(self, title: str, bands: Bands | None, marks: dict[str, str]) -> None:
        """`marks` gives the label for each name in `theme`; "path" is drawn as a dotted line."""
        self.title, self.bands, self.marks = title, bands, marks
        metrics = QFontMetricsF(theme.small_font())
        texts = [title, *marks.values(), *(bands.labels() if bands else ())]
        self.setFixedWidth(max(map(metrics.horizontalAdvance, texts)) + 1.6 * metrics.height())
        self.update()

    @property
    def least_height(self) -> float:
        return (1.6 + len(self.marks) + 2 * bool(self.bands)) * QFontMetricsF(theme.small_font()).height()

    def paint(self, painter: QPainter, *_: Any) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(theme.small_font())
        colours = self.bands.colours()[::-1] if self.bands else []
        line, width = QFontMetricsF(theme.small_font()).height(), self.width()
        step = min(1.15 * line, max(self.height() / (1.6 + len(colours) + len(self.marks)), line))
        band = min(step, (self.height() - (1.6 + len(self.marks)) * step) / max(len(colours), 1))
        indent = 1.5 * line

        def write(text: str, left: float, middle: float) -> None:
            painter.setPen(QColor(theme.current().text))
            box = QRectF(left, middle - line, width - left + 8, 2 * line)
            painter.drawText(box, Qt.AlignmentFlag.AlignVCenter, text)

        write(self.title, 0.2 * line, 0.5 * step)
        if self.bands and band > 1:
            for index, colour in enumerate(colours):
                painter.fillRect(QRectF(0.2 * line, 1.2 * step + index * band, line, band + 0.5), colour)
            for index, label in list(enumerate(self.bands.labels()[::-1], start=1))[:: math.ceil(0.85 * line / band)]:
                write(label, indent, 1.2 * step + index * band)
        for index, (name, label) in enumerate(self.marks.items(), start=2):
            middle = len(colours) * max(band, 0) + index * step
            write(label, indent, middle)
            painter.save()
            painter.translate(0.7 * line, middle)
            if name == "path":
                painter.setPen(path_pen())
                painter.drawLine(QPointF(-line / 2, 0), QPointF(line / 2, 0))
            else:
                look = marker(name, 10)
                drawSymbol(painter, Symbols[look["symbol"]], look["size"], pg.mkPen(None), look["brush"])
            painter.restore()


def path_pen() -> QPen:
    return theme.stroke(theme.current().text, 1.2, Qt.PenStyle.DotLine)
