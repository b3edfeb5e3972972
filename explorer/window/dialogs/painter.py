"""Draw a blur kernel, or paint a k-space mask, with the mouse or the keyboard."""

from pathlib import Path

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QKeySequence, QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QSizePolicy,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from engine.errors import InputError
from explorer.window.models.protocol import Drawing
from explorer.window.views.images.overlays import OVERLAY
from explorer.window.views.images.pictures import Picture
from explorer.window.widgets import theme
from explorer.window.widgets.fields import label, row
from explorer.window.widgets.prompts import ask_save
from explorer.window.widgets.small import ARROWS, button, explain

LINES_WIDE = 24
UNDO_BYTES = 1 << 27
SHAPES = ("Round", "Whole columns", "Whole rows")
FILES = {"NumPy array": ".npy", "PNG image": ".png", "Table": ".csv", "MATLAB file": ".mat"}


class Sheet(QWidget):
    """Ink from 0 to 1 on a grid, with its history."""

    changed = Signal()

    def __init__(self, ink: np.ndarray, soft: bool) -> None:
        super().__init__()
        self.ink, self.soft = ink, soft
        self.brush, self.brush_shape, self.erasing = 1, SHAPES[0], False
        self.past: list[np.ndarray] = []
        self.future: list[np.ndarray] = []
        self._pointer = QPointF(ink.shape[1] // 2 + 0.5, ink.shape[0] // 2 + 0.5)
        self.setAccessibleName("Drawing")
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setMinimumSize(200, 200)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.changed.connect(self.update)

    @property
    def scale(self) -> float:
        return min(self.height() / self.ink.shape[0], self.width() / self.ink.shape[1])

    def frame(self) -> QRectF:
        box = QRectF(0, 0, self.ink.shape[1] * self.scale, self.ink.shape[0] * self.scale)
        box.moveCenter(QRectF(self.rect()).center())
        return box

    def undo(self) -> None:
        self._travel(self.past, self.future)

    def redo(self) -> None:
        self._travel(self.future, self.past)

    def clear(self) -> None:
        self._begin()
        self.ink[:] = 0
        self.changed.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """No taller than the drawing, so that its tools stay next to it."""
        self.setMaximumHeight(max(self.width() * self.ink.shape[0] // self.ink.shape[1], self.minimumHeight()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._begin()
        self._pointer = self._on_grid(event)
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        start, self._pointer = self._pointer, self._on_grid(event)
        if event.buttons():
            self._stroke(start, self.erasing or bool(event.buttons() & Qt.MouseButton.RightButton))
        self.update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        arrow, start = ARROWS.get(Qt.Key(event.key())), self._pointer
        if arrow is None and event.key() != Qt.Key.Key_Space:
            return super().keyPressEvent(event)
        self._pointer = start + QPointF(*arrow or (0, 0))
        if arrow is None or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self._begin()
            self._stroke(start, self.erasing)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        frame, (height, width) = self.frame(), self.ink.shape
        with QPainter(self) as painter:
            painter.drawImage(frame, Picture.of(self.ink).rendered(max(int(1 / self.scale), 1), (0, 1)))
            painter.setClipRect(frame)
            painter.setPen(QPen(QColor(theme.DARK.accent), 1, Qt.PenStyle.DotLine))
            centre = frame.topLeft() + QPointF(width // 2 + 0.5, height // 2 + 0.5) * self.scale
            painter.drawLine(QLineF(frame.left(), centre.y(), frame.right(), centre.y()))
            painter.drawLine(QLineF(centre.x(), frame.top(), centre.x(), frame.bottom()))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(OVERLAY, 1.5))
            radius = self.brush * self.scale / 2
            painter.drawEllipse(frame.topLeft() + self._pointer * self.scale, radius, radius)

    def _on_grid(self, event: QMouseEvent) -> QPointF:
        return (event.position() - self.frame().topLeft()) / self.scale

    def _begin(self) -> None:
        self.past = [*self.past, self.ink][-max(UNDO_BYTES // self.ink.nbytes, 1) :]
        self.ink, self.future = self.ink.copy(), []

    def _travel(self, source: list[np.ndarray], target: list[np.ndarray]) -> None:
        if source:
            target.append(self.ink)
            self.ink = source.pop()
            self.changed.emit()

    def _stroke(self, start: QPointF, erase: bool) -> None:
        """Ink every cell within half a brush of the segment from `start` to the pointer."""
        ends = np.array([complex(point.x(), point.y()) for point in (start, self._pointer)]) - (0.5 + 0.5j)
        ends = ends if self.soft else ends.round()
        spans = (
            np.arange(max(int(along.min()) - self.brush, 0), min(int(along.max()) + self.brush + 1, side))
            for along, side in zip((ends.imag, ends.real), self.ink.shape, strict=True)
        )
        rows, columns = next(spans)[:, None], next(spans)
        offset, step = columns + 1j * rows - ends[0], ends[1] - ends[0]
        distance = np.abs(offset - step * (offset / (step or 1)).real.clip(0, 1))
        cover = ((self.brush + 1) / 2 - distance).clip(0, 1) if self.soft else 1.0 * (distance <= self.brush / 2)
        if self.brush_shape == "Whole columns":
            rows, cover = np.arange(self.ink.shape[0])[:, None], cover.max(axis=0, initial=0)
        elif self.brush_shape == "Whole rows":
            columns, cover = np.arange(self.ink.shape[1]), cover.max(axis=1, initial=0, keepdims=True)
        under = self.ink[rows, columns]
        self.ink[rows, columns] = np.minimum(under, 1 - cover) if erase else np.maximum(under, cover)
        self.changed.emit()


class PainterDialog(QDialog):
    """It has no window of its own: it stands beside the images, which show what the drawing does."""

    def __init__(self, drawing: Drawing, start: np.ndarray, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.drawing = drawing
        self.setWindowFlags(Qt.WindowType.Widget)
        self.sheet = Sheet(drawing.to_ink(start), drawing.soft)
        self.brush = QSpinBox(minimum=1, maximum=99, suffix=" px")
        self.brush.setToolTip("The width of the brush")
        self.brush_shape = QComboBox()
        self.brush_shape.addItems(SHAPES)
        self.brush_shape.setToolTip("A scanner usually measures whole lines of k-space")
        self.erase = button("Erase", "Remove ink; so does the right mouse button", checkable=True)
        self.undo = button("Undo", "Take back the last stroke")
        self.redo = button("Redo", "Put back what was undone")
        self.clear = button("Clear", "Start from nothing")
        self.save = button("Save…", f"Write the {drawing.role} to a file")
        self.status = label()
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        self._lay_out()
        for signal in (self.brush.valueChanged, self.brush_shape.currentIndexChanged, self.erase.toggled):
            signal.connect(self._set_brush)
        self.undo.clicked.connect(self.sheet.undo)
        self.redo.clicked.connect(self.sheet.redo)
        self.clear.clicked.connect(self.sheet.clear)
        self.save.clicked.connect(self._ask_where)
        self.sheet.changed.connect(self._follow)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        self.brush.setValue(drawing.first_brush(start))
        self.setFocusProxy(self.sheet)
        self._follow()

    @property
    def array(self) -> np.ndarray:
        return self.drawing.from_ink(self.sheet.ink)

    def event(self, event: QEvent) -> bool:
        """Its keys come before the window's own Undo and Stop."""
        if isinstance(event, QKeyEvent) and event.type() != QEvent.Type.KeyRelease:
            keys = QKeySequence.StandardKey
            for key, act in ((keys.Undo, self.sheet.undo), (keys.Redo, self.sheet.redo), (keys.Cancel, self.reject)):
                if event.matches(key):
                    event.accept()
                    if event.type() == QEvent.Type.KeyPress:
                        act()
                    return True
        return super().event(event)

    def _lay_out(self) -> None:
        how = "The dotted lines cross at the centre. Drag to draw, or hold Shift with the arrow keys."
        column = QVBoxLayout(self)
        column.setContentsMargins(2, 4, 2, 4)
        column.addWidget(label(self.drawing.title, "heading"))
        column.addWidget(label(f"{self.drawing.meaning} {how}", "muted"))
        column.addWidget(self.sheet, 1)
        column.addWidget(row(label("Brush", wrap=False), self.brush, self.brush_shape, self.erase, stretch=1))
        column.addWidget(row(self.undo, self.redo, self.clear, self.save))
        column.addWidget(self.status)
        column.addWidget(self.buttons)
        column.addStretch()
        self.brush_shape.setVisible(self.drawing.offers_lines)
        self.setMinimumWidth(LINES_WIDE * self.fontMetrics().height())

    def _set_brush(self) -> None:
        self.sheet.brush = self.brush.value()
        self.sheet.brush_shape = self.brush_shape.currentText()
        self.sheet.erasing = self.erase.isChecked()

    def _follow(self) -> None:
        drawn = bool(self.sheet.ink.any())
        self.undo.setEnabled(bool(self.sheet.past))
        self.redo.setEnabled(bool(self.sheet.future))
        self.save.setEnabled(drawn)
        self.buttons.button(QDialogButtonBox.StandardButton.Ok).setEnabled(drawn)
        self.status.setText(self.drawing.describe(self.array) if drawn else "Nothing is drawn yet.")

    def _ask_where(self) -> None:
        ask_save(self, f"Save the {self.drawing.role}", self.drawing.role, FILES, self._write)

    def _write(self, path: Path, kind: str) -> None:
        from engine.files.writing import save_array

        try:
            save_array(path, self.array)
        except InputError as error:
            explain(self, f"The {self.drawing.role} was not saved", error)
