"""A picture that can be zoomed, dragged and read. Canvases that share a `Lens` move together."""

import math
from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from engine.problem import Region
from explorer.window.views.images import overlays
from explorer.window.views.images.lens import Lens
from explorer.window.views.images.pictures import Picture, marks, overlap
from explorer.window.views.plots.axis import number_text
from explorer.window.widgets import theme
from explorer.window.widgets.small import ARROWS

Rendered = dict[tuple[object, ...], QImage]  # by all that a rendering depends on
GRIP = 10  # how near, in screen pixels, the pointer must be to take hold of a handle
SELECTING = "Drag a box, or press Enter"
ZOOM_STEP = 1.5
FLAW = QColor("#ff1fd2")
SMOOTH_UNTIL = 6  # screen pixels for each of the image; zoomed in that far, each shows as a square
PATTERN_SAMPLES = 3  # averaged across each screen pixel
SMALLEST_MARK = 3  # in screen pixels, so that one flawed pixel of a large image shows


class Canvas(QWidget):
    double_clicked = Signal()

    def __init__(self, lens: Lens, name: str) -> None:
        super().__init__()
        self.lens = lens
        self.layers: list[Picture] = []  # from the bottom up
        self.beyond: list[Picture] = []  # shown in their place to the left of the wipe, if any
        self.message = ""  # in place of the layers, or else written over them
        self.inset: np.ndarray | None = None  # a kernel, in a corner
        self.flaws: np.ndarray | None = None  # the pixels to mark
        self.names_region = False
        self.is_pattern = False  # such as a mask: enlarged without interpolation, and shrunk without dropping lines
        self.wipe = 0.5  # as a part of the visible image's width
        self._drag: Callable[[QPointF], None] | None = None
        self._region_before: Region | None = None
        self._rendered: Rendered = {}
        self.setAccessibleName(name)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        lens.changed.connect(self.update)

    def sizeHint(self) -> QSize:
        return QSize(280, 280)

    def show_layers(self, layers: list[Picture], beyond: list[Picture], message: str) -> None:
        self.layers, self.beyond, self.message = layers, beyond, message
        self.update()

    def show_flaws(self, flaws: np.ndarray | None) -> None:
        if flaws is not self.flaws:
            self.flaws, self._rendered = flaws, {}
            self.update()

    @property
    def scale(self) -> float:
        """Screen pixels per image pixel."""
        return self.lens.zoom * max(min(self.height() / self.lens.shape[0], self.width() / self.lens.shape[1]), 1e-6)

    @property
    def centre(self) -> QPointF:
        """The lens's, moved so that a zoomed image fills a canvas of another shape."""
        return self.lens.held_inside(self.lens.centre, self.width() / self.scale, self.height() / self.scale)

    def to_screen(self, point: QPointF) -> QPointF:
        return (point - self.centre) * self.scale + QRectF(self.rect()).center()

    def to_image(self, point: QPointF) -> QPointF:
        return (point - QRectF(self.rect()).center()) / self.scale + self.centre

    def frame(self) -> QRectF:
        """The part of the canvas that the image covers."""
        return self._on_screen(Region(0, 0, *self.lens.shape)).intersected(QRectF(self.rect()))

    def readout(self) -> str:
        """The position and value under the pointer, wherever among the linked canvases it is."""
        if (point := self.lens.pointer) is None:
            return ""
        row, column = math.floor(point.y()), math.floor(point.x())
        layers = self.beyond if self.beyond and self.to_screen(point).x() < self._wipe_x() else self.layers
        for picture in reversed(layers):
            if (values := picture.at(row, column)) is not None:
                return f"x {column}, y {row}:  " + "  ".join(number_text(float(value)) for value in values)
        return ""

    def paintEvent(self, event: QPaintEvent) -> None:
        previous, self._rendered = self._rendered, {}
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.current().backdrop))
            shows_pixels = self.is_pattern or (self.lens.zoom > 1 and self.scale >= SMOOTH_UNTIL)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, not shows_pixels)
            divide = round(self._wipe_x()) if self.beyond else 0
            left, right = self.rect().adjusted(0, 0, divide - self.width(), 0), self.rect().adjusted(divide, 0, 0, 0)
            for pictures, side in ((self.beyond, left), (self.layers, right)):
                painter.setClipRect(side)
                for picture in pictures:
                    self._draw(painter, picture, QRectF(side), previous)
            painter.setClipping(False)
            if self.flaws is not None:
                self._draw_flaws(painter, self.flaws, previous)
            if self.hasFocus():
                painter.setPen(QColor(theme.current().accent))
                painter.drawRect(self.rect().adjusted(0, 0, -1, -1))
            if not self.layers and not self.beyond:
                painter.setPen(QColor(theme.current().muted))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(right.adjusted(10, 0, -10, 0), flags, self.message)
            if self.layers or self.beyond:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                self._draw_overlays(painter, self.frame())

    def wheelEvent(self, event: QWheelEvent) -> None:
        under, before = self.to_image(event.position()), self.lens.zoom
        self.lens.look(self.lens.centre, before * 1.25 ** (event.angleDelta().y() / 120))
        self.lens.look(self.centre + under - self.to_image(event.position()), self.lens.zoom)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        lens, start = self.lens, event.position()
        self._region_before = lens.region
        if event.button() == Qt.MouseButton.RightButton:
            level, window = lens.level, lens.window
            self._drag = lambda at: lens.set_contrast(
                level + window * (at - start).y() / 300, window * 2 ** ((at - start).x() / 120)
            )
        else:
            self._drag = self._handle_at(start)[0]

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag is not None:
            self._drag(event.position())
        else:
            self.setCursor(self._handle_at(event.position())[1])
        self.lens.pointer = self.to_image(event.position())
        self.lens.changed.emit()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._drag is not None and self.lens.region not in (None, self._region_before):
            self.lens.region_moved.emit(self.lens.region)
        self._drag = None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.double_clicked.emit()

    def leaveEvent(self, event: QEvent) -> None:
        self.lens.pointer = None
        self.lens.changed.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        lens = self.lens
        if arrow := ARROWS.get(Qt.Key(event.key())):
            step = QPointF(*arrow)
            if event.modifiers() & Qt.KeyboardModifier.ShiftModifier and lens.region:
                lens.place_region(QPointF(lens.region.left, lens.region.top) + step * lens.region.width / 2)
                lens.region_moved.emit(lens.region)
            else:
                lens.look(self.centre + step * 40 / self.scale, lens.zoom)
        elif factor := {"+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP, "0": 1 / lens.zoom}.get(event.text()):
            lens.look(lens.centre, lens.zoom * factor)
        elif lens.is_selecting and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            frame = self.frame()  # the middle half of what is in view
            lens.span_region(
                *(self.to_image((corner + frame.center()) / 2) for corner in (frame.topLeft(), frame.bottomRight()))
            )
            lens.region_moved.emit(lens.region)
        elif event.text() in (",", "."):
            self._wipe_to(self._wipe_x() + (20 if event.text() == "." else -20))
        else:
            super().keyPressEvent(event)

    def _handle_at(self, start: QPointF) -> tuple[Callable[[QPointF], None], Qt.CursorShape]:
        """What dragging from `start` does, and the cursor that says so."""
        lens = self.lens
        if lens.is_selecting:
            return lambda at: lens.span_region(self.to_image(start), self.to_image(at)), Qt.CursorShape.CrossCursor
        for end in (
            index for index, point in enumerate(lens.line) if QLineF(self.to_screen(point), start).length() < GRIP
        ):
            return lambda at: lens.place_line_end(end, self.to_image(at)), Qt.CursorShape.SizeAllCursor  # noqa: B023
        if self.beyond and abs(start.x() - self._wipe_x()) < GRIP:
            return lambda at: self._wipe_to(at.x()), Qt.CursorShape.SplitHCursor
        if lens.region and lens.shows_region:
            # Zoomed in, the region may fill the view: then only its rim moves it, and its inside pans.
            box, corner = self._on_screen(lens.region), QPointF(lens.region.left, lens.region.top)
            inside = lens.zoom > 1 and box.adjusted(GRIP, GRIP, -GRIP, -GRIP).contains(start)
            if box.adjusted(-GRIP, -GRIP, GRIP, GRIP).contains(start) and not inside:
                return lambda at: lens.place_region(corner + (at - start) / self.scale), Qt.CursorShape.SizeAllCursor
        if self.beyond and lens.zoom <= 1:  # there is nowhere to pan to
            return lambda at: self._wipe_to(at.x()), Qt.CursorShape.SplitHCursor
        centre = self.centre
        return lambda at: lens.look(centre - (at - start) / self.scale, lens.zoom), Qt.CursorShape.CrossCursor

    def _on_screen(self, region: Region) -> QRectF:
        corner = QPointF(region.left, region.top)
        return QRectF(self.to_screen(corner), self.to_screen(corner + QPointF(region.width, region.height)))

    def _wipe_x(self) -> float:
        return self.frame().left() + self.wipe * self.frame().width()

    def _wipe_to(self, x: float) -> None:
        self.wipe = min(max((x - self.frame().left()) / self.frame().width(), 0), 1)
        self.update()

    def _seen(self, region: Region, step: int, within: QRectF) -> Region | None:
        """The part of `region` that falls `within` this part of the canvas."""
        first, last = self.to_image(within.topLeft()), self.to_image(within.bottomRight())
        top, left = int(first.y() // step * step), int(first.x() // step * step)  # on a lattice: no shimmer in a pan
        return overlap(region, Region(top, left, math.ceil(last.y()) - top, math.ceil(last.x()) - left))

    def _draw_flaws(self, painter: QPainter, flaws: np.ndarray, previous: Rendered) -> None:
        step = math.ceil(SMALLEST_MARK / self.scale)
        if (seen := self._seen(Region(0, 0, *flaws.shape), step, QRectF(self.rect()))) is None:
            return
        key = ("flaws", seen, step)
        image = self._rendered[key] = previous[key] if key in previous else marks(flaws[seen.slices], step, FLAW)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
        painter.drawImage(self._on_screen(seen), image)
        painter.restore()

    def _draw(self, painter: QPainter, picture: Picture, within: QRectF, previous: Rendered) -> None:
        scale = self.scale * self.devicePixelRatioF()
        step = max(round(1 / (scale * (PATTERN_SAMPLES if self.is_pattern else 1))), 1)
        seen = self._seen(picture.region, step, within)
        if seen is not None:
            key = (picture, seen, step, picture.levels or self.lens.levels)
            image = previous[key] if key in previous else picture.within(seen).rendered(step, self.lens.levels)
            self._rendered[key] = image
            if self.is_pattern and scale < 1:
                image = image.scaledToWidth(math.ceil(seen.width * scale), Qt.TransformationMode.SmoothTransformation)
            painter.drawImage(self._on_screen(seen), image)

    def _draw_overlays(self, painter: QPainter, frame: QRectF) -> None:
        lens, whole = self.lens, QRectF(self.rect())
        if lens.region and lens.shows_region:
            overlays.draw_region(painter, box := self._on_screen(lens.region))
            if self.names_region and box.intersects(frame):
                overlays.draw_chip(painter, lens.region_name, box.topLeft() - QPointF(2, 3), frame)
        if lens.line:
            overlays.draw_line(painter, *map(self.to_screen, lens.line))
        if self.beyond:
            overlays.draw_wipe(painter, self._wipe_x(), frame)
        if self.inset is not None:
            overlays.draw_inset(painter, self.inset, whole)
        if message := SELECTING if lens.is_selecting else self.message:
            overlays.draw_message(painter, message, whole)
        if text := self.readout():
            overlays.draw_chip(painter, text, frame.bottomLeft(), whole)
