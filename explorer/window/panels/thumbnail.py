"""A small captioned picture of a kernel, a spectrum or a mask."""

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractButton, QSizePolicy

from explorer.window.models.protocol import Miniature
from explorer.window.views.images.pictures import thumbnail_of
from explorer.window.widgets import theme

LINES_HIGH = 3.7
CAPTION_SCALE = 0.85


class Thumbnail(QAbstractButton):
    def __init__(self) -> None:
        super().__init__()
        self.miniature: Miniature | None = None
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)

    def display(self, miniature: Miniature) -> None:
        self.miniature = miniature
        self.setAccessibleName(miniature.caption)
        self.setToolTip(f"{miniature.tip}. Click to see it large.")
        self.update()

    def sizeHint(self) -> QSize:
        line = self.fontMetrics().height()
        return QSize(round(LINES_HIGH * line), round((LINES_HIGH + 1) * line))

    def paintEvent(self, event: QPaintEvent) -> None:
        square = QRect(0, 0, self.width(), self.width())
        if self.miniature is None:
            return
        with QPainter(self) as painter:
            image = thumbnail_of(self.miniature.array, round(self.width() * self.devicePixelRatioF()))
            target = QRect(square.topLeft(), image.size() / self.devicePixelRatioF())
            target.moveCenter(square.center())
            painter.drawImage(target, image)
            painter.setPen(QColor(theme.current().accent if self.hasFocus() else theme.current().line))
            painter.drawRect(target.adjusted(0, 0, -1, -1))  # a full mask is all white, like the card
            if not self.miniature.array.any():
                painter.setPen(Qt.GlobalColor.white)
                painter.drawText(square, Qt.AlignmentFlag.AlignCenter, "?")
            font = painter.font()
            font.setPointSizeF(font.pointSizeF() * CAPTION_SCALE)
            painter.setFont(font)
            painter.setPen(QColor(theme.current().muted))
            painter.drawText(
                self.rect(), Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom, self.miniature.caption
            )
