"""The zoom, the contrast and the marks that linked canvases share."""

from PySide6.QtCore import QObject, QPointF, Signal

from engine.problem import Region
from explorer.window.views.images.pictures import Levels

FEWEST_PIXELS = 6  # across the view at the deepest zoom
LEAST_REGION = 48  # pixels a side


class Lens(QObject):
    """Positions are in image pixels, x across and y down."""

    changed = Signal()
    line_moved = Signal()
    region_moved = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.shape = (1, 1)
        self.zoom = 1.0  # 1 fits the whole image
        self.centre = QPointF(0.5, 0.5)
        self.automatic: Levels = (0.0, 1.0)
        self.level, self.window = 0.5, 1.0  # the middle and width of the shown values, as parts of `automatic`
        self.pointer: QPointF | None = None
        self.region: Region | None = None
        self.region_name = "Tuned here"
        self.shows_region = True
        self.is_selecting = False  # whether a drag draws a new region
        self.line: list[QPointF] = []  # the two ends of the profile, if it is shown

    @property
    def levels(self) -> Levels:
        low, high = self.automatic
        middle, reach = low + self.level * (high - low), self.window * (high - low) / 2
        return middle - reach, middle + reach

    def look(self, centre: QPointF, zoom: float, least_zoom: float = 1) -> None:
        height, width = self.shape
        self.zoom = min(max(zoom, min(least_zoom, self.zoom)), max(max(self.shape) / FEWEST_PIXELS, 1))
        self.centre = self.held_inside(centre, width / self.zoom, height / self.zoom)
        self.changed.emit()

    def held_inside(self, centre: QPointF, width: float, height: float) -> QPointF:
        """The nearest centre for a view of this size that shows as much of the image as it can."""
        x, y = min(width, self.shape[1]) / 2, min(height, self.shape[0]) / 2
        return QPointF(min(max(centre.x(), x), self.shape[1] - x), min(max(centre.y(), y), self.shape[0] - y))

    def fit(self) -> None:
        self.look(self.centre, 1)

    def set_contrast(self, level: float = 0.5, window: float = 1.0) -> None:
        self.level, self.window = min(max(level, -0.5), 2), min(max(window, 0.01), 10)
        self.changed.emit()

    def place_region(self, corner: QPointF) -> None:
        assert self.region is not None
        top = min(max(round(corner.y()), 0), self.shape[0] - self.region.height)
        left = min(max(round(corner.x()), 0), self.shape[1] - self.region.width)
        self.region = self.region._replace(top=top, left=left)
        self.changed.emit()

    def span_region(self, first: QPointF, second: QPointF) -> None:
        """Between two corners, grown if need be to the least that is of any use."""
        spans = []
        for ends, whole in zip(((first.y(), second.y()), (first.x(), second.x())), self.shape, strict=True):
            low, high = (min(max(round(end), 0), whole) for end in sorted(ends))
            length = min(max(high - low, LEAST_REGION), whole)
            spans.append((min(low, whole - length), length))
        (top, height), (left, width) = spans
        self.region = Region(top, left, height, width)
        self.changed.emit()

    def place_line_end(self, end: int, point: QPointF) -> None:
        height, width = self.shape
        self.line[end] = QPointF(min(max(point.x(), 0.5), width - 0.5), min(max(point.y(), 0.5), height - 0.5))
        self.line_moved.emit()
        self.changed.emit()
