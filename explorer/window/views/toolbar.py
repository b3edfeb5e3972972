"""The toolbar: how many images to show, what to do with them, the zoom, and the plots."""

from PySide6.QtCore import QEvent, QSize, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QHBoxLayout, QWidget

from explorer.window.views.arranger import Arranger
from explorer.window.views.images.area import ImageArea
from explorer.window.views.images.canvas import ZOOM_STEP
from explorer.window.views.layout import BEFORE_AND_AFTER, SLOTS, Slot
from explorer.window.widgets.small import button
from explorer.window.widgets.tools import Tool

# For each arrangement of the images: its icon, name, tip, panes and wipe.
ARRANGEMENTS: dict[str, tuple[str, str, str, tuple[Slot, ...], bool]] = {
    "one": ("numeric-1-box-outline", "One image", "The result alone", ("result",), False),
    "two": (
        "numeric-2-box-outline",
        "Two images",
        "The result beside what you compare it with",
        BEFORE_AND_AFTER,
        False,
    ),
    "three": ("numeric-3-box-outline", "Three images", "The measurement, the result and a comparison", SLOTS, False),
    "wipe": ("compare", "Wipe", "Before and after: drag the divider, or press , and .", BEFORE_AND_AFTER, True),
}
SPACING = 1
WIDEST_ZOOM = "8888%"


class Toolbar(QWidget):
    details_wanted = Signal(bool)
    maximising_wanted = Signal()

    def __init__(self, arranger: Arranger, images: ImageArea) -> None:
        super().__init__()
        self.arranger, self.images = arranger, images
        self.sidebar = Tool("dock-left", "Sidebar", arranger.sidebar_action.toolTip(), True)
        self.arrangements = {name: Tool(*each[:3], checkable=True) for name, each in ARRANGEMENTS.items()}
        self.zoom_out = Tool("magnify-minus-outline", "Zoom out", "Or scroll, or press − in an image")
        self.zoom = button("", "The zoom. Click to show each of the image's pixels on one of the screen's.")
        self.zoom.setAutoRaise(True)
        self.zoom_in = Tool("magnify-plus-outline", "Zoom in", "Or scroll, or press + in an image")
        self.fit = Tool("fit-to-screen-outline", "Fit", "Show the whole image")
        self.maximise = Tool(
            "arrow-expand", "Maximise", "Or double-click any image or plot, and again to go back", True
        )
        self.details = Tool("chart-line", "Details", "The plots, each criterion's pick, and K, μ₀, α and λ", True)
        # Those that are named where there is room, the most deserving first.
        self._named = [
            self.details,
            self.arrangements["wipe"],
            images.select,
            images.pin,
            images.iterations,
            images.line,
        ]
        self._named += [images.contrast, images.flaws, self.fit, self.maximise]
        self._lay_out()
        self._connect()

    def choose(self, name: str) -> None:
        *_, slots, wipe = ARRANGEMENTS[name]
        self.arranger.change(images=slots, wipe=wipe)

    def reflect(self, has_plots: bool) -> None:
        layout = self.arranger.layout
        for name, (*_, slots, wipe) in ARRANGEMENTS.items():
            self.arrangements[name].setChecked((len(slots), wipe) == (len(layout.images), layout.wipe))
        self.sidebar.setChecked(layout.sidebar)
        self.details.setChecked(has_plots)
        self.maximise.setChecked(self.arranger.is_maximised)
        self.maximise.set_glyph("arrow-collapse" if self.arranger.is_maximised else "arrow-expand")
        self._for_images.setEnabled(bool(layout.images))
        self._show_zoom()

    def minimumSizeHint(self) -> QSize:
        return QSize(self._width_without_names(), super().minimumSizeHint().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._name_what_fits()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self._name_what_fits()
        return super().event(event)

    def _lay_out(self) -> None:
        images = self.images
        zooming = self.zoom_out, self.zoom, self.zoom_in, self.fit
        examining = images.contrast, images.line, images.iterations, images.flaws, images.pin, images.component
        first = self.sidebar, _rule(), *self.arrangements.values(), _rule()
        middle, last = (*zooming, _rule(), images.select, *examining), (self.maximise, self.details)
        self._members, self._for_images = (*first, *middle, *last), QWidget()
        _fill(self._for_images, *middle)
        _fill(self, *first, self._for_images, *last).insertStretch(len(first) + 1)

    def _connect(self) -> None:
        images = self.images
        self.sidebar.clicked.connect(self.arranger.sidebar_action.trigger)
        for name, tool in self.arrangements.items():
            tool.clicked.connect(lambda _=False, name=name: self.choose(name))
        self.zoom_out.clicked.connect(lambda: images.zoom_by(1 / ZOOM_STEP))
        self.zoom_in.clicked.connect(lambda: images.zoom_by(ZOOM_STEP))
        self.zoom.clicked.connect(images.show_actual_size)
        self.fit.clicked.connect(images.fit)
        self.maximise.clicked.connect(self.maximising_wanted)
        self.details.clicked.connect(self.details_wanted)
        images.lens.changed.connect(self._show_zoom)

    def _show_zoom(self) -> None:
        self.zoom.setText(f"{self.images.magnification:.0%}" if self.arranger.layout.images else "–")

    def _name_width(self, tool: Tool) -> int:
        """What its name adds to a button's width."""
        return tool.fontMetrics().horizontalAdvance(f"  {tool.text()}") + 4

    def _width_without_names(self) -> int:
        """From the buttons themselves, since the layouts learn of a change of name only later."""
        named = (tool for tool in self._named if tool.shows_text and not tool.isHidden())
        shown = [widget for widget in self._members if not widget.isHidden()]
        widths = (widget.sizeHint().expandedTo(widget.minimumSize()).width() + SPACING for widget in shown)
        return sum(widths) - sum(map(self._name_width, named))

    def _name_what_fits(self) -> None:
        self.zoom.setMinimumWidth(self.fontMetrics().horizontalAdvance(f"  {WIDEST_ZOOM}  "))
        spare = self.width() - self._width_without_names()
        for tool in self._named:
            spare -= 0 if tool.isHidden() else self._name_width(tool)
            tool.show_text(spare > len(self._named))  # a pixel each to spare, as the widths are estimates


def _fill(holder: QWidget, *widgets: QWidget) -> QHBoxLayout:
    row = QHBoxLayout(holder)
    row.setContentsMargins(0, 0, 0, 0)
    row.setSpacing(SPACING)
    for widget in widgets:
        row.addWidget(widget)
    return row


def _rule() -> QFrame:
    rule = QFrame()
    rule.setProperty("role", "rule")
    return rule
