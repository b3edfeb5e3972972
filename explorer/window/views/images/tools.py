"""The image area's helpers: window and level, the iteration scrubber, and the line profile."""

import html
import math
import textwrap
from collections.abc import Iterator

import numpy as np
from PySide6.QtCore import QLineF, Qt, QTimer, Signal
from PySide6.QtWidgets import QFormLayout, QHBoxLayout, QLabel, QSlider, QWidget

from engine.records import Frame
from explorer.window.views.images.lens import Lens
from explorer.window.views.images.pictures import Picture
from explorer.window.views.plots.axis import number_text
from explorer.window.views.plots.figure import Figure
from explorer.window.widgets import theme
from explorer.window.widgets.small import button

# isort: split

LEGEND_LETTERS = 24
PLAY_MS = 600
PROFILE_POINTS = 400


class Contrast(QWidget):
    """Sliders for the window and level, which dragging on an image with the right button also sets."""

    def __init__(self, lens: Lens, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Popup)
        self._lens = lens
        self.level = QSlider(Qt.Orientation.Horizontal)
        self.level.setRange(-50, 200)
        self.level.setToolTip("The value shown as middle grey")
        self.span = QSlider(Qt.Orientation.Horizontal)
        self.span.setRange(-100, 50)  # 50 log10(window)
        self.span.setToolTip("The range of values between black and white")
        self.span.setMinimumWidth(220)
        self.limits = QLabel()
        self.reset = button("Automatic", "Choose the window and level from the data")
        form = QFormLayout(self)
        form.addRow("Level", self.level)
        form.addRow("Window", self.span)
        form.addRow(self.reset, self.limits)
        self.level.valueChanged.connect(lambda value: lens.set_contrast(value / 100, lens.window))
        self.span.valueChanged.connect(lambda value: lens.set_contrast(lens.level, 10 ** (value / 50)))
        self.reset.clicked.connect(lambda: lens.set_contrast())
        lens.changed.connect(self._follow)

    def open_beside(self, anchor: QWidget) -> None:
        self.adjustSize()
        self.move(anchor.mapToGlobal(anchor.rect().bottomRight()) - self.rect().topRight())
        self.show()
        self.level.setFocus()

    def _follow(self) -> None:
        for slider, value in ((self.level, 100 * self._lens.level), (self.span, 50 * math.log10(self._lens.window))):
            slider.blockSignals(True)
            slider.setValue(round(value))
            slider.blockSignals(False)
        self.limits.setText("black {}, white {}".format(*map(number_text, self._lens.levels)))


class Scrubber(QWidget):
    """Chooses one of a run's iterations."""

    moved = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.frames: list[Frame] = []
        self.play = button("Play", "Step through the iterations, again and again", checkable=True)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setPageStep(1)
        self.slider.setToolTip("The iteration to show")
        self.label = QLabel()
        self._timer = QTimer(self, interval=PLAY_MS)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        for widget in (self.play, self.slider, self.label):
            row.addWidget(widget, stretch=widget is self.slider)
        self.play.toggled.connect(lambda playing: self._timer.start() if playing else self._timer.stop())
        self._timer.timeout.connect(lambda: self.slider.setValue((self.slider.value() + 1) % len(self.frames)))
        self.slider.valueChanged.connect(self._announce)
        self.hide()

    @property
    def current(self) -> Frame | None:
        return self.frames[self.slider.value()] if self.frames else None

    def set_frames(self, frames: list[Frame]) -> None:
        self.frames = list(frames)
        self.slider.setMaximum(max(len(frames) - 1, 0))
        self.setVisible(bool(frames))
        if not frames:
            self.play.setChecked(False)
        self._announce()

    def _announce(self) -> None:
        if frame := self.current:
            last = str(self.frames[-1].iteration)
            self.label.setText(f"Iteration {frame.iteration:\u2007>{len(last)}} of {last}")  # a digit-wide space
        self.moved.emit()


class Profile(Figure):
    """The values along the lens's line; for colour, the mean of the channels."""

    def __init__(self, lens: Lens) -> None:
        super().__init__("Line profile")
        self._lens = lens
        self._pictures: list[tuple[str, Picture]] = []
        lens.line_moved.connect(self.request_redraw)

    def build(self) -> Iterator[None]:
        self.plot = self.add_plot(x="Pixels from ●", y="Value")
        self._legend = self.add_legend(self.plot)
        self.curves = [self.plot.plot(connect="finite") for _ in range(3)]
        yield

    def set_pictures(self, pictures: list[tuple[str, Picture]]) -> None:
        self._pictures = pictures
        self.request_redraw()

    def redraw(self) -> None:
        self._legend.clear()
        for curve in self.curves:
            curve.clear()
        if not self._lens.line:
            return
        line = QLineF(*self._lens.line)
        along = np.linspace(0, 1, min(round(line.length()) + 1, PROFILE_POINTS))
        points = [line.pointAt(part) for part in along]
        colours = (theme.series(-1), theme.series(0), theme.series(1))
        for curve, colour, (label, picture) in zip(self.curves, colours, self._pictures, strict=False):
            found = (picture.at(int(point.y()), int(point.x())) for point in points)
            values = np.array([np.nan if value is None else value.sum() / value.size for value in found])
            if np.isfinite(values).any():
                curve.setData(along * line.length(), values, pen=theme.stroke(colour))
                self._legend.addItem(curve, html.escape(textwrap.shorten(label, LEGEND_LETTERS, placeholder="…")))
        self.plot.getViewBox().autoRange()
        self.plot.restyle()
