"""The base of every plot: themed, redrawn at a bounded rate, and exported for a paper."""

import html
from pathlib import Path
from typing import Any

from PySide6.QtCore import QBuffer, QDeadlineTimer, QMarginsF, QPointF, QRectF, QSize, QSizeF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QImage,
    QMouseEvent,
    QPageSize,
    QPainter,
    QPdfWriter,
    QResizeEvent,
    QShowEvent,
)
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QApplication, QGraphicsItem, QMenu, QStyleOptionGraphicsItem, QWidget

# isort: split
import pyqtgraph as pg

from engine.errors import InputError
from engine.files.atomic import atomic_write
from explorer.window.views.plots.axis import Plot
from explorer.window.views.plots.svg import in_page_coordinates
from explorer.window.widgets import theme
from explorer.window.widgets.prompts import ask_save
from explorer.window.widgets.small import explain

SECOND_CLICK_MS = 250
LEAST_WIDTH = 14  # in line heights
LIVE_PACE_MS = 400  # for plots that follow a search, which they would otherwise slow down
PNG_SCALE = 3
FORMATS = {".png": "PNG image", ".svg": "SVG drawing", ".pdf": "PDF document"}


def marker(name: str, size: float = 13) -> dict[str, Any]:
    """The look of a criterion's spot in a ScatterPlotItem. The rim keeps it visible on any ground."""
    shape = theme.symbol(name)
    size *= theme.PRESENTATION_SCALE if theme.current().presentation else 1
    return {
        "symbol": shape,
        "size": round(size * {"o": 1, "s": 0.9, "star": 1.6}.get(shape, 1.25)),
        "pen": theme.stroke(theme.current().surface, 1.2),
        "brush": pg.mkBrush(theme.colour(name)),
    }


def figures_in(widget: QWidget) -> list["Figure"]:
    return [figure for figure in widget.findChildren(Figure) if figure.isVisible()]


