"""The base of every plot: themed, redrawn at a bounded rate, and exported for a paper."""

import html
from pathlib import Path
from typing import Any

from PySide6.QtCore import QBuffer, QDeadlineTimer, QMarginsF, QPointF, QRectF, QSizeF, Qt, QTimer, Signal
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

    clicked = Signal(QPointF)  # in the scene

    def __init__(self, name: str, pace_ms: int = 60) -> None:
        """A requested redraw comes at once after a rest, and otherwise `pace_ms` after the last."""
        super().__init__()
        self.name = name
        self.message = ""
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
    ) -> Plot:
        plot = Plot()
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

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        event.accept()
        if event.button() == Qt.MouseButton.LeftButton:
            self.clicked.emit(self.mapToScene(event.position().toPoint()))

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
