"""Several problems side by side under one zoom, such as three masks. The window itself holds only one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QRect, Qt, Signal
from PySide6.QtGui import QPixmap, QResizeEvent
from PySide6.QtWidgets import QLabel, QWidget

from engine.files.workspace import Run
from engine.records import Results
from engine.scene import Recipe, Scene, load_scene
from engine.settings import Settings
from explorer.window.lessons.findings import MOST_CASES
from explorer.window.models import view_of
from explorer.window.state import State
from explorer.window.views.images import derived
from explorer.window.views.images.canvas import Canvas
from explorer.window.views.images.lens import Lens
from explorer.window.views.images.panes import Component, Pane, Panes
from explorer.window.views.images.pictures import Picture, automatic_levels, thumbnail_of
from explorer.window.widgets import theme
from explorer.window.widgets.small import Caption, WrappedCaption
from explorer.window.widgets.tiling import tiles
from explorer.window.workers import jobs
from explorer.window.workers.worker import CallbackWorker

INSET_PART = 0.31  # of a picture's width
INSET_RIM = "border: 2px solid #8a929e"  # a grey that shows on a scan's black in either theme
MARGIN, TEXT_GAP = 4, 4  # with less between them, masks of white lines run into one
UNRESTORED = ("measured", "truth", "pattern")


class Posed(NamedTuple):
    """A case, with the user's changes."""

    label: str
    show: str
    recipe: Recipe
    settings: Settings


class Solved(NamedTuple):
    recipe: Recipe
    settings: Settings
    scene: Scene
    results: Results | None = None


