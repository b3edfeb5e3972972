"""Lay a figure out for paper: its size and font beside a preview, which is drawn off the GUI thread."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QApplication, QDialog, QHBoxLayout, QVBoxLayout, QWidget

from engine.errors import InputError
from engine.files.figures import page as paper
from engine.files.figures.page import Drawing, Page, Rendered, render, save_figure
from engine.files.outputs import check_outputs
from explorer.window.state import State
from explorer.window.widgets import theme
from explorer.window.widgets.fields import Form, Number, Select, button, label, row
from explorer.window.widgets.preferences import recall, remember
from explorer.window.widgets.prompts import ask_save
from explorer.window.workers.worker import Worker, Writer

Making = Callable[[], Drawing]  # called off the GUI thread
WIDTHS = {"One column": paper.ONE_COLUMN, "Two columns": paper.TWO_COLUMNS}
FONTS = {"sans": "Sans serif, like Arial", "serif": "Serif, like Times"}
REMEMBERED = ("width", "font", "font_size", "dpi")
SETTLE_MS = 150
COPY_DPI = 300
MARGIN = 12  # pixels of paper around the preview


class Proof(NamedTuple):
    drawing: Drawing
    page: Page
    rendered: Rendered
    image: QImage
    fonts: list[str]


def remembered_page() -> Page:
    try:
        return Page(**{name: recall(f"paper/{name}", getattr(Page, name)) for name in REMEMBERED})
    except InputError:
        return Page()


def copy_figure(making: Making, page: Page, state: State, writer: Writer) -> None:
    def copy(image: QImage) -> None:
        QApplication.clipboard().setImage(image)
        state.noted.emit("Copied the figure as a picture")

    page = replace(page, dpi=min(page.dpi, COPY_DPI))
    writer.write(lambda: QImage.fromData(render(making(), page).content), copy)


class Preview(QWidget):
    clicked = Signal(QPointF)  # as parts of the figure's width and height
    resized = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.image = QImage()
        self.setAccessibleName("Preview")
        self.setMinimumSize(320, 240)

    @property
    def frame(self) -> QRectF:
        """Where the figure is drawn."""
        room = QRectF(self.rect()).adjusted(MARGIN, MARGIN, -MARGIN, -MARGIN)
        frame = QRectF(QPointF(), QSizeF(self.image.size()).scaled(room.size(), Qt.AspectRatioMode.KeepAspectRatio))
        frame.moveCenter(room.center())
        return frame

    def display(self, image: QImage) -> None:
        self.image = image
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.image.isNull():
            with QPainter(self) as painter:
                painter.setPen(QColor(theme.current().line))
                painter.setBrush(Qt.GlobalColor.white)
                painter.drawRect(self.frame.adjusted(1 - MARGIN, 1 - MARGIN, MARGIN - 2, MARGIN - 2))
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.drawImage(self.frame, self.image)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        frame = self.frame
        if not self.image.isNull() and frame.contains(event.position()):
            at = event.position() - frame.topLeft()
            self.clicked.emit(QPointF(at.x() / frame.width(), at.y() / frame.height()))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.resized.emit()


class PaperDialog(QDialog):
    def __init__(self, name: str, source: Callable[[], Making], state: State, writer: Writer, parent: QWidget) -> None:
        """`source` is called on the GUI thread for each preview, and takes a snapshot of what is to be drawn."""
        super().__init__(parent)
        self.setWindowTitle(f"Export: {name}")
        self.name, self.state, self.writer, self._source = name, state, writer, source
        self.proof: Proof | None = None
        self.worker = Worker(self)
        self._settling = QTimer(self, singleShot=True, interval=SETTLE_MS)

        self.preset = Select("The usual widths in a journal", {name: name for name in (*WIDTHS, "Other")})
        self.page_width = Number("The width as printed, in millimetres", *paper.SIDES)
        self.page_height = Number("The height as printed, in millimetres", 0, paper.SIDES[1], 5)
        self.page_height.setSpecialValueText("Automatic")
        self.font_choice = Select("The font of all the text", FONTS)
        self.font_size = Number("The size of the text as printed, in points", *paper.FONT_SIZES, 0.5)
        self.dpi = Number("Of a PNG, and of the images in a PDF or an SVG", *paper.RESOLUTIONS, 50, integer=True)
        self.preview, self.status, self.progress = Preview(), label(role="muted"), label(role="muted")
        self.copy_button = button("Copy", "Put the figure on the clipboard, as a picture", self._copy)
        self.save_button = button("Save…", "As PDF, PNG or SVG", self._ask_save, "primary")
        self.close_button = button("Close", "Close this dialog", self.reject)
        self._lay_out()
        self._display(remembered_page())

        self.preset.chosen.connect(lambda name: self.page_width.setValue(WIDTHS.get(name, self.page_width.value())))
        for number in (self.page_width, self.page_height, self.font_size, self.dpi):
            number.valueChanged.connect(self.refresh)
        self.font_choice.chosen.connect(self.refresh)
        self.preview.resized.connect(self._settling.start)
        self._settling.timeout.connect(self._draw)
        self.worker.delivered.connect(self._take)
        self.worker.failed.connect(self._explain)
        self.finished.connect(self._stop)
        state.noted.connect(self.status.setText)
        state.message_changed.connect(self._follow_message)
        self.refresh()

    @property
    def page(self) -> Page:
        height = max(self.page_height.value(), paper.SIDES[0]) if self.page_height.value() else None
        font = self.font_choice.currentData()
        return Page(self.page_width.value(), height, font, self.font_size.value(), int(self.dpi.value()))

    @property
    def busy(self) -> bool:
        return self.worker.busy or self._settling.isActive()

    def refresh(self) -> None:
        width = self.page_width.value()
        self.preset.display(next((name for name, each in WIDTHS.items() if each == width), "Other"))
        self.status.setText("Drawing…")
        self._settling.start()

    def set_pending(self, text: str) -> None:
        """What is still being computed for the figure, if anything."""
        self.progress.setText(text)
        self.progress.setVisible(bool(text))

    def show_proof(self, proof: Proof) -> None:
        self.proof = proof
        self.preview.display(proof.image)
        self.font_choice.display(self.font_choice.currentData(), FONTS | {name: name for name in proof.fonts})
        width, height = proof.page.width, proof.rendered.height
        across, down = (int(side / paper.MM_PER_INCH * proof.page.dpi) for side in (width, height))
        self.status.setText(f"{width:.0f} × {height:.0f} mm; as a PNG, {across} × {down} pixels")
        self._allow_output(True)

    def _lay_out(self) -> None:
        self.controls = QWidget()
        self.controls.setFixedWidth(self.fontMetrics().horizontalAdvance("m" * 25))
        self.form = Form(self.controls)
        self.form.add("Width (mm)", row(self.preset, self.page_width, stretch=0))
        self.form.add("Height (mm)", self.page_height)
        self.form.add("Font", self.font_choice)
        self.form.add("Font size (pt)", self.font_size)
        self.form.add("Resolution (dpi)", self.dpi)
        buttons = self.copy_button, self.save_button, self.close_button
        for each in buttons:
            each.setAutoDefault(False)  # Return confirms a number
        column, body = QVBoxLayout(self), QHBoxLayout()
        body.addWidget(self.controls)
        body.addWidget(self.preview, 1)
        column.addLayout(body, 1)
        column.addWidget(self.progress)
        column.addWidget(row(self.status, *buttons, stretch=0))
        self.set_pending("")
        self.resize(1120, 640)

    def _display(self, page: Page) -> None:
        self.page_width.display(page.width)
        self.font_choice.display(page.font, {page.font: page.font} | FONTS)
        self.font_size.display(page.font_size)
        self.dpi.display(page.dpi)

    def _draw(self) -> None:
        pixels = self.preview.width() * max(self.devicePixelRatioF(), 2)  # coarser, the letters would be blurred
        self.worker.start(partial(_prove, self._source(), self.page, pixels))

    def _take(self, proofs: list[Proof]) -> None:
        self.show_proof(proofs[-1])

    def _explain(self, message: str) -> None:
        self.proof = None
        self.preview.display(QImage())
        self.status.setText(f"{message[:1].upper()}{message[1:]}.")
        self._allow_output(False)

    def _allow_output(self, is_allowed: bool) -> None:
        self.copy_button.setEnabled(is_allowed)
        self.save_button.setEnabled(is_allowed)

    def _follow_message(self) -> None:
        if self.state.message.error:  # the window's banner lies behind this dialog
            self.status.setText(self.state.message.text)

    def _stop(self) -> None:
        self._settling.stop()
        self.worker.discard()
        for name in REMEMBERED:
            remember(f"paper/{name}", getattr(self.page, name))

    def _copy(self) -> None:
        copy_figure(self._source(), self.page, self.state, self.writer)

    def _ask_save(self) -> None:
        kinds = {name: ending for ending, name in paper.FORMATS.items()}
        stem = f"{self.state.name}-{'-'.join(self.name.lower().split())}"
        ask_save(self, f"Save “{self.name}”", stem, kinds, self._save)

    def _save(self, path: Path, _: str) -> None:
        state, making, page = self.state, self._source(), self.page
        protected = [*state.input_files, state.path]

        def write() -> None:
            check_outputs([path], protected)
            save_figure(path, making(), page)

        state.dismiss_error()
        self.status.setText(f"Saving {path.name}…")
        self.writer.write(write, lambda _: state.noted.emit(f"Saved {path}"))


def _prove(making: Making, page: Page, pixels: float) -> list[Proof]:
    """Rendered about as many `pixels` wide as it is shown."""
    low, high = paper.RESOLUTIONS
    dpi = min(max(round(pixels * paper.MM_PER_INCH / page.width), low), high)
    rendered = render(drawing := making(), replace(page, dpi=dpi))
    return [Proof(drawing, page, rendered, QImage.fromData(rendered.content), paper.installed_fonts())]
