"""The key beside a plot: what each band of its contours means, and under that what each marker means."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter

# isort: split
import pyqtgraph as pg
from pyqtgraph.graphicsItems.ScatterPlotItem import Symbols, drawSymbol

from explorer.window.views.plots.contours import band_colours, path_pen
from explorer.window.views.plots.figure import marker
from explorer.window.widgets import theme

PATH = "path"  # the mark that is a dotted line
WITHIN_THE_PLANE = "Best in the plane"
Groups = Mapping[str, Mapping[str, str]]  # under each heading, the label of each mark of `theme`
# In line heights.
INDENT, LEAST_BAR, GAP = 1.5, 1.6, 0.35


class Legend(pg.GraphicsWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setFlag(self.GraphicsItemFlag.ItemClipsToShape)  # what spills out is left behind when the key moves
        self.title = ""
        self.levels: Sequence[str] = ()
        self.groups: Groups = {}

    @property
    def least_height(self) -> float:
        return (self._lines_of_text + LEAST_BAR * bool(self.levels)) * _line()

    @property
    def _lines_of_text(self) -> float:
        groups = sum(GAP + bool(heading) + len(marks) for heading, marks in self.groups.items())
        return bool(self.title) + groups

    def set_contents(self, groups: Groups, title: str = "", levels: Sequence[str] = ()) -> None:
        """`levels` are the boundaries between the bands of the value `title`, from the worst."""
        self.title, self.levels = title, levels
        self.groups = {heading: marks for heading, marks in groups.items() if marks}
        width = QFontMetricsF(theme.small_font()).horizontalAdvance
        indented = [*levels, *(label for marks in groups.values() for label in marks.values())]
        widths = [*(width(text) + INDENT * _line() for text in indented), *map(width, (title, *self.groups))]
        self.setFixedWidth(max(widths) + 0.4 * _line())
        self.update()

    def paint(self, painter: QPainter, *_: Any) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(theme.small_font())
        line, top = _line(), 0.0
        if self.title:
            self._write(painter, self.title, line / 2, indented=False)
            top += line
        if self.levels:
            height = min(1.1 * line * (len(self.levels) + 1), self.height() - self._lines_of_text * line)
            self._paint_bar(painter, top, max(height, LEAST_BAR * line))
            top += max(height, LEAST_BAR * line)
        for heading, marks in self.groups.items():
            top += GAP * line
            if heading:
                self._write(painter, heading, top + line / 2, indented=False, colour=theme.current().muted)
                top += line
            for name, label in marks.items():
                self._write(painter, label, top + line / 2)
                _paint_mark(painter, name, QPointF(0.7 * line, top + line / 2))
                top += line

    def _paint_bar(self, painter: QPainter, top: float, height: float) -> None:
        line, colours = _line(), band_colours(len(self.levels) + 1)[::-1]
        band = height / len(colours)
        for index, colour in enumerate(colours):
            painter.fillRect(QRectF(0.2 * line, top + index * band, line, band + 0.5), colour)
        written = -math.inf
        for index, text in enumerate(self.levels[::-1], start=1):
            middle = min(max(index * band, 0.45 * line), height - 0.45 * line)
            if text and middle - written >= 0.8 * line:
                self._write(painter, text, top + (written := middle))

    def _write(self, painter: QPainter, text: str, middle: float, indented: bool = True, colour: str = "") -> None:
        line = _line()
        painter.setPen(QColor(colour or theme.current().text))
        box = QRectF(line * (INDENT if indented else 0.2), middle - line, self.width(), 2 * line)
        painter.drawText(box, Qt.AlignmentFlag.AlignVCenter, text)


def _line() -> float:
    return QFontMetricsF(theme.small_font()).height()


def _paint_mark(painter: QPainter, name: str, at: QPointF) -> None:
    painter.save()
    painter.translate(at)
    if name == PATH:
        painter.setPen(path_pen())
        painter.drawLine(QPointF(-_line() / 2, 0), QPointF(_line() / 2, 0))
    else:
        look = marker(name, 10)
        drawSymbol(painter, Symbols[look["symbol"]], look["size"], pg.mkPen(None), look["brush"])
    painter.restore()
