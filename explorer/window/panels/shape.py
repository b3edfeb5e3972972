"""The numbers that shape a built kernel or mask: a row of the problem's card for each of its builder's arguments."""

from collections.abc import Sequence

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from engine.models.cartesian.coils import SMALLEST_CALIBRATION
from engine.reading.builders import SEED, Argument, Builder
from explorer.window.widgets.fields import Dial, Form, Number, label, row

ACCELERATION_TIP = "The acceleration: all of k-space over the part that is sampled, calibration lines included"
CALIBRATION_TIP = "The number of calibration lines, which are sampled side by side in the centre"
MOST_LINES = 1 << 16


class ShapeFields(QObject):
    changed = Signal()

    def __init__(self, form: Form, after: QWidget) -> None:
        """The rows go at the present end of `form`, and Tab reaches them `after` that control."""
        super().__init__(form)
        self.builder: Builder | None = None
        self.numbers: dict[str, Number] = {}
        self.fields: dict[str, Dial | Number] = {}
        self._form, self._first_row, self._after = form, form.rowCount(), after
        self._columns = 1  # of the mask
        # A mask's rate and centre, as a scanner's console has them.
        self.acceleration = Number(ACCELERATION_TIP, 1, 100, 0.5)
        self.calibration = Number(CALIBRATION_TIP, 1, MOST_LINES, 2, integer=True)
        self._calibration_field = row(label("Calibration", wrap=False), self.calibration)
        self._scanner_row = row(
            label("Acceleration", wrap=False), self.acceleration, self._calibration_field, stretch=1
        )
        for number in (self.acceleration, self.calibration):
            number.setButtonSymbols(Number.ButtonSymbols.NoButtons)
        form.addRow(self._scanner_row)
        self.acceleration.valueChanged.connect(lambda times: self.numbers["rate"].setValue(1 / times))
        self.calibration.valueChanged.connect(lambda lines: self.numbers["centre"].setValue(lines / self._columns))

    @property
    def values(self) -> list[float]:
        return [number.value() for number in self.numbers.values()]

    def first_values(self, builder: Builder, needs_calibration: bool) -> list[float]:
        """For a change to `builder`. Masks keep their rate and their centre, so that they can be compared."""
        values = {argument.name: argument.default for argument in builder.arguments}
        values |= {
            name: self.numbers[name].value() for name in ("rate", "centre") if name in values.keys() & self.numbers
        }
        if needs_calibration and "centre" in values:  # or the mask is refused before its Calibration can be raised
            values["centre"] = max(values["centre"], SMALLEST_CALIBRATION / self._columns)
        return list(values.values())

    def display(self, builder: Builder | None, values: Sequence[float], columns: int) -> None:
        if builder is not self.builder:
            self._build(builder)
        for field, value in zip(self.fields.values(), values, strict=True):
            field.display(value)
        self._columns = columns
        self._form.setRowVisible(self._scanner_row, "rate" in self.numbers)
        self._calibration_field.setVisible("centre" in self.numbers)
        if rate := self.numbers.get("rate"):
            self.acceleration.display(1 / rate.value())
            if centre := self.numbers.get("centre"):
                self.calibration.display(round(min(centre.value(), rate.value()) * columns))

    def _build(self, builder: Builder | None) -> None:
        for field in self.fields.values():
            self._form.drop(field)
        self.builder, self.numbers, self.fields = builder, {}, {}
        previous = self._after
        for place, argument in enumerate(builder.arguments if builder else (), self._first_row):
            number = Number(argument.description, argument.low, argument.high, _step(argument), argument.integer)
            number.valueChanged.connect(self.changed)
            self.numbers[argument.name] = number
            self.fields[argument.name] = field = number if argument is SEED else Dial(number)
            self._form.add(argument.name.capitalize(), field, place)
            QWidget.setTabOrder(previous, number)
            previous = number


def _step(argument: Argument) -> float:
    if argument.integer or argument.high > 100:
        return 1
    return 0.1 if argument.high > 1 else 0.01
