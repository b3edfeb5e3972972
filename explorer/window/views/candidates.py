"""The kernels that were tried on a photograph, as thumbnails with their errors on hidden pixels."""

import math
from collections.abc import Sequence

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QIcon, QKeyEvent, QPixmap, QResizeEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from engine.records import Proposal
from explorer.window.models.blur import on_black
from explorer.window.views.images.pictures import thumbnail_of
from explorer.window.views.plots.axis import number_text
from explorer.window.widgets.small import plain_tip

INDEX = Qt.ItemDataRole.UserRole
PADDING = 8
# In line heights: the width of a cell, at least and at most.
BRIEF_WIDTHS, FULL_WIDTHS = (4, 6), (9, 16)
BRIEF_LINES, FULL_LINES = 2, 4
TIP = "Each kernel restored the picture with some pixels hidden, and is scored on those. Click one to try it."
LIGHTS = {"linear": "in linear light", "stored": "in the stored values"}


class Candidates(QListWidget):
    chosen = Signal(int)  # the index of a proposal

    def __init__(self, is_brief: bool) -> None:
        super().__init__()
        self._is_brief = is_brief
        self._shown: tuple[Sequence[Proposal], int | None] = (), None
        self._in_use: int | None = None
        self.setViewMode(QListWidget.ViewMode.IconMode)
        self.setMovement(QListWidget.Movement.Static)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setWordWrap(True)
        self.setProperty("role", "thumbnails")
        self.setAccessibleName("Candidate kernels")
        self.setToolTip(TIP)
        self.itemClicked.connect(self._choose)

    def display(self, proposals: Sequence[Proposal], won: int | None, in_use: int | None) -> None:
        """`won` is None while they are still being judged."""
        if (tuple(proposals), won) != self._shown:
            self._shown = tuple(proposals), won
            self.clear()
            for index in sorted(range(len(proposals)), key=lambda index: (index != won, proposals[index].error)):
                self.addItem(self._item(proposals, index, won))
            self._fit()
        self._in_use = in_use
        self._select()

    def item_of(self, index: int | None) -> QListWidgetItem | None:
        return next((item for row in range(self.count()) if (item := self.item(row)).data(INDEX) == index), None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space) and self.currentItem():
            self._choose(self.currentItem())
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def minimumSizeHint(self) -> QSize:
        """Room for one row."""
        return self._cell(self._widths[0]) + QSize(4, 4)

    @property
    def _widths(self) -> list[int]:
        return [
            round(lines * self.fontMetrics().height()) for lines in (BRIEF_WIDTHS if self._is_brief else FULL_WIDTHS)
        ]

    def _item(self, proposals: Sequence[Proposal], index: int, won: int | None) -> QListWidgetItem:
        proposal, least = proposals[index], min(each.error for each in proposals)
        excess = proposal.error / least - 1 if least else 0
        standing = "Chosen" if index == won else _percent(excess)
        name = proposal.label + f", {LIGHTS[proposal.light]}" * (len({each.light for each in proposals}) > 1)
        score = f"Error {number_text(proposal.error)}"
        text = f"{_first_words(proposal.label)}\n{standing}" if self._is_brief else f"{name}\n{score}\n{standing}"
        item = QListWidgetItem(text)
        item.setData(INDEX, index)
        item.setToolTip(plain_tip(f"{name}\n{score} on hidden pixels, {excess:.1%} above the least"))
        return item

    def _cell(self, width: int) -> QSize:
        lines = BRIEF_LINES if self._is_brief else FULL_LINES
        return QSize(width, width + lines * self.fontMetrics().lineSpacing())

    def _fit(self) -> None:
        """The largest thumbnails that show all at once, or else the smallest."""
        (least, most), room = self._widths, self.width() - self.verticalScrollBar().sizeHint().width() - 6
        widths = [room // columns for columns in range(1, max(room // least, 1) + 1) if room // columns <= most]

        def shows_all(width: int) -> bool:
            return math.ceil(self.count() / (room // width)) * self._cell(width).height() <= self.height()

        width = next(filter(shows_all, widths), widths[-1] if widths else least)
        side = max(width - PADDING, 1)
        self.setIconSize(QSize(side, side))
        self.setGridSize(self._cell(width))
        for item in map(self.item, range(self.count())):
            item.setSizeHint(self._cell(width) - QSize(2, 2))
            item.setIcon(_icon(self._shown[0][item.data(INDEX)], round(side * self.devicePixelRatioF())))

    def _select(self) -> None:
        item = self.item_of(self._in_use)
        self.setCurrentRow(self.row(item) if item else -1)

    def _choose(self, item: QListWidgetItem) -> None:
        if self._in_use is None:
            self._select()
        elif item.data(INDEX) != self._in_use:
            self.chosen.emit(item.data(INDEX))


def _icon(proposal: Proposal, side: int) -> QIcon:
    pixmap = QPixmap.fromImage(thumbnail_of(on_black(proposal.kernel), side))
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)  # or Qt would tint it
    return icon


def _percent(excess: float) -> str:
    return (
        "Least" if not excess else f"+{excess:.1%}" if excess < 0.1 else f"+{excess:.0%}" if excess < 10 else "Far off"
    )


def _first_words(label: str) -> str:
    return label if len(label) < 9 else label.split()[0].rstrip(",")
