"""A themed plot, whose axes have few, round and legible ticks."""

import math
from typing import Any

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QFontMetrics

# isort: split
import pyqtgraph as pg

from explorer.window.widgets import theme

LABEL_GAP = 3
ENTRY_GAP = 10  # between one of a legend's names and the next one's line
LEGEND_ROW = 1  # of a PlotItem's layout, where a top axis would be
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def number_text(value: float, digits: int = 3) -> str:
    """0.0123 as it is, 0.000123 as 1.23·10⁻⁴, and NaN as a dash."""
    if not math.isfinite(value):
        return "–"
    if value == 0 or 1e-3 <= abs(value) < 1e4:
        return f"{float(f'{value:.{digits}g}'):g}".replace("-", "−")
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    factor = f"{float(mantissa):g}·".replace("-", "−")
    return f"{'' if factor == '1·' else factor}10{str(int(exponent)).translate(_RAISED)}"


def round_values(low: float, high: float, most: int, whole: bool = False) -> np.ndarray:
    """Up to `most` + 1 multiples of 1, 2 or 5 times a power of ten, between `low` and `high`."""
    rough = (high - low) / most
    decade = 10.0 ** math.floor(math.log10(rough))
    steps = (max(factor * decade, whole) for factor in (1, 2, 5, 10))
    choices = (np.arange(math.ceil(low / step), math.floor(high / step) + 1) * step for step in steps)
    return next(values for values in choices if len(values) <= most + 1)


class Axis(pg.AxisItem):
    """pyqtgraph's own ticks crowd a small plot, and on a log axis within one decade all print the same."""

    def __init__(self, orientation: str) -> None:
        super().__init__(orientation, maxTickLength=0)
        self.whole = False  # whether ticks fall on whole numbers only
        self.enableAutoSIPrefix(False)
        self.setStyle(tickTextOffset=4, hideOverlappingLabels=30, textFillLimits=[(0, 1)])

    def resizeEvent(self, event: Any = None) -> None:
        super().resizeEvent(event)
        if self.orientation == "left" and self.label is not None:
            self.label.moveBy(-LABEL_GAP, 0)  # pyqtgraph lets it touch the numbers

    def tickValues(self, minVal: float, maxVal: float, size: float) -> list[tuple[float, list[float]]]:
        low, high = sorted((minVal, maxVal))
        if not 0 < high - low < math.inf or size <= 0 or (self.logMode and max(-low, high) > 300):
            return []
        metrics, per_pixel = QFontMetrics(theme.small_font()), (high - low) / size
        line, upright = metrics.height(), self.orientation == "left"
        if size > 2 * line:  # a number that overhangs the end would be dropped, or meet the next plot's
            low, high = low + line * per_pixel / 2, high - line * per_pixel / 2
        ticks = self._round_ticks(low, high, min(max(int(size / line / (1.8 if upright else 3.5)), 1), 7))
        widest = max(map(metrics.horizontalAdvance, self.tickStrings(ticks.tolist(), 1, 1)), default=0)
        while len(ticks) > 1 and np.diff(ticks).min() < per_pixel * (0.9 * line if upright else widest + 6):
            ticks = ticks[::2]
        return [(1, ticks.tolist())]

    def _round_ticks(self, low: float, high: float, most: int) -> np.ndarray:
        if not self.logMode:
            return round_values(low, high, most, self.whole)
        if high - low < 0.8:
            return np.log10(round_values(10**low, 10**high, most))
        decades = np.arange(math.floor(low), math.ceil(high) + 1)
        for factors in ((1, 2, 5), (1, 3), (1,)):
            ticks = np.add.outer(decades, np.log10(factors)).ravel()
            if len(ticks := ticks[(ticks >= low) & (ticks <= high)]) <= most + 1:
                break
        return ticks

    def tickStrings(self, values: list[float], scale: float, spacing: Any) -> list[str]:
        return [number_text(10**value if self.logMode else value, 6) for value in values]


class Plot(pg.PlotItem):
    def __init__(self) -> None:
        super().__init__(axisItems={side: Axis(side) for side in ("left", "bottom")}, enableMenu=False)
        self._legend_for: object = None
        self.hideButtons()
        self.setMouseEnabled(False, False)
        self.showGrid(True, True, 0.12)
        self.layout.removeItem(self.titleLabel)
        self.layout.addItem(self.titleLabel, 0, 0, 1, 2)  # over the axis too, which leaves a small plot more room
        self.restyle()

    def setTitle(self, title: str | None = None, **style: Any) -> None:
        super().setTitle(title, **style)
        if title is not None:
            self.layout.setRowFixedHeight(0, QFontMetrics(theme.figure_font()).height() + 8)

    def add_legend(self) -> pg.LegendItem:
        """It stands above the curves, and so covers none."""
        self.legend = legend = pg.LegendItem(verticalSpacing=-8, horSpacing=2, frame=False)
        legend.setParentItem(self)
        legend.layout.setContentsMargins(0, 0, 0, 0)
        legend.setEnabled(False)  # or it could be dragged away, and a click would hide a curve
        self.vb.sigResized.connect(self.place_legend)
        return legend

    def place_legend(self) -> None:
        """In as few rows as the width allows."""
        if (legend := self.legend) is None:
            return
        if (
            wanted := (self.width(), [(label.text, label.itemRect()) for _, label in legend.items])
        ) != self._legend_for:
            self._legend_for = wanted
            for rows in range(1, len(legend.items) + 1):
                legend.setColumnCount(math.ceil(len(legend.items) / rows))
                for label_column in range(1, legend.layout.columnCount() - 1, 2):
                    legend.layout.setColumnSpacing(label_column, ENTRY_GAP)
                legend.layout.activate()
                legend.resize(legend.layout.effectiveSizeHint(Qt.SizeHint.MinimumSize))
                if legend.width() <= self.width():
                    break
            self.layout.setRowFixedHeight(LEGEND_ROW, legend.height() if legend.items else 0)
        left = min(self.vb.geometry().center().x() - legend.width() / 2, self.width() - legend.width())
        legend.setPos(max(left, 0), self.vb.geometry().top() - legend.height())

    def restyle(self) -> None:
        colours, small = theme.current(), theme.small_font()
        size, small_size = f"{theme.figure_font().pointSizeF()}pt", f"{small.pointSizeF()}pt"
        self.titleLabel.opts.update(color=colours.text, size=size, bold=True)
        if self.titleLabel.isVisibleTo(self):
            self.setTitle(self.titleLabel.text)
        for side in ("left", "bottom"):
            axis = self.getAxis(side)
            axis.setPen(theme.stroke(colours.muted))
            axis.setTextPen(colours.muted)
            axis.setTickFont(small)
            axis.setLabel(axis.labelText, color=colours.text, **{"font-size": size})
            axis.resizeEvent()  # centres the label
        # pyqtgraph would allow the numbers four fifths of a line, and cut off a name's descenders.
        self.getAxis("bottom").setStyle(autoExpandTextSpace=False, tickTextHeight=QFontMetrics(small).height())
        if self.legend is not None:
            self.legend.opts.update(labelTextColor=colours.text, labelTextSize=small_size)
            for _, label in self.legend.items:
                label.setText(label.text, color=colours.text, size=small_size)
            self.place_legend()
