"""The ranges of a grid search."""

from PySide6.QtWidgets import QWidget

from engine.errors import InputError
from engine.limits import MAX_ITERATIONS
from engine.settings import Grid, Span
from explorer.window.state import State
from explorer.window.widgets.fields import Form, Number, label, row

SYMBOLS = {"mu0": "μ₀", "alpha": "α", "lam": "λ"}
MOST_POINTS = 100


class GridEditor(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self.state = state
        self.spans = {name: _span_fields(name) for name in SYMBOLS}
        self.iterations = Number("Every number of iterations up to this is scored", 1, MAX_ITERATIONS, integer=True)
        self.total = label(role="muted", wrap=False)
        form = Form(self)
        form.add("", row(*(label(text, "muted", wrap=False) for text in ("From", "To", "Points"))))
        for name, numbers in self.spans.items():
            form.add(SYMBOLS[name], row(*numbers))
        form.add("K ≤", row(self.iterations, self.total, stretch=1))
        for number in (self.iterations, *(number for numbers in self.spans.values() for number in numbers)):
            number.setButtonSymbols(Number.ButtonSymbols.NoButtons)
            number.valueChanged.connect(self._edit)
        state.settings_changed.connect(self._reflect)

    def _reflect(self) -> None:
        grid = self.state.settings.grid
        for name, numbers in self.spans.items():
            for number, value in zip(numbers, getattr(grid, name), strict=True):
                number.display(value)
        self.iterations.display(grid.iterations)
        self.total.setText(f"{grid.size:,} candidates")

    def _edit(self) -> None:
        spans = {}
        for name, (low, high, points) in self.spans.items():
            if low.value() > high.value():  # the other end gives way, so that a range can be moved in any order
                (high if self.sender() is low else low).display((low if self.sender() is low else high).value())
            spans[name] = Span(low.value(), high.value(), int(points.value()))
        try:
            self.state.configure(grid=Grid(**spans, iterations=int(self.iterations.value())))
        except InputError as error:
            self._reflect()
            self.state.complain(str(error))


def _span_fields(name: str) -> tuple[Number, Number, Number]:
    what = SYMBOLS[name] + (", for an image whose white is 1" if name == "lam" else "")
    factor = 1.05 if name == "alpha" else 10
    return (
        Number(f"The lowest {what}", 1e-30, 1e30, factor=factor),
        Number(f"The highest {what}", 1e-30, 1e30, factor=factor),
        Number("How many values, evenly spaced on a logarithmic scale", 1, MOST_POINTS, integer=True),
    )
