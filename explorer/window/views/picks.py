"""The table that compares the picks of both methods and the pins."""

from collections.abc import Callable
from functools import lru_cache

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QPoint, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QKeySequence, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import (
    QApplication,
    QHeaderView,
    QMenu,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableWidget,
    QTableWidgetItem,
)

from engine.files.picks import as_latex, for_spreadsheet
from engine.judging.standings import Standing
from engine.settings import DECIMALS, METHODS, Metric, Parameters
from explorer.window.state import PIN, PickKey
from explorer.window.views.entries import ListedPick
from explorer.window.widgets import theme
from explorer.window.widgets.small import plain_tip

COLUMNS = {
    "Pick": "What chose these parameters. Right-click a row to compare or pin it; Ctrl+C copies the table.",
    "SSIM": "Structural similarity to the truth; 1 is identical",
    "PSNR": "Peak signal-to-noise ratio against the truth, in dB",
    "Gap": "The score minus the oracle's, by the chosen metric. The oracle is the candidate that scores highest.",
    "Parameters": "The parameters chosen",
}
NAME, SSIM, PSNR, GAP, PARAMETERS = range(len(COLUMNS))
ON_REGION = "on the region"
WIDE = 48  # in line heights: from this width on, the parameters get a column


class PicksTable(QTableWidget):
    entry_chosen = Signal(object)
    compare_requested = Signal(object)
    pin_requested = Signal(object)
    unpin_requested = Signal(object)
    export_requested = Signal()
    copied = Signal(str)  # a word for the status bar

    def __init__(self) -> None:
        super().__init__(0, len(COLUMNS))
        self.entries: list[ListedPick] = []
        self._metric: Metric = "psnr"
        self._selected: PickKey | None = None
        self.setAccessibleName("Picks")
        for column, (title, tip) in enumerate(COLUMNS.items()):
            indent = "   " * (column == PARAMETERS)  # as its cells have, which keeps it clear of the last number
            self.setHorizontalHeaderItem(column, _cell(indent + title, column, plain_tip(tip)))
        self.horizontalHeader().setSectionsClickable(False)
        self.horizontalHeader().setMinimumSectionSize(20)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(10)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setVerticalScrollMode(QTableWidget.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.setItemDelegate(_Rows(self))
        self.customContextMenuRequested.connect(self._open_menu)
        self.itemSelectionChanged.connect(self._announce)
        theme.signals.changed.connect(self._lay_out)
        self._lay_out()

    def set_entries(self, entries: list[ListedPick], metric: Metric = "psnr") -> None:
        if (entries, metric) == (self.entries, self._metric):
            return
        has_new_rows = len(entries) != len(self.entries)
        self.entries, self._metric = entries, metric
        self.blockSignals(True)
        self.setRowCount(len(entries))
        for row, entry in enumerate(entries):
            standing, parameters = entry.standing, entry.pick.evaluation.parameters.describe()
            gap = None if entry.mark == "oracle" else standing.gap
            texts = (
                entry.label + (f", {ON_REGION}" if standing.on_region and standing.scores else ""),
                _score_text(standing, "ssim"),
                _score_text(standing, "psnr"),
                "" if gap is None else _gap_text(gap, metric),
                parameters,
            )
            tip = plain_tip("\n".join([entry.label, parameters, *_caveats(standing)]))
            for column, text in enumerate(texts):
                self.setItem(row, column, _cell(text, column, tip))
        self._lay_out()
        self.select(self._selected)
        if has_new_rows:
            self._scroll_least()
        self.updateGeometry()

    def select(self, key: PickKey | None) -> None:
        """Highlight a row without announcing it."""
        self._selected = key
        row = next((row for row, entry in enumerate(self.entries) if entry.key == key), -1)
        self.blockSignals(True)
        if row < 0:
            self.clearSelection()
        elif not self.selectionModel().isRowSelected(row):
            self.selectRow(row)
        self.blockSignals(False)

    def copy(self) -> None:
        self._copy(for_spreadsheet, "for a spreadsheet")

    def sizeHint(self) -> QSize:
        """With room for every row."""
        return QSize(super().sizeHint().width(), self._height_with(len(self.entries) * self._row_heights()[1]))

    def minimumSizeHint(self) -> QSize:
        """With room for every result and oracle."""
        (least, usual), names = self._row_heights(), [entry.mark for entry in self.entries]
        rows = max(names.count("result") * usual + names.count("oracle") * least, usual + 2 * least)
        return QSize(super().minimumSizeHint().width(), self._height_with(rows))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._lay_out()
        self._scroll_least()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.entries:
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(theme.current().muted))
                painter.drawText(
                    self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, "Each criterion's pick appears here."
                )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace) and self._selected and self._selected[0] == PIN:
            self.unpin_requested.emit(self._selected)
        elif event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        else:
            super().keyPressEvent(event)

    def _lay_out(self) -> None:
        metrics = self.fontMetrics()
        wide = self.width() > WIDE * metrics.height()
        scored = any(entry.standing.scores for entry in self.entries)
        self.setColumnHidden(PARAMETERS, not wide)
        for column in (SSIM, PSNR, GAP):
            self.setColumnHidden(column, not scored)
            self.setColumnWidth(column, metrics.horizontalAdvance("−0.00") + (24 if wide else 6))
        if self._metric == "ssim":
            self.setColumnWidth(GAP, self.columnWidth(GAP) + metrics.horizontalAdvance("0"))
        header = self.horizontalHeader()
        header.setSectionResizeMode(PARAMETERS, QHeaderView.ResizeMode.Stretch)
        header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Fixed if wide else QHeaderView.ResizeMode.Stretch)
        if wide:
            remark = f", {ON_REGION}" * any(entry.standing.on_region for entry in self.entries)
            labels = ["Tikhonov: Oracle (best of 6,250)", *(entry.label for entry in self.entries)]
            widest = max(metrics.horizontalAdvance(label + remark) for label in labels)
            self.setColumnWidth(NAME, min(widest + 40, self.width() // 2))
        self._fit_rows()
        self.viewport().update()

    def _scroll_least(self) -> None:
        """Only as far from the top, where the results are, as the selected row needs."""
        self.scrollToTop()
        for row in self.selectionModel().selectedRows():
            self.scrollTo(row)

    def _height_with(self, rows: int) -> int:
        return self.horizontalHeader().sizeHint().height() + rows + 2 * self.frameWidth()

    def _row_heights(self) -> tuple[int, int]:
        """The least, and the usual."""
        line = self.fontMetrics().height()
        return line + 3, 2 * line + 3 if self.isColumnHidden(PARAMETERS) else line + 8

    def _fit_rows(self) -> None:
        """Short of room, only results and pins keep their second line. Shorter still, oracles move up to results."""
        (least, usual), room = self._row_heights(), self.viewport().height()
        names = [entry.mark for entry in self.entries]
        heights = [usual] * len(names)
        if sum(heights) > room:
            heights = [usual if name in ("result", "manual", "pin") else least for name in names]
        order = list(range(len(names)))
        if sum(heights) > room:
            order.sort(key=lambda row: names[row] not in ("result", "oracle"))
        header = self.verticalHeader()
        for place, row in enumerate(order):
            header.resizeSection(row, heights[row])
            header.moveSection(header.visualIndex(row), place)

    def _copy(self, as_text: Callable[[list[Standing], Metric], str], how: str) -> None:
        if self.entries:
            QApplication.clipboard().setText(as_text([entry.standing for entry in self.entries], self._metric))
            self.copied.emit(f"Copied the table of picks {how}")

    def _announce(self) -> None:
        if rows := self.selectionModel().selectedRows():
            self._selected = self.entries[rows[0].row()].key
            self.entry_chosen.emit(self._selected)

    def _open_menu(self, position: QPoint) -> None:
        row = self.rowAt(position.y())
        if row < 0 and (row := self.currentRow()) < 0:
            return
        key, menu = self.entries[row].key, QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Show in the right pane", lambda: self.compare_requested.emit(key))
        text, signal = ("Unpin", self.unpin_requested) if key[0] == PIN else ("Pin", self.pin_requested)
        menu.addAction(text, lambda: signal.emit(key))
        menu.addSeparator()
        menu.addAction("Copy the table", self.copy)
        menu.addAction("Copy the table as LaTeX", lambda: self._copy(as_latex, "as LaTeX"))
        menu.addAction("Export as CSV or LaTeX…", self.export_requested.emit)
        menu.popup(self.viewport().mapToGlobal(position))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.RightButton:  # which would show the row that is to be compared with
            super().mousePressEvent(event)


class _Rows(QStyledItemDelegate):
    """In a narrow table the parameters run under the whole row, as a second line."""

    def __init__(self, table: PicksTable) -> None:
        super().__init__(table)
        self._table = table

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        table, colours, cell = self._table, theme.current(), option.rect
        entry, height = table.entries[index.row()], table.fontMetrics().height()
        narrow = table.isColumnHidden(PARAMETERS)
        painter.save()
        painter.setClipRect(cell)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(cell, QColor(colours.tint))
        has_second_line = cell.height() >= 2 * height
        top = cell.top() + (2 if has_second_line else (cell.height() - height) // 2)
        line = QRect(cell.left() + 4, top, cell.width() - 8, height)
        if index.column() == NAME:
            theme.icon(entry.mark).paint(painter, QRect(line.left(), line.top() + 1, height - 2, height - 2))
            line.setLeft(line.left() + height + 2)
        elif index.column() == PARAMETERS:
            line.setLeft(line.left() + 12)
        else:
            line.setLeft(cell.left())
        text = entry.name if narrow and index.column() == NAME else index.data()
        is_faint = index.column() in (SSIM, PSNR) and entry.standing.is_provisional
        painter.setPen(QColor(colours.muted if is_faint else colours.text))
        painter.drawText(line, _alignment(index.column()), _elided(painter, text, line))
        if narrow:
            line.setLeft(line.left() + table.fontMetrics().horizontalAdvance(f"{text} "))
            font = painter.font()
            font.setPointSizeF(font.pointSizeF() * 0.85)
            painter.setFont(font)
            painter.setPen(QColor(colours.muted))
            if index.column() == NAME:
                width = painter.fontMetrics().horizontalAdvance
                fitting = (each for each in _remarks(entry, has_second_line) if width(each) <= line.width())
                painter.drawText(line, _alignment(NAME), next(fitting, ""))
        if has_second_line:
            below = QRect(4, line.bottom(), table.viewport().width() - 6, height)
            text = _in_brief(entry.pick.evaluation.parameters)
            painter.drawText(below, _alignment(NAME), _elided(painter, text, below))
        painter.restore()


def _remarks(entry: ListedPick, has_second_line: bool) -> tuple[str, ...]:
    """What may follow the name in a narrow table, the longest first."""
    if not has_second_line and not entry.label.startswith(entry.name):
        method = METHODS[entry.pick.evaluation.parameters.method].label  # which the second line would tell
        return method, f"{method[:3]}."
    if entry.remark:
        return entry.remark, entry.remark.removeprefix("best ")
    return ("region",) if entry.standing.on_region and entry.standing.scores else ()


@lru_cache
def _in_brief(parameters: Parameters) -> str:
    """Led by the method's name, unless they name an algorithm of their own."""
    text = parameters.describe().replace(" = ", "=").replace(",", "")
    return text if "algorithm" in parameters.columns() else f"{METHODS[parameters.method].label} {text}"


def _score_text(standing: Standing, metric: Metric) -> str:
    if metric not in standing.scores:
        return ""
    score, decimals = standing.scores[metric], DECIMALS[metric]
    return f"~{score:.{decimals - 1}f}" if standing.is_provisional else f"{score:.{decimals}f}"


def _gap_text(gap: float, metric: Metric) -> str:
    decimals = DECIMALS[metric] if abs(gap) < 9.99 else 1  # so that it fits its column
    return f"{gap:{'+' if round(gap, decimals) else ''}z.{decimals}f}".replace("-", "−")


def _caveats(standing: Standing) -> list[str]:
    caveats = []
    if standing.scores and standing.is_provisional:
        caveats.append("~ Provisional: the search's own scores, until this pick is restored from all the data")
    if standing.scores and standing.on_region:
        caveats.append("Scored on the tuning region alone")
    return caveats


def _elided(painter: QPainter, text: str, box: QRect) -> str:
    return painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, box.width())


def _alignment(column: int) -> Qt.AlignmentFlag:
    side = Qt.AlignmentFlag.AlignLeft if column in (NAME, PARAMETERS) else Qt.AlignmentFlag.AlignRight
    return side | Qt.AlignmentFlag.AlignVCenter


def _cell(text: str, column: int, tip: str) -> QTableWidgetItem:
    item = QTableWidgetItem(text)
    item.setTextAlignment(_alignment(column))
    item.setToolTip(tip)
    return item
