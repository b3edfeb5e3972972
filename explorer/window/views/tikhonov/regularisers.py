"""Which regularisers Tikhonov uses, one lambda each."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QLineEdit, QSizePolicy, QWidget

from engine.errors import InputError
from engine.methods.tikhonov.parameters import regulariser
from engine.operators.regularisers import NAMES, STENCIL
from explorer.window.widgets.fields import label

CAPTIONS = {"identity": "Identity", "gradient": "Gradient", "dxx": "∂²/∂x²", "dyy": "∂²/∂y²", "laplacian": "Laplacian"}


def caption(name: str) -> str:
    return CAPTIONS.get(name, "Stencil")


class RegulariserPicker(QWidget):
    changed = Signal(object)  # tuple[str, ...], never empty

    def __init__(self) -> None:
        super().__init__()
        self.regularisers: tuple[str, ...] = ()
        self.boxes = {name: QCheckBox(caption(name)) for name in NAMES}
        self.stencil = QLineEdit(placeholderText="own: 1,-2,1")
        self.stencil.setToolTip("Your own stencil: numbers with commas between them, and semicolons between its rows")
        self.stencil.setAccessibleName("Stencil")
        self.stencil.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.problem = label(role="error")
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(3)
        grid.setColumnStretch(0, 1)
        grid.setColumnStretch(1, 1)
        for index, widget in enumerate((*self.boxes.values(), self.stencil)):
            grid.addWidget(widget, *divmod(index, 2))
        grid.addWidget(self.problem, 3, 0, 1, 2)
        for name, box in self.boxes.items():
            box.setToolTip(f"Penalise {NAMES[name]}")
            box.clicked.connect(self._read)
        self.stencil.editingFinished.connect(self._read)
        self.set_regularisers(("gradient",))

    def set_regularisers(self, names: tuple[str, ...]) -> None:
        if names != self.regularisers:
            self.stencil.setText(next((name.removeprefix(STENCIL) for name in names if name not in NAMES), ""))
            self.problem.hide()
        self.regularisers = names
        for name, box in self.boxes.items():
            box.setChecked(name in names)

    def _read(self) -> None:
        names = tuple(name for name, box in self.boxes.items() if box.isChecked())
        self.problem.hide()
        try:
            if text := self.stencil.text().strip():
                names += (regulariser(STENCIL + text.removeprefix(STENCIL)),)
        except InputError as error:
            self.problem.setText(str(error).removeprefix(STENCIL))
            self.problem.show()
        if not names:
            self.set_regularisers(self.regularisers)
        elif names != self.regularisers:
            self.regularisers = names
            self.changed.emit(names)
