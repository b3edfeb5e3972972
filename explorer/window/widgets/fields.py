"""Small controls that the panels share. Each shows a value without signalling, and signals only what the user does."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path

from PySide6.QtCore import QEvent, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QHelpEvent, QValidator, QWheelEvent
from PySide6.QtWidgets import (
    QButtonGroup,
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QSizePolicy,
    QSlider,
    QStyleOptionComboBox,
    QToolButton,
    QToolTip,
    QWidget,
)

from explorer.window.widgets import theme
from explorer.window.widgets.small import plain_tip

SLIDER_STEPS = 200
ARROW_WIDTH = 30  # with the frame and the padding


class Select(QComboBox):
    chosen = Signal(str)

    def __init__(self, tip: str, options: Mapping[str, str] | None = None) -> None:
        super().__init__()
        self.setToolTip(tip)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(6)
        self.setMaxVisibleItems(16)
        self._options: dict[str, str] = {}
        self.display(None, options)
        self.activated.connect(self._announce)

    def display(self, key: str | None, options: Mapping[str, str] | None = None) -> None:
        """`options` maps each key to its label."""
        if options is not None and options != self._options:
            self._options = dict(options)
            self.clear()
            for each, text in options.items():
                self.addItem(text, each)
        self.setCurrentIndex(self.findData(key))

    def initStyleOption(self, option: QStyleOptionComboBox) -> None:
        super().initStyleOption(option)
        room = self.width() - ARROW_WIDTH
        option.currentText = self.fontMetrics().elidedText(option.currentText, Qt.TextElideMode.ElideMiddle, room)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:  # a file's name may be elided
            QToolTip.showText(event.globalPos(), plain_tip(f"{self.currentText()}\n{self.toolTip()}"), self)
            return True
        return super().event(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # the wheel scrolls the column; it must not change what it passes over

    def _announce(self, index: int) -> None:
        self.chosen.emit(self.itemData(index))


class Number(QDoubleSpinBox):
    """Takes 3e-6 and 0,5 as well as 0.5. With a `factor`, the arrows multiply."""

    has_small_values = False  # such as 0.0001172, which needs a wider field

    def __init__(
        self, tip: str, low: float, high: float, step: float = 1, integer: bool = False, factor: float | None = None
    ) -> None:
        super().__init__()
        self.setToolTip(tip)
        self.setKeyboardTracking(False)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._factor = factor
        self.setAccessibleName(tip)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.setDecimals(0 if integer else 300)
        self.setRange(low, high)
        self.setSingleStep(step)

    def display(self, value: float) -> None:
        if value != self.value():
            with QSignalBlocker(self):
                self.setValue(value)

    def textFromValue(self, value: float) -> str:
        return f"{value:.4g}" if self.decimals() else f"{value:.0f}"

    def valueFromText(self, text: str) -> float:
        if text == self.textFromValue(self.value()):
            return self.value()  # keeps the digits that are not shown
        value = min(max(float(text.replace(",", ".")), self.minimum()), self.maximum())
        return value if self.decimals() else round(value)

    def validate(self, text: str, position: int) -> tuple[QValidator.State, str, int]:
        try:
            complete = math.isfinite(float(text.replace(",", ".")))
        except ValueError:
            complete = False
        return QValidator.State.Acceptable if complete else QValidator.State.Intermediate, text, position

    def fixup(self, text: str) -> str:
        return text

    def stepBy(self, steps: int) -> None:
        if self._factor is None or not self.value():
            super().stepBy(steps)
        else:
            self.setValue(self.value() * self._factor**steps)

    def sizeHint(self) -> QSize:
        widest = "0.00000000" if self.has_small_values else "0.000e-00"
        return QSize(self.fontMetrics().horizontalAdvance(widest) + 14, super().sizeHint().height())

    def minimumSizeHint(self) -> QSize:
        return QSize(self.sizeHint().width() * 2 // 3, self.sizeHint().height())

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class Slider(QSlider):
    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class Dial(QWidget):
    """A number to type, beside a slider over its usual range. A range of a decade or more is logarithmic."""

    chosen = Signal(float)

    def __init__(self, number: Number, span: tuple[float, float] | None = None) -> None:
        super().__init__()
        self.number = number
        self.span = span or (number.minimum(), number.maximum())
        self.slider = Slider(Qt.Orientation.Horizontal)
        self.slider.setToolTip(number.toolTip())
        self.slider.setMaximum(SLIDER_STEPS)
        self.slider.setSingleStep(4)
        self.slider.setPageStep(20)
        self.slider.setFocusPolicy(Qt.FocusPolicy.ClickFocus)  # the number's arrows serve the keyboard
        number.setButtonSymbols(Number.ButtonSymbols.NoButtons)
        number.has_small_values = 0 < self.span[0] < 1e-3
        _fill(self, self.slider, number, stretch=0)
        self.slider.valueChanged.connect(self._dragged)
        number.valueChanged.connect(self.chosen)

    def display(self, value: float) -> None:
        self.number.display(value)
        if not self.slider.isSliderDown():
            low, high = self.span
            place = math.log(value / low, high / low) if self._logarithmic else (value - low) / (high - low)
            with QSignalBlocker(self.slider):
                self.slider.setValue(round(min(max(place, 0), 1) * SLIDER_STEPS))

    def limit(self, high: float) -> None:
        """Give both the number and the slider a new upper end."""
        self.span = self.span[0], high
        with QSignalBlocker(self.number):
            self.number.setMaximum(high)

    @property
    def _logarithmic(self) -> bool:
        return 0 < 10 * self.span[0] <= self.span[1]

    def _dragged(self, position: int) -> None:
        (low, high), place = self.span, position / SLIDER_STEPS
        value = low * (high / low) ** place if self._logarithmic else low + place * (high - low)
        self.number.setValue(float(f"{value:.3g}"))


class Switch(QWidget):
    """A row of buttons of which one is on. `options` maps each key to a label and a tooltip."""

    chosen = Signal(str)

    def __init__(self, options: Mapping[str, tuple[str, str]], role: str = "segment") -> None:
        super().__init__()
        self.buttons = {key: button(text, tip, role=role) for key, (text, tip) in options.items()}
        group = QButtonGroup(self)
        for index, each in enumerate(self.buttons.values()):
            each.setCheckable(True)
            group.addButton(each, index)
        group.idClicked.connect(self._announce)
        _fill(self, *self.buttons.values())

    def display(self, key: str) -> None:
        self.buttons[key].setChecked(True)

    def _announce(self, index: int) -> None:
        self.chosen.emit(list(self.buttons)[index])


class Fold(QToolButton):
    """Opens and closes a part of a card that is seldom needed."""

    def __init__(self, title: str, tip: str) -> None:
        super().__init__(autoRaise=True)
        self.setCheckable(True)
        self.setToolTip(tip)
        self._title = title
        self.display()

    def display(self, summary: str = "") -> None:
        self.setText(f"▾ {self._title}" if self.isChecked() else f"▸ {self._title}   {summary}".rstrip())


class Form(QFormLayout):
    def __init__(self, parent: QWidget, margin: int = 0) -> None:
        super().__init__(parent)
        self.setContentsMargins(margin, margin, margin, margin)
        self.setVerticalSpacing(5)
        self.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)

    def add(self, text: str, field: QWidget, place: int = -1) -> None:
        """A labelled row, whose label also names the field to screen readers."""
        field.setAccessibleName(text)
        self.insertRow(place, label(text, wrap=False), field)

    def drop(self, field: QWidget) -> None:
        """Unlike `removeRow`, safe while the field's own signal is being handled."""
        for widget in (self.labelForField(field), field):
            widget.hide()
            widget.deleteLater()
            self.removeWidget(widget)
        empty = next(
            index for index in range(self.rowCount()) if not any(self.itemAt(index, role) for role in self.ItemRole)
        )
        self.removeRow(empty)


