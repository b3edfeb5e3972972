"""The base of every plot: themed, and redrawn at a bounded rate."""

import html
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Any

from PySide6.QtCore import QDeadlineTimer, QObject, QPointF, QRectF, QSize, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QHideEvent,
    QMouseEvent,
    QPainter,
    QResizeEvent,
    QShowEvent,
)
from PySide6.QtWidgets import QMenu, QWidget

# isort: split
import pyqtgraph as pg

from explorer.window.views.plots.axis import Plot
from explorer.window.widgets import theme

STEP_MS = 2
CALM_SECONDS = 0.003  # of the GUI thread's time, while a step waits for its turn
MOST_TURNS_YIELDED = 4  # or a plot would stand still for as long as a slider is dragged
SECOND_CLICK_MS = 250
LEAST_WIDTH = 14  # in line heights
LIVE_PACE_MS = 400  # for plots that follow a search, which they would otherwise slow down


class _Requests(QObject):
    """From a plot anywhere to whoever writes the window's files. Each carries the `Figure`."""

    export_wanted = Signal(object)
    copy_wanted = Signal(object)


requests = _Requests()


def marker(name: str, size: float = 13) -> dict[str, Any]:
    """The look of a criterion's spot in a ScatterPlotItem. The rim keeps it visible on any ground."""
    shape = theme.symbol(name)
    size *= theme.mark_scale()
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
        self.click_timer.timeout.connect(lambda: self.clicked.emit(self._clicked_place()))
        self._clicked_place: Callable[[], QPointF] = QPointF
        self._pressed_at: QPointF | None = None
        self._parts: dict[str, tuple[Plot, int, int]] = {}  # by name, with the row and the column
        self._stale = True
        self._pace_ms, self._rested = pace_ms, QDeadlineTimer(0)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._redraw_if_shown)
        self._building = self.build()
        self._is_built = self.is_drawing = False
        self._steps: Iterator[None] = iter(())  # that are left of the redraw under way
        self._stepping = QTimer(self, singleShot=True, interval=STEP_MS)
        self._stepping.timeout.connect(self._take_turn)
        self._waiting_since, self._turns_yielded = 0.0, 0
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
        return plot.add_legend()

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

    def build(self) -> Iterator[None]:
        """Add the plots, yielding after each. They are slow to make, so this waits for the first redraw."""
        yield from ()

    def redraw(self) -> None:
        """Bring the items up to date, taking colours from `theme` afresh."""

    def redraw_in_steps(self) -> Iterator[None]:
        """A figure that is slow to redraw yields between its parts, and the window answers meanwhile."""
        self.redraw()
        yield from ()

    def request_redraw(self) -> None:
        self._stale = True
        if self.isVisible() and not self._timer.isActive() and not self.is_drawing:
            self._timer.start(self._rested.remainingTime())

    def refresh(self) -> None:
        """Redraw now."""
        self.begin_redraw()
        while self.step():
            pass

    def begin_redraw(self) -> None:
        """It is painted once, after its last step."""
        self._timer.stop()
        self._stale, self.is_drawing = False, True
        self._steps = chain(self._building, self._redraw_and_lay_out())
        self.setViewportUpdateMode(self.ViewportUpdateMode.NoViewportUpdate)
        self._await_turn()

    def step(self) -> bool:
        """Whether there are more."""
        for _ in self._steps:
            return True
        self._end_redraw()
        self._rested.setRemainingTime(self._pace_ms)
        if self._stale:
            self.request_redraw()
        return False

    def set_message(self, text: str) -> None:
        """Show `text` in place of the plots, until it is set to ""."""
        if text != self.message:
            self.message = text
            if not self.is_drawing:
                self.viewport().update()

    def ask_export(self) -> None:
        requests.export_wanted.emit(self)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Export as PDF, PNG or SVG…", self.ask_export).setEnabled(not self.message)
        menu.addAction("Copy as picture", lambda: requests.copy_wanted.emit(self)).setEnabled(not self.message)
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
            self._clicked_place = self._following(self._pressed_at)
            self.click_timer.start(SECOND_CLICK_MS)

    def _following(self, position: QPointF) -> Callable[[], QPointF]:
        """Where the values under `position` lie later, since a plot may move while a second click is awaited."""
        for item in self.ci.items:
            if isinstance(item, Plot) and (box := item.vb).sceneBoundingRect().contains(position):
                return partial(box.mapViewToScene, box.mapSceneToView(position))
        return lambda: position

    def minimumSizeHint(self) -> QSize:
        return QSize(LEAST_WIDTH, self.least_lines) * self.fontMetrics().height()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if event is not None:  # pyqtgraph also calls this itself, while it is being built
            self.request_redraw()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._redraw_if_shown()
        if self.is_drawing and self._is_built and self.updatesEnabled():
            self.step()  # or what it showed last would flash up

    def hideEvent(self, event: QHideEvent) -> None:
        super().hideEvent(event)
        if self.is_drawing:
            self._stale = True
            self._end_redraw()

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        if self.message or not self._is_built:
            page = self.mapToScene(self.viewport().rect()).boundingRect()
            painter.fillRect(page, QColor(theme.current().surface))
            painter.setPen(QColor(theme.current().muted))
            painter.setFont(theme.figure_font())
            painter.drawText(
                page.adjusted(24, 0, -24, 0), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self.message
            )

    def _redraw_if_shown(self) -> None:
        if self._stale and self.isVisible():
            self.begin_redraw()

    def _take_turn(self) -> None:
        """A step gives way to the window's other work, since together they would make a stall."""
        is_calm = time.thread_time() - self._waiting_since < CALM_SECONDS
        if not is_calm and self._turns_yielded < MOST_TURNS_YIELDED:
            self._await_turn(self._turns_yielded + 1)
        elif self.step():
            self._await_turn()

    def _await_turn(self, turns_yielded: int = 0) -> None:
        self._waiting_since, self._turns_yielded = time.thread_time(), turns_yielded
        self._stepping.start()

    def _end_redraw(self) -> None:
        self.is_drawing = False
        self._stepping.stop()
        self.setViewportUpdateMode(self.ViewportUpdateMode.MinimalViewportUpdate)
        self.viewport().update()

    def _redraw_and_lay_out(self) -> Iterator[None]:
        if not self._is_built:
            self.show_parts()
            self._is_built = True
        yield from self.redraw_in_steps()
        for plot, _, _ in self._parts.values():
            plot.place_legend()
        yield

    def _follow_theme(self) -> None:
        self.restyle()
        self._stale = True
        self._redraw_if_shown()

    def restyle(self) -> None:
        self.setBackground(theme.current().surface)
        for item in self.scene().items():
            if isinstance(item, Plot):
                item.restyle()