class Figure(pg.GraphicsLayoutWidget):
    """One or more plots. A subclass keeps its data, calls `request_redraw`, and draws in `redraw`."""

    least_lines = 10  # its least height, in lines of text
    clicked = Signal(QPointF)  # in the scene, once it is clear that no second click follows
    part_chosen = Signal(str)  # by a double click: the name of one of several plots, or "" for the whole figure

    def __init__(self, name: str, pace_ms: int = 60) -> None:
        """A requested redraw comes at once after a rest, and otherwise `pace_ms` after the last."""
        super().__init__()
        self.name = name
        self.message = ""
        self.only = ""  # the name of the one plot to show, if not all
        self.click_timer = QTimer(self, singleShot=True)
        self.click_timer.timeout.connect(lambda: self.clicked.emit(self._pressed_at or QPointF()))
        self._pressed_at: QPointF | None = None
        self._parts: dict[str, tuple[Plot, int, int]] = {}  # by name, with the row and the column
        self._stale = True
        self._pace_ms, self._rested = pace_ms, QDeadlineTimer(0)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._redraw_if_shown)
        self.setAccessibleName(name)
        self.setBackground(theme.current().surface)
        self.ci.setContentsMargins(6, 4, 12, 6)
        theme.signals.changed.connect(self._follow_theme)

    def add_plot(
        self,
        row: int = 0,
        col: int = 0,
        title: str = "",
        x: str = "",
        y: str = "",
        log_x: bool = False,
        log_y: bool = False,
        name: str = "",
    ) -> Plot:
        plot = Plot()
        self._parts[name or str(len(self._parts))] = plot, row, col
        self.ci.addItem(plot, row, col)
        plot.setLogMode(log_x, log_y)
        plot.setTitle(html.escape(title) or None)
        plot.setLabel("bottom", html.escape(x))
        plot.setLabel("left", html.escape(y))
        plot.restyle()
        return plot

    def add_legend(self, plot: Plot) -> pg.LegendItem:
        legend = plot.addLegend(offset=(-6, 6), verticalSpacing=-6)
        plot.restyle()
        return legend

    def parts(self) -> dict[str, Plot]:
        """The plots that could be shown alone, by name."""
        return {name: plot for name, (plot, _, _) in self._parts.items()}

    def narrow(self, path: list[str]) -> None:
        """Show only the plot that `path` names, or all of them."""
        only = path[0] if path else ""
        if only != self.only:
            self.only = only
            self.show_parts()
            self.request_redraw()

    def show_parts(self) -> None:
        offered = self.parts() or self._parts
        shown = [self.only] if self.only in offered else list(offered)
        for name, (plot, row, column) in self._parts.items():
            if name in shown and plot not in self.ci.items:
                self.ci.addItem(plot, row, column)
                plot.restyle()
            elif name not in shown and plot in self.ci.items:
                self.ci.removeItem(plot)

    def redraw(self) -> None:
        """Bring the items up to date, taking colours from `theme` afresh."""

    def request_redraw(self) -> None:
        self._stale = True
        if self.isVisible() and not self._timer.isActive():
            self._timer.start(self._rested.remainingTime())

    def refresh(self) -> None:
        """Redraw now."""
        self._timer.stop()
        self._stale = False
        self.redraw()
        self._rested.setRemainingTime(self._pace_ms)

    def set_message(self, text: str) -> None:
        """Show `text` in place of the plots, until it is set to ""."""
        if text != self.message:
            self.message = text
            self.viewport().update()

    def export(self, path: Path | str) -> None:
        path = Path(path)
        if path.suffix.lower() not in FORMATS:
            raise InputError(f"{path}: a plot is saved as {', '.join(FORMATS)}")
        content = self.rendered(path.suffix.lower())
        with atomic_write(path) as temporary:
            temporary.write_bytes(content)

    def rendered(self, suffix: str = ".png") -> bytes:
        """The figure on white, as the bytes of a file."""
        buffer = QBuffer()
        buffer.open(QBuffer.OpenModeFlag.WriteOnly)
        size, dpi = self.viewport().size(), self.logicalDpiX()
        device: QImage | QSvgGenerator | QPdfWriter
        if suffix == ".svg":
            device = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)  # the default version cannot clip
            device.setOutputDevice(buffer)
            device.setTitle(self.name)
            device.setResolution(dpi)
            device.setSize(size)
            device.setViewBox(self.viewport().rect())
        elif suffix == ".pdf":
            device = QPdfWriter(buffer)
            device.setTitle(self.name)
            device.setResolution(dpi)
            device.setPageSize(
                QPageSize(QSizeF(size) / dpi, QPageSize.Unit.Inch, "", QPageSize.SizeMatchPolicy.ExactMatch)
            )
            device.setPageMargins(QMarginsF())
        else:
            device = QImage(size * PNG_SCALE, QImage.Format.Format_RGB32)
            device.setDevicePixelRatio(PNG_SCALE)
        with theme.on_paper(device.devicePixelRatioF()), QPainter(device) as painter:
            self._paint_for_export(painter)
        self._follow_theme()
        if isinstance(device, QImage):
            device.save(buffer, "PNG")  # type: ignore[call-overload]
        content = bytes(buffer.data().data())
        return in_page_coordinates(content) if suffix == ".svg" else content

    def ask_export(self) -> None:
        kinds = {name: ending for ending, name in FORMATS.items()}
        ask_save(self, f"Export “{self.name}”", self.name.lower().replace(" ", "-"), kinds, self._export_or_explain)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Export as PNG, SVG or PDF…", self.ask_export)
        menu.addAction("Copy as picture", lambda: QApplication.clipboard().setImage(QImage.fromData(self.rendered())))
        menu.popup(event.globalPos())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        event.accept()
        is_left = event.button() == Qt.MouseButton.LeftButton
        self._pressed_at = self.mapToScene(event.position().toPoint()) if is_left else None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.click_timer.stop()
        self._pressed_at = None
        self.choose_part_at(event.position())

    def choose_part_at(self, position: QPointF) -> None:
        at = self.mapToScene(position.toPoint())
        shown = {name: plot for name, plot in self.parts().items() if plot in self.ci.items}
        under = (name for name, plot in shown.items() if plot.sceneBoundingRect().contains(at))
        self.part_chosen.emit(next(under, "") if len(shown) > 1 else self.only)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        event.accept()
        if self._pressed_at is not None:
            self.click_timer.start(SECOND_CLICK_MS)

    def minimumSizeHint(self) -> QSize:
        return QSize(LEAST_WIDTH, self.least_lines) * self.fontMetrics().height()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if event is not None:  # pyqtgraph also calls this itself, while it is being built
            self.request_redraw()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._redraw_if_shown()

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        if self.message:
            page = self.mapToScene(self.viewport().rect()).boundingRect()
            painter.fillRect(page, QColor(theme.current().surface))
            painter.setPen(QColor(theme.current().muted))
            painter.setFont(QApplication.font())
            painter.drawText(
                page.adjusted(24, 0, -24, 0), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self.message
            )

    def _redraw_if_shown(self) -> None:
        if self._stale and self.isVisible():
            self.refresh()

    def _follow_theme(self) -> None:
        self.restyle()
        self._stale = True
        self._redraw_if_shown()

    def restyle(self) -> None:
        self.setBackground(theme.current().surface)
        for item in self.scene().items():
            if isinstance(item, Plot):
                item.restyle()

    def _paint_for_export(self, painter: QPainter) -> None:
        self.restyle()
        self.refresh()
        for _ in range(2):  # an axis learns the room that its numbers need only by being painted
            self.viewport().grab()
            self.ci.layout.activate()
        page = QRectF(self.viewport().rect())
        painter.fillRect(page, Qt.GlobalColor.white)
        # Item by item, because QGraphicsScene.render leaves one item's clip on the next in an SVG.
        for item in filter(QGraphicsItem.isVisible, self.scene().items(Qt.SortOrder.AscendingOrder)):
            self._paint_item(painter, item, page)
        painter.setClipRect(page)
        self.drawForeground(painter, page)

    def _paint_item(self, painter: QPainter, item: QGraphicsItem, page: QRectF) -> None:
        transform, option = item.deviceTransform(self.viewportTransform()), QStyleOptionGraphicsItem()
        option.exposedRect = item.boundingRect()
        box = item.parentItem()
        while box is not None and not isinstance(box, pg.ViewBox):
            box = box.parentItem()
        painter.save()
        painter.setClipRect(page if box is None else box.sceneBoundingRect())
        painter.setTransform(transform)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        # In export mode markers are drawn as shapes, where on screen they are cached pixmaps.
        set_export_mode = getattr(item, "setExportMode", lambda *_: None)
        set_export_mode(True, {"antialias": True, "painter": painter})
        item.paint(painter, option, None)
        set_export_mode(False)
        painter.restore()

    def _export_or_explain(self, path: Path, kind: str) -> None:
        try:
            self.export(path)
        except InputError as error:
            explain(self, "The plot was not saved", error)
