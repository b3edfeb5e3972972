"""A small captioned picture of a kernel, a spectrum or a mask."""

import math

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractButton, QSizePolicy

from explorer.window.models.protocol import Miniature
from explorer.window.views.images.pictures import Picture
from explorer.window.widgets import theme

LINES_HIGH = 3.7
CAPTION_SCALE = 0.85
MOST_PIXELS_A_SIDE = 1024


class Thumbnail(QAbstractButton):
    def __init__(self) -> None:
        super().__init__()
        self.image, self.caption = QImage(), ""
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)

    def display(self, miniature: Miniature) -> None:
        step = math.ceil(max(miniature.array.shape) / MOST_PIXELS_A_SIDE)
        self.image, self.caption = Picture.of(miniature.array).rendered(step, (0, miniature.white)), miniature.caption
        self.setAccessibleName(miniature.caption)
        self.setToolTip(f"{miniature.tip}. Click to see it large.")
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
            if self.hasFocus():
                painter.setPen(QPen(QColor(theme.current().accent), 2))
                painter.drawRect(square.adjusted(1, 1, -1, -1))
            font = painter.font()
            font.setPointSizeF(font.pointSizeF() * CAPTION_SCALE)
            painter.setFont(font)
            painter.setPen(QColor(theme.current().muted))
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom, self.caption)