class FileField(QWidget):
    """An optional file: its name on a button that asks for another, and a button that does without."""

    wanted = Signal()
    removed = Signal()

    def __init__(self, tip: str, absent: str) -> None:
        super().__init__()
        self._absent = absent
        self.choose = button("", tip, self.wanted.emit)
        self.choose.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.remove = button("×", "Do without this file", self.removed.emit)
        self.remove.setAccessibleName("Remove")
        _fill(self, self.choose, self.remove, stretch=0)

    def display(self, file: str | None) -> None:
        name = self.fontMetrics().elidedText(Path(file or "").name, Qt.TextElideMode.ElideMiddle, 150)
        self.choose.setText(name.replace("&", "&&") or self._absent)
        self.remove.setVisible(bool(file))


class Card(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.form = Form(self, 8)
        self.is_detailed = True  # whether the window shows the researcher's details
        self.is_unabridged = False  # whether it keeps all its controls in presentation mode

    @property
    def is_plain(self) -> bool:
        return theme.current().presentation and not self.is_unabridged

    def controls(self) -> dict[str, QWidget]:
        """Those that a lesson may point at, by name."""
        return {}

    def reflect(self) -> None:
        """Bring the controls up to date."""


def label(text: str = "", role: str = "", wrap: bool = True) -> QLabel:
    """Always plain text, since file names end up in labels."""
    result = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    result.setProperty("role", role)
    if wrap:
        result.setMinimumWidth(1)  # or one long file name would widen the window
    return result


def button(text: str, tip: str, act: Callable[[], object] | None = None, role: str = "") -> QPushButton:
    result = QPushButton(text)
    result.setToolTip(tip)
    result.setProperty("role", role)
    result.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
    if act is not None:
        result.clicked.connect(lambda: act())
    return result


def check_box(text: str, tip: str) -> QCheckBox:
    result = QCheckBox(text)
    result.setToolTip(tip)
    return result


def row(*widgets: QWidget, stretch: int | None = None) -> QWidget:
    """`stretch` is the place of the widget that takes the spare width."""
    holder = QWidget()
    _fill(holder, *widgets, stretch=stretch)
    return holder


def heading(title: str, *widgets: QWidget) -> QWidget:
    name = label(title, "heading", wrap=False)
    name.setContentsMargins(0, 0, 4, 0)
    return row(name, *widgets, stretch=1)


def _fill(holder: QWidget, *widgets: QWidget, stretch: int | None = None) -> None:
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for place, widget in enumerate(widgets):
        layout.addWidget(widget, place == stretch)
