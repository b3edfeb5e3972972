"""Filled contours of a landscape with cliffs, with their levels written on them."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from contourpy import contour_generator
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPainterPath, QPen, QTransform

# isort: split
import pyqtgraph as pg

from engine.files.figures.bands import Bands, bridged
from explorer.window.views.plots.axis import number_text
from explorer.window.widgets import theme

Label = tuple[str, np.ndarray, QColor]  # a level's number, the points of its line, and the band inside it
DOT = QPointF(3, 3)
LABEL_PLACES = sorted(np.linspace(0, 1, 16), key=lambda part: abs(part - 0.5))  # along a line, in the order tried


def band_colours(count: int) -> list[QColor]:
    """From the worst band to the best."""
    shades = theme.colour_map()
    return [shades.mapToQColor(part) for part in np.linspace(1, 0.05, count)[::-1]]


def level_texts(bands: Bands) -> list[str]:
    return [number_text(level, 6) for level in bands.levels]


class Contours(pg.GraphicsObject):
    """Bands over a grid with gaps, in plot coordinates."""

    def __init__(self) -> None:
        super().__init__()
        self.shapes: list[tuple[QPainterPath, QColor]] = []
        self.labels: list[Label] = []
        self.kept_clear: list[QPointF] = []  # where markers stand
        self.dots: list[QPointF] = []  # which would read as decimal points
        self.crossing: QPointF | None = None  # of two lines that lie over the contours
        self._placed: list[tuple[str, QRectF, QColor]] = []
        self._placed_for: object = None
        self._bounds = QRectF()
        self.setZValue(-10)

    def set_grid(
        self, xs: np.ndarray, ys: np.ndarray, values: np.ndarray, tried: np.ndarray, bands: Bands | None
    ) -> None:
        self.prepareGeometryChange()
        self._placed_for = None
        self.shapes, self.labels, self._bounds = [], [], QRectF()
        if bands is not None and min(values.shape) > 1:
            depth = np.ma.masked_invalid(bridged(xs, ys, bands.depth(values), tried))
            tracer = contour_generator(xs, ys, depth, fill_type="ChunkCombinedOffset", line_type="Separate")
            colours = band_colours(len(bands.levels) + 1)
            # Each band is painted over the worse ones, so no hairline shows between them.
            for limit, colour in zip((math.inf, *bands.depth(bands.levels)), colours, strict=True):
                traced: Any = tracer.filled(-math.inf, limit)
                (points,), (starts,) = traced
                if points is not None:
                    joined = np.ones(len(points), bool)
                    joined[starts[1:] - 1] = False
                    self.shapes.append((pg.arrayToQPath(*points.T, connect=joined), colour))
            for limit, text, colour in zip(bands.depth(bands.levels), level_texts(bands), colours[1:], strict=True):
                lines: Any = tracer.lines(limit)
                self.labels += [(text, max(lines, key=len), colour)] if lines else []
            self._bounds = QRectF(QPointF(xs[0], ys[0]), QPointF(xs[-1], ys[-1]))
        self.update()

    def boundingRect(self) -> QRectF:
        return self._bounds

    def paint(self, painter: QPainter, *_: Any) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for path, colour in self.shapes:
            painter.setBrush(colour)
            painter.setPen(theme.stroke(colour.lighter(150) if theme.current().dark else colour.darker(140)))
            painter.drawPath(path)
        self._write_levels(painter)

    def _write_levels(self, painter: QPainter) -> None:
        to_screen, font = painter.transform(), theme.small_font()
        if (to_screen, font) != self._placed_for:
            self._placed_for, self._placed = (to_screen, font), list(self._place_levels(to_screen, QFontMetricsF(font)))
        painter.resetTransform()
        painter.setFont(font)
        for text, box, colour in self._placed:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colour)
            painter.drawRoundedRect(box, 3, 3)
            painter.setPen(QColor("black" if colour.lightnessF() > 0.52 else "white"))
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip, text)

    def _place_levels(self, to_screen: QTransform, metrics: QFontMetricsF) -> Iterator[tuple[str, QRectF, QColor]]:
        """Each on its line, wherever it covers no marker, line or other number."""
        room, reach = to_screen.mapRect(self._bounds), QPointF(1, 1) * metrics.height()
        taken = [QRectF(to_screen.map(point) - reach, to_screen.map(point) + reach) for point in self.kept_clear]
        taken += [QRectF(to_screen.map(point) - DOT, to_screen.map(point) + DOT) for point in self.dots]
        if self.crossing is not None:
            at = to_screen.map(self.crossing)
            taken += [
                QRectF(room.left(), at.y() - 2, room.width(), 4),
                QRectF(at.x() - 2, room.top(), 4, room.height()),
            ]
        for text, line, colour in self.labels:
            box = QRectF(0, 0, metrics.horizontalAdvance(text) + 4, 0.85 * metrics.height())
            for x, y in _from_the_middle(line):
                box.moveCenter(to_screen.map(QPointF(x, y)))
                if room.contains(box) and not any(map(box.intersects, taken)):
                    taken.append(box.adjusted(-4, -2, 4, 2))
                    yield text, box, colour
                    break


def _from_the_middle(line: np.ndarray) -> np.ndarray:
    return np.transpose([np.interp(LABEL_PLACES, np.linspace(0, 1, len(line)), each) for each in line.T])


def path_pen() -> QPen:
    return theme.stroke(theme.current().text, 1.2, Qt.PenStyle.DotLine)
