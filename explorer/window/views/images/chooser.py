"""A pane's heading."""

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QComboBox, QStyleOptionComboBox

from explorer.window.state import PickKey
from explorer.window.widgets import theme

# An entry, or "truth", "measured", "difference", "residual", "step" or "removed".
PaneContent = PickKey | str
FRAME_WIDTH, ARROW_WIDTH, ICON_SIDE = 16, 20, 16


class Chooser(QComboBox):
    """A pane's heading, which lists what else the pane can show."""

    chosen = Signal(object)

    def __init__(self, tip: str) -> None:
        super().__init__()
        self.choices: list[PaneContent] = []
        self._offered: object = None
        self.setProperty("role", "heading")
        self.setToolTip(tip)
        self.setMaxVisibleItems(20)
        self.activated.connect(lambda index: self.chosen.emit(self.choices[index]))

    def offer(self, options: dict[PaneContent, tuple[str, str]], current: PaneContent) -> None:
        """`options` gives each choice's label and its mark in `theme`, if any."""
        offered = (options, current, theme.current())
        if offered == self._offered or self.view().isVisible():
            return
        self._offered, self.choices = offered, list(options)
        self.clear()
        self.setIconSize(QSize(1, 1) * round(ICON_SIDE * theme.current().growth))
        for label, mark in options.values():
            self.addItem(theme.icon(mark) if mark else QIcon(), label)
        self.setCurrentIndex(self.choices.index(current))
        self.setEnabled(len(options) > 1)
        self._set_flag("fixed", len(options) == 1)
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 24)

    def set_on_picture(self, is_on: bool) -> None:
        """There it needs a ground of its own."""
        self._set_flag("grounded", is_on)

    def sizeHint(self) -> QSize:
        return QSize(self.fontMetrics().horizontalAdvance(self.currentText()) + self._trim, super().sizeHint().height())

    def initStyleOption(self, option: QStyleOptionComboBox) -> None:
        super().initStyleOption(option)
        room = self.width() - self._trim + 1
        option.currentText = self.fontMetrics().elidedText(option.currentText, Qt.TextElideMode.ElideMiddle, room)

    def _set_flag(self, name: str, is_on: bool) -> None:
        if is_on != bool(self.property(name)):
            self.setProperty(name, is_on)
            self.style().unpolish(self)
            self.style().polish(self)

    @property
    def _trim(self) -> int:
        """The width of all but the text."""
        icon = 0 if self.itemIcon(self.currentIndex()).isNull() else self.iconSize().width() + 6
        return FRAME_WIDTH + icon + (ARROW_WIDTH if self.count() > 1 else 0)
