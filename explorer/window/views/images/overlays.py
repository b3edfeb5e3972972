"""What is drawn over a picture. Everything has a dark edge or ground, so that it shows on any."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPen

from explorer.window.views.images.pictures import thumbnail_of
from explorer.window.widgets import theme

OVERLAY = QColor("#ffd23f")
SHADE = QColor(0, 0, 0, 150)
EDGED = QPen(SHADE, 4), QPen(OVERLAY, 2)
INSET_PART, INSET_MARGIN = 0.26, 10  # of the canvas's shorter side, and in pixels
MESSAGE_LIFT = 24


def draw_region(painter: QPainter, box: QRectF) -> None:
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for pen in EDGED:
        painter.setPen(pen)
        painter.drawRect(box)


def draw_line(painter: QPainter, start: QPointF, end: QPointF) -> None:
    painter.setBrush(OVERLAY)
    for pen in EDGED:
        painter.setPen(pen)
        painter.drawLine(start, end)
        painter.drawEllipse(start, 5, 5)
        painter.drawRect(QRectF(end.x() - 4, end.y() - 4, 8, 8))


def draw_wipe(painter: QPainter, x: float, frame: QRectF) -> None:
    middle = QPointF(x, frame.center().y())
    painter.setBrush(Qt.GlobalColor.white)
    for pen in (QPen(SHADE, 3.5), QPen(Qt.GlobalColor.white, 1.5)):
        painter.setPen(pen)
        painter.drawLine(QLineF(x, frame.top() + 1, x, frame.bottom() - 1))
        painter.drawEllipse(middle, 13, 13)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(theme.LIGHT.text))
    for way in (-1, 1):
        painter.drawPolygon([middle + QPointF(way * across, down) for across, down in ((3, -5), (9, 0), (3, 5))])


def draw_inset(painter: QPainter, kernel: np.ndarray, within: QRectF) -> None:
    side = INSET_PART * min(within.width(), within.height())
    box = QRectF(0, 0, side, side)
    box.moveBottomRight(within.bottomRight() - QPointF(INSET_MARGIN, INSET_MARGIN))
    painter.drawImage(box, thumbnail_of(kernel, max(round(side * theme.current().pixel_ratio), 1)))
    painter.setPen(QPen(Qt.GlobalColor.white, 1.5))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRect(box)


def draw_message(painter: QPainter, text: str, within: QRectF) -> None:
    left = within.center().x() - QFontMetricsF(painter.font()).horizontalAdvance(text) / 2
    draw_chip(painter, text, QPointF(left, within.bottom() - MESSAGE_LIFT), within)


def draw_chip(painter: QPainter, text: str, bottom_left: QPointF, within: QRectF) -> None:
    metrics = QFontMetricsF(painter.font())
    box = QRectF(0, 0, metrics.horizontalAdvance(text) + 10, metrics.height() + 2)
    box.moveLeft(max(min(bottom_left.x(), within.right() - box.width()), within.left()))
    box.moveTop(max(bottom_left.y() - box.height(), within.top()))
    painter.fillRect(box, QColor(0, 0, 0, 180))
    painter.setPen(Qt.GlobalColor.white)
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
