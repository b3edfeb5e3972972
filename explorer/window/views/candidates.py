"""The kernels that were tried on a photograph, as thumbnails with their errors on hidden pixels."""

import math
from collections.abc import Sequence

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QFontMetrics, QKeyEvent, QPainter, QResizeEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from engine.records import Proposal
from explorer.window.models.blur import on_black, seen_reach
from explorer.window.views.images.pictures import thumbnail_of
from explorer.window.views.plots.axis import number_text
from explorer.window.widgets import theme
from explorer.window.widgets.small import plain_tip

INDEX, KERNEL, IN_USE = (Qt.ItemDataRole.UserRole + number for number in range(3))
PADDING, TEXT_INSET = 4, 3
LEAST_SIDE, MOST_BRIEF_SIDE = 2.5, 14  # of a thumbnail, in line heights
BRIEF_WIDTH, FULL_WIDTH = 4, 8  # the least of a cell, in line heights
CLOSE = 2  # times the least error
BRIEF_LETTERS = 9
TEXT = Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignTop | Qt.TextFlag.TextWordWrap
TIP = "Each kernel restored the picture with some pixels hidden, and is scored on those. Click one to try it."
LIGHTS = {"linear": "linear light", "stored": "stored values"}


class _Cell(QStyledItemDelegate):
    """A thumbnail over all of its text, which Qt's own delegate would elide."""

    def __init__(self, view: QListWidget) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> QSize:
        return self._view.gridSize()

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        colours, cell, side = theme.current(), option.rect, self._view.iconSize().width()
        is_in_use, states = index.data(IN_USE), QStyle.StateFlag
        painter.save()
        if is_in_use or option.state & (states.State_MouseOver | states.State_HasFocus):
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colours.accent if is_in_use else colours.muted))
            painter.setBrush(QColor(colours.tint if is_in_use else colours.surface))
            painter.drawRoundedRect(cell.adjusted(1, 1, -1, -1), 5, 5)
        square = QRect(cell.left() + (cell.width() - side) // 2, cell.top() + PADDING, side, side)
        painter.drawImage(square, thumbnail_of(index.data(KERNEL), round(side * self._view.devicePixelRatioF())))
        painter.setPen(QColor(colours.text))
        painter.setFont(theme.small_font())
        painter.drawText(cell.adjusted(TEXT_INSET, side + PADDING + 2, -TEXT_INSET, 0), TEXT, index.data())
        painter.restore()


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
        self.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.setItemDelegate(_Cell(self))
        self.setMouseTracking(True)
        self.setAccessibleName("Candidate kernels")
        self.setToolTip(TIP)
        self.itemClicked.connect(self._choose)

    def display(self, proposals: Sequence[Proposal], won: int | None, in_use: int | None) -> None:
        """`won` is None while they are still being judged."""
        if (tuple(proposals), won) != self._shown:
            self._shown = tuple(proposals), won
            self.clear()
            reach = _shared_reach(proposals)
            for index in sorted(range(len(proposals)), key=lambda index: (index != won, proposals[index].error)):
                self.addItem(self._item(proposals, index, won, reach))
            self.updateGeometry()
            self._fit()
        self._in_use = in_use
        for item in self._items:
            item.setData(IN_USE, item.data(INDEX) == in_use)

    def item_of(self, index: int | None) -> QListWidgetItem | None:
        return next((item for item in self._items if item.data(INDEX) == index), None)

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
        line = self.fontMetrics().height()
        width = line * (BRIEF_WIDTH if self._is_brief else FULL_WIDTH)
        return QSize(width, round(LEAST_SIDE * line) + self._text_height(width)) + QSize(2, 2) * self.frameWidth()

    @property
    def _items(self) -> list[QListWidgetItem]:
        return [self.item(row) for row in range(self.count())]

    def _item(self, proposals: Sequence[Proposal], index: int, won: int | None, reach: int) -> QListWidgetItem:
        proposal, least = proposals[index], min(each.error for each in proposals)
        excess = proposal.error / least - 1 if least else 0
        standing = "Winner" if index == won else _percent(excess)
        does_light_matter = proposal.kernel.size > 1 and len({each.light for each in proposals}) > 1
        name = f"{proposal.label}, {LIGHTS[proposal.light]}" if does_light_matter else proposal.label
        score = f"Error {number_text(proposal.error)}"
        text = f"{_first_words(proposal.label)}\n{standing}" if self._is_brief else f"{name}\n{score}\n{standing}"
        item = QListWidgetItem(text)
        item.setData(INDEX, index)
        item.setData(KERNEL, on_black(proposal.kernel, reach))
        item.setToolTip(plain_tip(f"{name}\n{score} on hidden pixels, {excess:.1%} above the least"))
        return item

    def _text_height(self, width: int) -> int:
        """With all of a cell's padding."""
        metrics = QFontMetrics(theme.small_font())
        heights = (
            metrics.boundingRect(QRect(0, 0, width - 2 * TEXT_INSET, 0), TEXT, item.text()).height()
            for item in self._items
        )
        return max(heights, default=0) + 2 * PADDING + 2

    def _fit(self) -> None:
        """The largest thumbnails that show all at once, or else the smallest."""
        line, count = self.fontMetrics().height(), max(self.count(), 1)
        room = self.size() - QSize(self.verticalScrollBar().sizeHint().width() + 4, 4)
        most_columns = max(room.width() // (line * (BRIEF_WIDTH if self._is_brief else FULL_WIDTH)), 1)

        def side_in(columns: int) -> int:
            width, rows = room.width() // columns, math.ceil(count / columns)
            side = min(width - 2 * PADDING, room.height() // rows - self._text_height(width))
            return min(side, MOST_BRIEF_SIDE * line) if self._is_brief else side

        columns = max(range(most_columns, 0, -1), key=side_in)
        width, side = max(room.width() // columns, 1), max(side_in(columns), round(LEAST_SIDE * line))
        self.setIconSize(QSize(side, side))
        self.setGridSize(QSize(width, side + self._text_height(width)))
        spare = room.height() - math.ceil(count / columns) * self.gridSize().height()
        self.setViewportMargins(0, 0 if self._is_brief else max(spare // 2, 0), 0, 0)

    def _choose(self, item: QListWidgetItem) -> None:
        if self._in_use not in (None, item.data(INDEX)):
            self.chosen.emit(item.data(INDEX))


def _shared_reach(proposals: Sequence[Proposal]) -> int:
    """The close rivals are drawn to one scale. A huge kernel that is far off does not shrink them."""
    least = min((each.error for each in proposals), default=0)
    return max((seen_reach(each.kernel) for each in proposals if each.error <= CLOSE * least), default=0)


def _percent(excess: float) -> str:
    return (
        "Best yet"
        if not excess
        else f"+{excess:.1%}"
        if excess < 0.1
        else f"+{excess:.0%}"
        if excess < 10
        else "Far off"
    )


def _first_words(label: str) -> str:
    kind = label.partition(",")[0]
    return kind if len(kind) <= BRIEF_LETTERS else kind.split()[0]
