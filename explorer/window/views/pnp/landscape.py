"""The landscape: contours over one pair of PnP's parameters or all six, filling in as results arrive."""

import math

import numpy as np
from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QFontMetrics, QKeyEvent
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QVBoxLayout, QWidget

from engine.methods.pnp.grid import SYMBOLS
from engine.methods.pnp.parameters import AXES, Axis, PnpParameters
from engine.methods.pnp.planes import PAIRS, Pair, Plane, plane, search_path
from engine.records import Evaluation, Results, judge_of
from engine.settings import LABELS, METHODS, METRICS, Metric, Parameters
from explorer.window.views.plots.axis import Plot, number_text
from explorer.window.views.plots.contours import Bands, Legend
from explorer.window.views.plots.figure import LIVE_PACE_MS, Figure
from explorer.window.views.pnp.plane_plot import PlanePlot, placed
from explorer.window.views.pnp.series import SeriesIndex
from explorer.window.widgets import theme
from explorer.window.widgets.small import ARROWS, Caption

HINT = "Point to read the values; click to see that image."


class Planes(Figure):
    """Six planes stand as a triangle, in which each column and each row shares a parameter."""

    point_chosen = Signal(object)
    pointed = Signal(str)

    def __init__(self) -> None:
        super().__init__("Landscape", LIVE_PACE_MS)
        self.results: Results | None = None
        self.runs = SeriesIndex()
        self.pairs: tuple[Pair, ...] = ()
        self.scored_by: Metric = "psnr"
        self.value: str = self.scored_by
        self.centre: PnpParameters | None = None
        self.plots: list[PlanePlot] = []
        self.key = Legend()
        self._made: dict[Pair, PlanePlot] = {}
        self._node: tuple[PlanePlot, int, int] | None = None
        self._chosen: PnpParameters | None = None  # at that node
        self.ci.setSpacing(0)
        self.ci.setContentsMargins(6, 10, 2, 4)
        self.scene().sigMouseMoved.connect(self._hover)
        self.clicked.connect(self._click)

    def parts(self) -> dict[str, Plot]:
        return {"-".join(plot.pair): plot for plot in self.plots}

    def redraw(self) -> None:
        results, centre = self.results, self.centre
        if results is None or centre is None:
            self.set_message(
                "The landscape appears here as PnP is tuned: how good the image is for each choice of parameters."
            )
            return
        self._arrange()
        self._even_out()
        planes = [plane(results.evaluations, centre, pair) for pair in self.pairs]
        criterion = results.summary.criterion if results.summary else "gcv"
        tried = search_path(results.evaluations, criterion)
        path = _improvements(tried, criterion)
        is_bare = results.finished and not tried and all(len(each.points) < 2 for each in planes)
        self.set_message("Only one point of this plane is known. A search fills it in." if is_bare else "")
        grids = [each.values(self.value) for each in planes]
        if all(min(grid.shape) < 2 for grid in grids):
            grids.append(np.array([each.values.get(self.value, math.nan) for each in tried]))
        bands = Bands.of(np.concatenate([grid.ravel() for grid in grids]), higher_is_better=self.value in METRICS)
        names = self.runs.featured(criterion, *{self.value} - {*METRICS})
        if self.scored_by in self.runs.names:
            names.append("oracle")
        judges = {name: judge_of(name, self.scored_by) for name in names}
        manual = results.picks["manual"].evaluation if "manual" in results.picks else None
        self._set_ranges(planes, [centre, *(each.parameters for each in tried)])
        for plot, each in zip(self.plots, planes, strict=True):
            plot.draw(each, self.value, bands, judges, manual, small=len(planes) > 1)
            plot.draw_search(tried, path, self.value, bands)
        marks = {name: LABELS[name] for plot in self.plots for name in plot.bests}
        if len(path) > 1:
            marks["path"] = "Search path"
        self.key.set_contents(LABELS[self.value], bands, marks)

    def set_message(self, text: str) -> None:
        if text != self.message:
            super().set_message(text)
            self._point_at(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.message or not self.plots:
            return super().keyPressEvent(event)
        plot, row, column = self._node or (self.plots[0], 0, 0)
        if plot.plane is not None and (arrow := ARROWS.get(Qt.Key(event.key()))):
            rows, columns = plot.plane.tried.shape
            self._point_at((plot, (row - arrow[1]) % rows, (column + arrow[0]) % columns))
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self._choose()
        else:
            super().keyPressEvent(event)

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self._point_at(None)

    def _arrange(self) -> None:
        if self.pairs == tuple(plot.pair for plot in self.plots):
            return
        self._point_at(None)
        self.ci.clear()
        self.plots = [self._made.get(pair) or self._made.setdefault(pair, PlanePlot(pair)) for pair in self.pairs]
        six = len(self.plots) > 1
        for plot in self.plots:
            row, column = (AXES.index(plot.pair[1]) - 1, AXES.index(plot.pair[0])) if six else (0, 0)
            self.ci.addItem(plot, row, column)
            plot.label_axes(bottom=not six or row == 2, left=column == 0)
        self.ci.addItem(self.key, 0, 2 if six else 1, 2 if six else 1)
        self.restyle()

    def _even_out(self) -> None:
        """Give the planes equal room inside their axes."""
        left = QFontMetrics(theme.small_font()).horizontalAdvance("0.0·10⁻⁴") + self.fontMetrics().height() + 12
        for plot in self.plots:
            axis = plot.getAxis("left")
            axis.setWidth(left if axis.style["showValues"] else 6)
            plot.setPreferredSize(
                self.width() / 3 + axis.fixedWidth, self.height() / 3 + plot.getAxis("bottom").maximumHeight()
            )

    def _set_ranges(self, planes: list[Plane], points: list[Parameters]) -> None:
        seen: dict[Axis, list[float]] = {axis: [getattr(point, axis) for point in points] for axis in AXES}
        for (x, y), each in zip(self.pairs, planes, strict=True):
            seen[x].extend(each.xs)
            seen[y].extend(each.ys)
        room = max(0.06, 30 / max(self.height(), 150))  # for a rosette of markers at the edge
        if len(planes) > 1:
            room *= 1.5
        ranges = {}
        for axis, values in seen.items():
            low, high = placed(axis, (min(values), max(values)))
            margin = (high - low) * room or (1 if axis == "iterations" else 0.3)
            ranges[axis] = low - margin, high + margin
        for plot in self.plots:
            plot.setRange(xRange=ranges[plot.pair[0]], yRange=ranges[plot.pair[1]], padding=0)

    def _hover(self, position: QPointF) -> None:
        nodes = ((plot, *node) for plot in self.plots if not self.message and (node := plot.node_at(position)))
        self._point_at(next(nodes, None))

    def _click(self, position: QPointF) -> None:
        self._hover(position)
        self._choose()

    def _choose(self) -> None:
        if self._chosen is not None:
            self.point_chosen.emit(self._chosen)

    def _point_at(self, node: tuple[PlanePlot, int, int] | None) -> None:
        self._node, self._chosen, text = node, None, ""
        if node is not None and (found := node[0].plane) is not None:
            plot, row, column = node
            self._chosen = parameters = found.at(row, column)
            text = (
                ", ".join(f"{SYMBOLS[axis]} = {number_text(getattr(parameters, axis))}" for axis in plot.pair) + ":  "
            )
            evaluation = self.runs.through(parameters).get(parameters.iterations)
            if evaluation is None:
                text += "not tried yet; click to try"
            else:
                values = evaluation.values
                names = [name for name in dict.fromkeys((self.value, "ssim", "psnr", *values)) if name in values]
                numbers = [f"{LABELS[name]} {number_text(values[name], 4)}" for name in names]
                text += " · ".join(numbers) if math.isfinite(values.get(self.value, 0)) else "diverged"
        for plot in self.plots:
            plot.show_spot(self._chosen if node and plot is node[0] else None)
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor if node else Qt.CursorShape.ArrowCursor)
        self.pointed.emit(text or ("" if self.message else HINT))


