"""Arrays as large as there is room for: a kernel and its spectrum, or a mask and the coil maps."""

from collections.abc import Sequence

from PySide6.QtCore import QRect, QSize, Signal
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from explorer.window.models.protocol import Miniature
from explorer.window.views.images.canvas import Canvas
from explorer.window.views.images.lens import Lens
from explorer.window.views.images.pictures import Picture
from explorer.window.widgets import theme
from explorer.window.widgets.small import WrappedCaption
from explorer.window.widgets.tiling import tiles

LEAST_LINES = 9
MOST_EXPLAINED = 2  # more pictures than this have only their names under them


class Exhibit(QWidget):
    """One array with a zoom of its own, over its caption."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.canvas, self.caption = Canvas(Lens(self), "Picture"), WrappedCaption()
        self.canvas.is_pattern = True
        for widget in (self.canvas, self.caption):
            widget.setParent(self)

    def display(self, miniature: Miniature, explained: bool) -> None:
        array, lens = miniature.array, self.canvas.lens
        picture = Picture.of(array)
        lens.automatic = 0.0, miniature.white
        if lens.shape != array.shape:
            lens.shape = array.shape[0], array.shape[1]
            lens.fit()
        self.canvas.show_layers([picture], [], "")
        name = miniature.name or miniature.caption
        self.canvas.setAccessibleName(name)
        self.caption.setText(miniature.tip if explained else name)
        self.setToolTip(f"{miniature.tip}. Double-click to see it alone, and to go back.")

    def place(self, cell: QRect, foot: int) -> None:
        self.setGeometry(cell)
        self.canvas.setGeometry(self.rect().adjusted(0, 0, 0, -foot))
        self.caption.setGeometry(self.rect().adjusted(0, self.height() - foot, 0, 0))


class Gallery(QWidget):
    part_chosen = Signal(str)  # for maximising

    def __init__(self) -> None:
        super().__init__()
        self.exhibits: list[Exhibit] = []
        self._miniatures: Sequence[Miniature] = ()
        self._only = ""

    def display(self, miniatures: Sequence[Miniature]) -> None:
        self._miniatures = miniatures
        self._fill()

    def narrow(self, path: list[str]) -> None:
        only = path[0] if path else ""
        if only != self._only:
            self._only = only
            self._fill()

    def minimumSizeHint(self) -> QSize:
        return QSize(1, 1) * LEAST_LINES * theme.control_line()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fill()

    def showEvent(self, event: QShowEvent) -> None:
        self._fill()

    def _fill(self) -> None:
        if not self.isVisible():
            return
        for index in range(len(self.exhibits), len(self._miniatures)):
            self.exhibits.append(exhibit := Exhibit(self))
            exhibit.canvas.double_clicked.connect(lambda name=str(index): self.part_chosen.emit(name))
        every = list(range(len(self._miniatures)))
        shown = [index for index in every if str(index) == self._only] or every
        for index, exhibit in enumerate(self.exhibits):
            exhibit.setVisible(index in shown)
        if shown:
            height, width = self._miniatures[shown[-1]].array.shape
            cells = tiles(self.rect().adjusted(0, 4, 0, 0), len(shown), width / height, self.fontMetrics().height())
            for index in shown:
                self.exhibits[index].display(self._miniatures[index], len(shown) <= MOST_EXPLAINED)
            # One height for all the captions, or the pictures would not be level.
            foot = max(self.exhibits[index].caption.heightForWidth(cells[0].width()) for index in shown)
            for index, cell in zip(shown, cells, strict=True):
                self.exhibits[index].place(cell, foot)