class _Column:
    def __init__(self, row: "CaseRow") -> None:
        self.heading, self.canvas, self.caption = Caption(), Canvas(row.lens, "Case"), WrappedCaption()
        self.heading.setProperty("role", "heading")
        self.inset = QLabel(self.canvas)
        self.inset.setStyleSheet(INSET_RIM)
        self.inset.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.maker = Panes(row.slow)
        self.pane = Pane("")
        self._pattern: np.ndarray | None = None  # for the inset
        for widget in (self.heading, self.canvas, self.caption):
            widget.setParent(row)

    def show(self, label: str, pane: Pane, pattern: np.ndarray | None) -> None:
        self.pane, self._pattern = pane, pattern
        self.heading.setText(label)
        self.canvas.setAccessibleName(label)
        self.canvas.show_layers([pane.picture] if pane.picture else [], [], "" if pane.picture else pane.message)
        self.caption.setText(pane.caption)
        self.inset.setVisible(pattern is not None)

    def place(self, cell: QRect | None, foot: int) -> None:
        for widget in (self.heading, self.canvas, self.caption):
            widget.setVisible(cell is not None)
        if cell is None:
            return
        head, (height, width) = self.heading.sizeHint().height() + TEXT_GAP, self.canvas.lens.shape
        spare = max(cell.height() - head - foot - cell.width() * height // width, 0) // 2
        cell = cell.adjusted(0, spare, 0, -spare)  # so that the words stay close to the picture
        self.heading.setGeometry(cell.adjusted(0, 0, 0, head - TEXT_GAP - cell.height()))
        self.canvas.setGeometry(cell.adjusted(0, head, 0, -foot))
        self.caption.setGeometry(cell.adjusted(0, cell.height() - foot + TEXT_GAP, 0, 0))
        if self._pattern is not None:
            frame = self.canvas.frame().toRect()
            side = _inset_side(round(INSET_PART * frame.width()), max(self._pattern.shape))
            self.inset.setPixmap(QPixmap.fromImage(thumbnail_of(self._pattern, side)))
            self.inset.adjustSize()
            self.inset.move(frame.bottomRight() - self.inset.rect().bottomRight())


class CaseRow(QWidget):
    changed = Signal()

    def __init__(self, state: State) -> None:
        super().__init__()
        self.state = state
        self.lens, self.slow = Lens(self), derived.Derived(self)
        self.worker = CallbackWorker(self, state.complain)
        self._cases: Sequence[Posed] = ()
        self._solved: list[Solved] = []
        self._component: Component = "magnitude"
        self._alone: _Column | None = None  # maximised
        self._columns = [_Column(self) for _ in range(MOST_CASES)]
        for column in self._columns:
            column.canvas.double_clicked.connect(partial(self._maximise, column))
        theme.let_grow(self)
        self.slow.ready.connect(self._refresh)
        self.worker.changed.connect(self._refresh)

    @property
    def columns(self) -> list[_Column]:
        return self._columns[: len(self._cases)]

    @property
    def busy(self) -> bool:
        return self.worker.busy or self.slow.busy

    @property
    def is_cut_short(self) -> bool:
        return not self.worker.busy and not all(_is_done(self._solved, case) for case in self._cases)

    def display(self, cases: Sequence[Posed]) -> None:
        """What an earlier step has computed is kept."""
        if cases == self._cases and not self.is_cut_short:
            return
        self._cases, self._alone = cases, None
        self._solved = [found for each in cases if (found := _latest(self._solved, each))]
        self.worker.discard()
        if cases:
            self.worker.run(partial(_solve, cases, list(self._solved), self.state.scene), self._take)
        self._refresh()

    def set_component(self, component: Component) -> None:
        self._component = component
        self._refresh()

    def scores(self) -> dict[str, float]:
        """The PSNR of each image on show, as facts."""
        found = {}
        for number, (column, case) in enumerate(zip(self.columns, self._cases, strict=True), 1):
            is_measured = case.show == "measured" and column.pane.picture is not None
            image = column.maker.measured_image() if is_measured else column.pane.image  # its k-space pane has none
            truth = None if case.show == "pattern" else column.maker.truth
            if image is not None and truth is not None and (known := self.slow.get(derived.scores, image, truth, None)):
                found[f"case{number}"] = known["psnr"]
        return found

    def shutdown(self) -> None:
        self.worker.close()
        self.slow.close()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._place()

    def _maximise(self, column: _Column) -> None:
        self._alone = None if self._alone else column
        self._place()

    def _place(self) -> None:
        shown, (height, width) = [self._alone] if self._alone else self.columns, self.lens.shape
        line = self.fontMetrics().height()
        boxes = tiles(self.rect(), len(shown), width / height, 2 * (line + TEXT_GAP))
        cells = {column: box.adjusted(MARGIN, 0, -MARGIN, 0) for column, box in zip(shown, boxes, strict=True)}
        foot = TEXT_GAP + max([line, *(column.caption.heightForWidth(cell.width()) for column, cell in cells.items())])
        for column in self._columns:
            column.place(cells.get(column), foot)

    def _take(self, steps: list[Solved | None]) -> None:
        if solved := [each for each in steps if each]:
            self._solved += solved
            self._refresh()

    def _refresh(self) -> None:
        patterns = {case.recipe.pattern for case in self._cases}
        for column, case in zip(self.columns, self._cases, strict=True):
            if (solved := _latest(self._solved, case)) is None:
                column.show(case.label, self._absence(), None)
                continue
            pattern = _pattern(solved.scene)
            pane = pattern if case.show == "pattern" else self._pane(column.maker, case.show, solved)
            column.canvas.is_pattern = pane is pattern
            tells_apart = len(patterns) > 1 and pane is not pattern and self._component != "kspace"
            column.show(case.label, pane, pattern.image if tells_apart else None)
        self.scores()  # asks also for those that no caption shows
        self.slow.settle()
        self._aim()
        self._place()
        self.changed.emit()

    def _pane(self, maker: Panes, show: str, solved: Solved) -> Pane:
        maker.problem, maker.truth, maker.component = solved.scene.problem, solved.scene.truth, self._component
        measured = maker.measured()
        if show == "measured":
            return measured
        if show == "truth":
            return maker.plain("", maker.truth, caption="The truth")
        pick = solved.results.picks.get(show) if solved.results else None
        if solved.results and pick is None:
            return Pane("", message="This run has no such pick")
        return maker.plain("", pick.image) if pick else self._absence()

    def _absence(self) -> Pane:
        return Pane("") if self.worker.busy else Pane("", message="Not computed")

    def _aim(self) -> None:
        """All have the levels of the first, or they could not be compared."""
        pictures = [column.pane.picture for column in self.columns if column.pane.picture]
        if pictures and (shape := pictures[0].region[2:]) != self.lens.shape:
            self.lens.shape = shape
            self.lens.fit()
        if self._solved and pictures:
            truth = self._solved[0].scene.truth
            self.lens.automatic = automatic_levels(pictures[0] if truth is None else Picture.of(truth))


def _inset_side(room: int, pixels: int) -> int:
    """Enlarged by a whole factor, or some of a mask's lines would come out thicker than others."""
    return room if room < 0.9 * pixels else max(room // pixels, 1) * pixels


def _pattern(scene: Scene) -> Pane:
    miniatures = view_of(scene.problem.kind).miniatures(scene.problem)
    if not miniatures:
        return Pane("", message="This problem has no kernel or mask")
    array = miniatures[0].array
    return Pane("", replace(Picture.of(array), levels=(0, miniatures[0].white)), miniatures[0].caption, image=array)


def _latest(solved: Sequence[Solved], case: Posed) -> Solved | None:
    return next((each for each in reversed(solved) if each[:2] == (case.recipe, case.settings)), None)


def _is_done(solved: Sequence[Solved], case: Posed) -> bool:
    known = _latest(solved, case)
    return known is not None and (case.show in UNRESTORED or known.results is not None)


def _solve(cases: Sequence[Posed], solved: list[Solved], window: Scene | None) -> Iterator[Solved | None]:
    """Every measurement first, since those are quick. Each None is a chance to be cancelled."""
    for case in cases:
        if _latest(solved, case) is None:
            solved.append(Solved(case.recipe, case.settings, load_scene(case.recipe, window)))
            yield solved[-1]
    for case in cases:
        known = _latest(solved, case)
        assert known is not None
        if not _is_done(solved, case):
            for found in jobs.find(known.scene, case.settings):  # it ends with the scene
                known = known._replace(scene=found) if isinstance(found, Scene) else known
                yield None
            run = Run(known.scene, case.settings, Results())
            for update in jobs.tune(run.scene, run.settings, None):
                run.results.absorb(update)
                yield None
            if run.settings.search != "manual":
                yield from (None for _ in jobs.fill_in(run, ()))
            solved.append(known._replace(results=run.results))
            yield solved[-1]