class Landscape(QWidget):
    point_chosen = Signal(object)
    planes_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.figure = Planes()
        self.pair_choice, self.value_choice, self.centre_choice = QComboBox(), QComboBox(), QComboBox()
        self.readout = Caption()
        self.readout.setAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        self._value: str | None = None  # the user's choice, if any
        self.pair_choice.addItems([f"{SYMBOLS[x]} and {SYMBOLS[y]}" for x, y in PAIRS] + ["All six pairs"])
        self.pair_choice.setCurrentIndex(PAIRS.index(("mu0", "lam")))
        self.centre_choice.addItems(["At the pick", "At the oracle"])
        row = QHBoxLayout()
        for choice, tip in (
            (self.value_choice, "What the contours show. A score needs a truth; a criterion does not."),
            (self.pair_choice, "The two parameters that vary"),
            (self.centre_choice, "Where the other two parameters are held. Markers are the best within the plane."),
        ):
            choice.setToolTip(tip)
            choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            row.addWidget(choice, 1)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(3)
        column.addLayout(row)
        column.addWidget(self.figure, 1)
        column.addWidget(self.readout)
        self.figure.point_chosen.connect(self.point_chosen)
        self.figure.pointed.connect(self.readout.setText)
        self.value_choice.activated.connect(self._choose_value)
        self.pair_choice.currentIndexChanged.connect(self._choose_planes)
        self.centre_choice.currentIndexChanged.connect(self._choose_planes)
        self.set_results(None)

    @property
    def pairs(self) -> tuple[Pair, ...]:
        index = self.pair_choice.currentIndex()
        alone = [pair for pair in PAIRS if "-".join(pair) == self.figure.only]
        return tuple(alone or PAIRS[index : index + 1] or PAIRS)

    @property
    def centre(self) -> PnpParameters | None:
        picks = self.figure.results.picks if self.figure.results else {}
        pick = picks.get("oracle" if self.centre_choice.currentIndex() else "result", picks.get("result"))
        parameters = pick.evaluation.parameters if pick else None
        return parameters if isinstance(parameters, PnpParameters) else None

    def narrow(self, path: list[str]) -> None:
        before = self.pairs
        self.figure.narrow(path)
        self.pair_choice.setEnabled(not path)
        if self.pairs != before:
            self._choose_planes()

    def set_results(self, results: Results | None, metric: Metric = "psnr") -> None:
        figure = self.figure
        figure.results, figure.scored_by = results, metric
        figure.runs.follow(results)
        deciding = results.summary.criterion if results and results.summary else "gcv"
        names = [name for name in (*METRICS, *METHODS[PnpParameters.method].criteria) if name in figure.runs.names] or [
            metric
        ]
        figure.value = next(name for name in (self._value, metric, deciding, *names) if name and name in names)
        if names != [self.value_choice.itemData(index) for index in range(self.value_choice.count())]:
            self.value_choice.clear()
            for name in names:
                self.value_choice.addItem(LABELS[name], name)
        self.value_choice.setCurrentIndex(names.index(figure.value))
        self.centre_choice.setEnabled(results is not None and "oracle" in results.picks)
        figure.pairs, figure.centre = self.pairs, self.centre
        figure.request_redraw()

    def _choose_value(self) -> None:
        self._value = self.value_choice.currentData()
        self.set_results(self.figure.results, self.figure.scored_by)

    def _choose_planes(self) -> None:
        self.set_results(self.figure.results, self.figure.scored_by)
        self.planes_wanted.emit()


def _improvements(tried: list[Evaluation], criterion: str) -> list[Evaluation]:
    """Each candidate that was the best when the search tried it."""
    path = tried[:1]
    for each in tried:
        if each.values[criterion] < path[-1].values[criterion]:
            path.append(each)
    return path
