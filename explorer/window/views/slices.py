"""A table of the slices that have been restored: their scores, their noise and their parameters."""

from collections.abc import Mapping

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from engine.settings import LABELS, SCORE_FORMS
from engine.stacks.slices import Place, Slice, Stack, describe_place, overall_scores
from explorer.window.widgets.small import plain_tip

PLACE = Qt.ItemDataRole.UserRole
COLUMNS = ("Slice", *(LABELS[name] for name in SCORE_FORMS), "Noise σ", "Tuned", "Parameters", "Remarks")


class SliceTable(QTreeWidget):
    place_chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setAccessibleName("The result of each slice")
        self.setHeaderLabels(COLUMNS)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self._listed: dict[int, Slice] = {}
        self._rows: dict[int, QTreeWidgetItem] = {}
        self.currentItemChanged.connect(self._announce)

    def display(self, stack: Stack | None, shown: Place) -> None:
        slices = stack.slices if stack else {}
        with QSignalBlocker(self):
            if slices != self._listed:
                self._fill(slices)
            if stack and (row := self._rows.get(stack.number_of(shown))):
                self.setCurrentItem(row)
            else:
                self.clearSelection()

    def _fill(self, slices: dict[int, Slice]) -> None:
        scrolled, scores = self.verticalScrollBar().value(), overall_scores(slices.values())
        self.clear()
        self._listed = dict(slices)
        if scores:
            total = QTreeWidgetItem(self, [f"All {len(slices)}", *_score_cells(scores)])
            total.setToolTip(0, "The means of PSNR and SSIM, and the NMSE of the slices together")
        self._rows = {number: self._add(slices[number]) for number in sorted(slices)}
        for column in range(1, len(SCORE_FORMS) + 1):
            self.setColumnHidden(column, not scores)
        self.verticalScrollBar().setValue(scrolled)

    def _add(self, done: Slice) -> QTreeWidgetItem:
        remarks = " ".join([done.warning and f"Warning: {done.warning}", *done.notes]).strip()
        sigma = f"{done.summary.sigma:.3g}" if done.summary else ""
        parameters = done.parameters.describe() if done.parameters else ""
        cells = [describe_place(done.plane.place), *_score_cells(done.scores), sigma, "yes" * done.tuned, parameters]
        item = QTreeWidgetItem(self, [*cells, remarks])
        item.setData(0, PLACE, done.plane.place)
        item.setToolTip(len(cells), plain_tip(remarks))
        return item

    def _announce(self, item: QTreeWidgetItem | None) -> None:
        if item is not None and (place := item.data(0, PLACE)):
            self.place_chosen.emit(place)


def _score_cells(scores: Mapping[str, float]) -> list[str]:
    return [f"{scores[name]:{form}}" if name in scores else "" for name, form in SCORE_FORMS.items()]
