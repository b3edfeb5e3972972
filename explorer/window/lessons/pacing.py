"""Keeps the pictures steady while a slider is dragged: each change wipes the results before it brings new ones."""

from functools import reduce

from PySide6.QtCore import QObject, QTimer, Signal

from explorer.window.lessons.knobs import Edit
from explorer.window.lessons.performing import Performer
from explorer.window.views.plots.figure import figures_in

LONGEST_HOLD_MS = 700
PAUSE_MS = 10  # between a change, its layout and its painting: in one turn of the event loop they stall the window


class Pacer(QObject):
    """Holds the old pictures until the new ones are whole, and gathers the edits that arrive meanwhile."""

    layout_due = Signal()
    released = Signal()

    def __init__(self, performer: Performer) -> None:
        super().__init__(performer)
        self.performer, self.views, self.loader = performer, performer.views, performer.loader
        self._edits: list[Edit] = []
        self._hold = QTimer(self, singleShot=True, interval=LONGEST_HOLD_MS)
        self._hold.timeout.connect(self._release)
        self._arranging = QTimer(self, singleShot=True, interval=PAUSE_MS)
        self._arranging.timeout.connect(self._arrange)
        self._painting = QTimer(self, singleShot=True, interval=PAUSE_MS)
        self._painting.timeout.connect(self._paint)
        performer.state.interrupting.connect(self._begin_hold)
        performer.changed.connect(self._follow)

    @property
    def holds(self) -> bool:
        return any(timer.isActive() for timer in (self._hold, self._arranging, self._painting))

    @property
    def busy(self) -> bool:
        return self.holds or bool(self._edits)

    def edit(self, edit: Edit) -> None:
        self._edits.append(edit)
        self._apply_edits()

    def start_afresh(self) -> None:
        """For another step, or none."""
        self._edits.clear()
        self._hold.stop()
        self._painting.stop()
        self.views.setUpdatesEnabled(False)
        self._arranging.start()

    def _arrange(self) -> None:
        self.layout_due.emit()
        self._painting.start()

    def _begin_hold(self) -> None:
        if self.performer.is_set_up and not self._hold.isActive():
            self._painting.stop()
            self._hold.start()
            self.views.setUpdatesEnabled(False)

    def _follow(self) -> None:
        performer, views = self.performer, self.views
        is_whole = not (performer.busy or performer.cases.busy or views.images.slow.busy or views.tikhonov.worker.busy)
        if self._hold.isActive() and is_whole:
            self._release()
        self._apply_edits()

    def _release(self) -> None:
        self._hold.stop()
        for figure in figures_in(self.views):
            figure.begin_redraw()
        self._painting.start()

    def _paint(self) -> None:
        if any(figure.is_drawing for figure in figures_in(self.views)):
            self._painting.start()
            return
        self.views.setUpdatesEnabled(True)
        self.released.emit()
        self._apply_edits()

    def _apply_edits(self) -> None:
        if self._edits and not self.holds and not self.loader.busy:
            edits, self._edits = self._edits, []
            self.loader.rebuild(reduce(lambda recipe, edit: edit(recipe), edits, self.performer.state.recipe))
