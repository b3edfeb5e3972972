"""A small captioned picture of a kernel, a spectrum or a mask."""

import math

import numpy as np
from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from explorer.window.views.images.pictures import Picture
from explorer.window.widgets import theme

LINES_HIGH = 3.7
CAPTION_SCALE = 0.85
MOST_PIXELS_A_SIDE = 1024


class Thumbnail(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.image, self.caption = QImage(), ""
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)

    def display(self, array: np.ndarray, caption: str, tip: str) -> None:
        step = math.ceil(max(array.shape) / MOST_PIXELS_A_SIDE)
        self.image, self.caption = Picture.of(array).rendered(step, (0, float(array.max()) or 1)), caption
        self.setToolTip(tip)
        self.update()

    def sizeHint(self) -> QSize:
        line = self.fontMetrics().height()
        return QSize(round(LINES_HIGH * line), round((LINES_HIGH + 1) * line))

    def paintEvent(self, event: QPaintEvent) -> None:
        square = QRect(0, 0, self.width(), self.width())
        with QPainter(self) as painter:
            if not self.image.isNull():
                # Shrinking averages, or a mask's lines would alias; enlarging keeps a kernel's pixels square.
                ratio = self.devicePixelRatioF()
                shrinks = self.image.width() > square.width() * ratio
                mode = (
                    Qt.TransformationMode.SmoothTransformation if shrinks else Qt.TransformationMode.FastTransformation
                )
                scaled = self.image.scaled(square.size() * ratio, Qt.AspectRatioMode.KeepAspectRatio, mode)
                target = QRect(square.topLeft(), scaled.size() / ratio)
                target.moveCenter(square.center())
                painter.drawImage(target, scaled)
            font = painter.font()
            font.setPointSizeF(font.pointSizeF() * CAPTION_SCALE)
            painter.setFont(font)
            painter.setPen(QColor(theme.current().muted))
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom, self.caption)
