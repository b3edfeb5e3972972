"""Places the panes: each a canvas under its heading and over its caption, or two of them under one wipe."""

from PySide6.QtCore import QEvent, QRect, QSize
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QApplication, QSizePolicy, QWidget

from explorer.window.views.images.canvas import Canvas
from explorer.window.views.images.chooser import Chooser
from explorer.window.views.images.lens import Lens
from explorer.window.views.images.tools import Profile
from explorer.window.views.layout import SLOTS, Slot
from explorer.window.widgets import theme
from explorer.window.widgets.small import WrappedCaption
from explorer.window.widgets.tiling import GAP, tiles

RESULT = SLOTS.index("result")
TIPS = ("What was measured", "The result to show", "What to compare the result with")
NAMES = ("Measurement", "Result", "Comparison")
INSET = 8  # of a heading that lies on its picture
LEAST_LINES = 9
PROFILE_PART = 0.36  # of the width


class PaneGrid(QWidget):
    def __init__(self, lens: Lens) -> None:
        super().__init__()
        self.lens = lens
        self.canvases = [Canvas(lens, name) for name in NAMES]
        self.choosers = [Chooser(tip) for tip in TIPS]
        self.captions = [WrappedCaption() for _ in TIPS]
        self.profile = Profile(lens)
        self._slots = SLOTS
        self.is_wiped = False
        children: list[QWidget] = [*self.canvases, *self.choosers, *self.captions, self.profile]
        for widget in children:
            widget.setParent(self)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    @property
    def leading(self) -> Canvas:
        """The canvas that the zoom is measured on."""
        return self.canvases[RESULT if RESULT in self.order else self.order[0]]

    @property
    def order(self) -> list[int]:
        """The panes on show, from left to right. Of three, the first gives way to a profile."""
        order = [SLOTS.index(slot) for slot in self._slots]
        return order[1:] if self.lens.line and len(order) == len(SLOTS) else order

    def arrange(self, slots: tuple[Slot, ...], wipe: bool) -> None:
        self._slots = slots
        self.is_wiped = wipe and len(slots) == 2 and "result" in slots

    def request_placing(self) -> None:
        """Call this whenever a heading, a caption or the image's shape has changed. Qt merges the requests."""
        QApplication.postEvent(self, QEvent(QEvent.Type.LayoutRequest))

    def place(self) -> None:
        room = self.rect()
        self.profile.setVisible(bool(self.lens.line))
        if self.lens.line:
            width = round(PROFILE_PART * room.width())
            self.profile.setGeometry(room.adjusted(room.width() - width, 0, 0, 0))
            room.adjust(0, 0, -width - GAP, 0)
        for index, (canvas, chooser, caption) in enumerate(
            zip(self.canvases, self.choosers, self.captions, strict=True)
        ):
            canvas.setVisible(index == RESULT if self.is_wiped else index in self.order)
            chooser.setVisible(index in self.order)
            chooser.set_on_picture(self.is_wiped)
            caption.setVisible(index in self.order and bool(caption.text()))
        if self.is_wiped:
            self._place_wiped(room)
        else:
            self._place_apart(room)
        self.lens.changed.emit()

    def minimumSizeHint(self) -> QSize:
        return QSize(1, 1) * LEAST_LINES * theme.control_line()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.place()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:  # also after a change of font
            self.place()
        return super().event(event)

    def _place_apart(self, room: QRect) -> None:
        heading, (height, width) = self.choosers[0].sizeHint().height(), self.lens.shape
        featured = self.order.index(RESULT) if RESULT in self.order else None
        cells = tiles(room, len(self.order), width / height, heading + self.fontMetrics().height(), featured)
        # One height for all the captions, or the pictures would differ in scale.
        foot = self._caption_height(cells)
        for index, cell in zip(self.order, cells, strict=True):
            chooser = self.choosers[index]
            chooser.resize(min(chooser.sizeHint().width(), cell.width()), heading)
            chooser.move(cell.center().x() - chooser.width() // 2, cell.top())
            self.canvases[index].setGeometry(cell.adjusted(0, heading, 0, -foot))
            self.captions[index].setGeometry(cell.adjusted(0, cell.height() - foot, 0, 0))

    def _place_wiped(self, room: QRect) -> None:
        (height, width), line = self.lens.shape, self.fontMetrics().height()
        captioned = any(self.captions[index].text() for index in self.order)
        covered = (room.height() - line * captioned) * width // height
        headings = 2 * max(self.choosers[index].sizeHint().width() + 2 * INSET + 1 for index in self.order)
        spare = max(room.width() - max(covered, headings), 0) // 2
        middle = room.width() // 2  # the headings and captions keep close to a narrow picture
        halves = [room.adjusted(spare, 0, -middle, 0), room.adjusted(middle, 0, -spare, 0)]
        longest = max(self.fontMetrics().horizontalAdvance(self.captions[index].text()) for index in self.order)
        more = min(max(longest + 2 * INSET - halves[0].width(), 0), spare)  # rather than a second line
        feet = [halves[0].adjusted(-more, 0, 0, 0), halves[1].adjusted(0, 0, more, 0)]
        foot = self._caption_height(feet)
        self.canvases[RESULT].setGeometry(room.adjusted(0, 0, 0, -foot))
        for index, half, under in zip(self.order, halves, feet, strict=True):
            chooser = self.choosers[index]
            chooser.resize(chooser.sizeHint().boundedTo(half.size() - QSize(2 * INSET, 0)))
            left = half.left() + INSET if half is halves[0] else half.right() - INSET - chooser.width()
            chooser.move(left, half.top() + INSET)
            self.captions[index].setGeometry(under.adjusted(0, under.height() - foot, 0, 0))

    def _caption_height(self, cells: list[QRect]) -> int:
        captions = (self.captions[index] for index in self.order)
        return max((each.heightForWidth(cell.width()) for each, cell in zip(captions, cells, strict=True)), default=0)
