"""The toolbar over the stage: keeps both as the arranger's layout says, and turns what the user does into layouts."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Protocol, runtime_checkable

from PySide6.QtCore import QPointF, Qt, Signal, SignalInstance
from PySide6.QtGui import QCursor, QKeyEvent
from PySide6.QtWidgets import QApplication, QVBoxLayout, QWidget

from explorer.window.views.arranger import Arranger
from explorer.window.views.images.area import ImageArea
from explorer.window.views.images.canvas import Canvas
from explorer.window.views.layout import AUTO, Slot
from explorer.window.views.plots.figure import Figure
from explorer.window.views.stage import Stage
from explorer.window.views.toolbar import Toolbar


@runtime_checkable
class Divisible(Protocol):
    """A page that can show one of its parts alone."""

    part_chosen: SignalInstance

    def narrow(self, path: list[str]) -> None: ...


class Theatre(QWidget):
    details_opened = Signal()  # by the user

    def __init__(self, arranger: Arranger, images: ImageArea, reason: QWidget, pages: Mapping[str, QWidget]) -> None:
        super().__init__()
        self.arranger, self.images, self.reason = arranger, images, reason
        self.toolbar = Toolbar(arranger, images)
        self.stage = Stage(_column(images, reason), pages)
        self._divisible = {name: page for name, page in pages.items() if isinstance(page, Divisible)}
        self._method, self._has_content = "", False
        self._tab = ""  # that the user went to since the method was chosen
        self._guest: QWidget | None = None
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.setSpacing(3)
        self._column.addWidget(self.toolbar)
        self._column.addWidget(self.stage, 1)

        arranger.changed.connect(self._arrange)
        images.maximise_requested.connect(self._maximise_images)
        for name, page in self._divisible.items():
            page.part_chosen.connect(partial(self.maximise_page, name))
        self.stage.tab_chosen.connect(self.show_tab)
        self.toolbar.details_wanted.connect(self._show_details)
        self.toolbar.maximising_wanted.connect(self.maximise)

    def set_method(self, method: str, has_content: bool) -> None:
        """Whose plots a layout means by AUTO, and whether they are worth their room yet."""
        if (method, has_content) != (self._method, self._has_content):
            self._tab = self._tab if method == self._method else ""
            self._method, self._has_content = method, has_content
            self._arrange()

    def set_guest(self, widget: QWidget | None) -> None:
        if self._guest is not None:
            self._column.removeWidget(self._guest)
            self._guest.hide()
        self._guest = widget
        self.stage.setVisible(widget is None)
        if widget is not None:
            self._column.addWidget(widget, 1)
            widget.show()

    def show_tab(self, name: str) -> None:
        self._tab, had_details = name, self.arranger.layout.details
        self.arranger.change(plots=AUTO, details=True)
        if not had_details:
            self.details_opened.emit()

    def maximise(self) -> None:
        """The image or plot under the pointer, or else that in focus, or else the result. Again goes back."""
        if self.arranger.is_maximised:
            self.arranger.restore()
            return
        for widget in (QApplication.widgetAt(QCursor.pos()), QApplication.focusWidget()):
            if isinstance(widget, Canvas):
                widget.double_clicked.emit()
                return
            for figure in self.stage.tabs.findChildren(Figure):
                if widget is not None and figure.isAncestorOf(widget):
                    figure.choose_part_at(QPointF(figure.mapFromGlobal(QCursor.pos())))
                    return
        self.images.ask_to_maximise("result")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self.arranger.is_maximised:
            self.arranger.restore()
        else:
            super().keyPressEvent(event)

    def _path(self) -> list[str]:
        layout = self.arranger.layout
        if layout.plots != AUTO:
            return layout.path if layout.plots else []
        if self._tab and self.stage.offers(self._tab):
            return [self._tab]
        return [self._method] if self._method and (self._has_content or not layout.images) else []

    def _arrange(self) -> None:
        layout, path = self.arranger.layout, self._path()
        for name, page in self._divisible.items():
            page.narrow(path[1:] if name in path[:1] else [])
        self.images.arrange(layout)
        self.stage.arrange(layout, path)
        self.reason.setVisible(layout.reason)
        self.toolbar.setVisible(layout.toolbar)
        self.toolbar.reflect(has_plots=bool(path))

    def _show_details(self, shown: bool) -> None:
        if shown:
            self.show_tab(self._tab or self._method)
        else:
            self._tab = ""
            self.arranger.change(plots="", details=False)

    def _maximise_images(self, slots: tuple[Slot, ...]) -> None:
        layout = self.arranger.layout
        alone = replace(layout, images=slots, plots="")
        # Images that are alone already can gain only the sidebar's room.
        is_alone = slots == layout.images and not self._path() and not self.arranger.is_maximised
        self.arranger.maximise(replace(alone, sidebar=False) if is_alone else alone)

    def maximise_page(self, page: str, part: str = "") -> None:
        self.arranger.maximise(replace(self.arranger.layout, images=(), plots=f"{page}/{part}".rstrip("/")))


def _column(images: QWidget, reason: QWidget) -> QWidget:
    holder = QWidget()
    column = QVBoxLayout(holder)
    column.setContentsMargins(0, 0, 0, 0)
    column.setSpacing(2)
    column.addWidget(images, 1)
    column.addWidget(reason)
    return holder
