"""The markers of picks that often coincide."""

import cmath
import math
from collections.abc import Mapping
from typing import Any

from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QPainter

# isort: split
import pyqtgraph as pg
from pyqtgraph.graphicsItems.ScatterPlotItem import Symbols, drawSymbol

from explorer.window.views.plots.figure import marker
from explorer.window.widgets import theme

SIZE = 12
CROWDED, APART, FIRST_RING = 0.75, 1.15, 1.5  # in markers' widths
Directions = tuple[int, ...]  # in eighths of a turn from straight up, the preferred first
AROUND, UPRIGHT = (1, 5, 0, 2, 4, 6, 3, 7), (0, 4)  # against λ, a marker keeps its λ


def set_apart(spots: Mapping[str, QPointF], width: float, room: QRectF, directions: Directions) -> dict[str, QPointF]:
    """Those that would hide each other move to the nearest free places in `room`. All is in the screen's pixels."""

    def is_clear(place: QPointF, others: list[QPointF], gap: float) -> bool:
        return all(QLineF(place, other).length() >= gap * width for other in others)

    placed = {
        name: spot
        for name, spot in spots.items()
        if not room.contains(spot) or is_clear(spot, [spots[other] for other in spots if other != name], CROWDED)
    }
    inner = room.adjusted(width / 2, width / 2, -width / 2, -width / 2)
    radii = [width * (FIRST_RING + APART * ring) for ring in range(len(spots))]
    shifts = [cmath.rect(radius, math.tau * (turn - 2) / 8) for radius in radii for turn in directions]
    for name, spot in spots.items():
        if name not in placed:
            places = (spot + QPointF(shift.real, shift.imag) for shift in shifts)
            free = (each for each in places if inner.contains(each) and is_clear(each, [*placed.values()], APART))
            placed[name] = next(free, spot)
    return placed


class Markers(pg.ScatterPlotItem):
    """One that has moved aside keeps a line to a dot at its point."""

    def __init__(self, spots: Mapping[str, tuple[float, float]], directions: Directions = AROUND) -> None:
        self._directions = directions
        self.spots = {name: QPointF(*spot) for name, spot in spots.items() if all(map(math.isfinite, spot))}
        super().__init__([{"pos": spot, **marker(name, SIZE)} for name, spot in self.spots.items()])

    def boundingRect(self) -> QRectF:
        return self.viewRect() or QRectF()

    def paint(self, painter: QPainter, *_: Any) -> None:
        to_screen = painter.transform()
        spots = {name: to_screen.map(spot) for name, spot in self.spots.items()}
        width = SIZE * theme.mark_scale()
        places = set_apart(spots, width, to_screen.mapRect(self.boundingRect()), self._directions)
        painter.resetTransform()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for name, place in places.items():
            painter.setPen(theme.pen(name, 1.2))
            painter.setBrush(theme.colour(name))
            painter.drawLine(spots[name], place)
            painter.drawEllipse(spots[name], width / 6, width / 6)
        for name, place in places.items():
            look = marker(name, SIZE)
            painter.save()
            painter.translate(place)
            drawSymbol(painter, Symbols[look["symbol"]], look["size"], look["pen"], look["brush"])
            painter.restore()
