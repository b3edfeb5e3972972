"""The landscape: contours over one pair of PnP's parameters or all six, filling in as results arrive."""

import math
from collections.abc import Iterator

import numpy as np
from PySide6.QtCore import QEvent, QMargins, QPointF, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QVBoxLayout, QWidget

from engine.files.figures.bands import DROPS, Bands
from engine.methods.pnp.grid import SYMBOLS
from engine.methods.pnp.parameters import PnpParameters
from engine.methods.pnp.planes import PAIRS, Pair, Plane, plane, search_path
from engine.records import Evaluation, Results, judge_of
from engine.settings import LABELS, METHODS, METRICS, Metric
from explorer.window.views.plots.axis import Plot, number_text
from explorer.window.views.plots.contours import level_texts
from explorer.window.views.plots.figure import LIVE_PACE_MS, Figure
from explorer.window.views.plots.legend import PATH, WITHIN_THE_PLANE, Legend
from explorer.window.views.pnp.plane_plot import PlanePlot
from explorer.window.views.pnp.series import SeriesIndex
from explorer.window.widgets.small import ARROWS, Caption

PICK_LABELS = {"result": "Overall pick", "manual": LABELS["manual"]}
OWN_LEVELS = ("worst", *[""] * (len(DROPS) - 2), "best")  # the key of six planes, which have their numbers on them
ROOMY_ASPECT = 1.3  # of a plane with its axes
BETWEEN = " · "
HINT = "Point to read the values · click to see that image"


class Planes(Figure):
    """Each plane has levels of its own: one scale for all six would leave the flatter ones in a single shade."""

    least_lines = 12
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
        self._columns = 0
        self._node: tuple[PlanePlot, int, int] | None = None
        self._chosen: PnpParameters | None = None  # at that node
        self.ci.setSpacing(4)
        self.ci.layout.setHorizontalSpacing(10)  # or a marker on the rim would seem to belong to the key
        self.ci.setContentsMargins(4, 6, 2, 2)
        self.scene().sigMouseMoved.connect(self._hover)
        self.clicked.connect(self._click)

    def parts(self) -> dict[str, Plot]:
        return {"-".join(plot.pair): plot for plot in self.plots}

    def redraw_in_steps(self) -> Iterator[None]:
        results, centre = self.results, self.centre
        if results is None or centre is None:
            self.set_message(
                "The landscape appears here as PnP is tuned: how good the image is for each choice of parameters."
            )
            return
        pairs = self.pairs
        for pair in pairs:
            if pair not in self._made:  # a plot is slow to build
                yield
                self._made[pair] = PlanePlot(pair)
                yield
        self._arrange(pairs)
        criterion = results.summary.criterion if results.summary else "gcv"
        tried = search_path(results.evaluations, criterion)
        path = _improvements(tried, criterion)
        is_bare = (
            results.finished
            and not tried
            and all(len(plane(results.evaluations, centre, pair).points) < 2 for pair in self.pairs)
        )
        self.set_message("Only one point of this plane is known. A search fills it in." if is_bare else "")
        names = self.runs.featured(criterion, *{self.value} - {*METRICS})
        if self.scored_by in self.runs.names:
            names.append("oracle")
        judges = {name: judge_of(name, self.scored_by) for name in names}
        manual = results.picks["manual"].evaluation if "manual" in results.picks else None
        pick = results.picks["result"].evaluation
        is_many = len(self.plots) > 1
        for plot in self.plots:
            if is_many:
                yield
            bands = self._bands(each := plane(results.evaluations, centre, plot.pair), tried)
            plot.draw(each, self.value, bands, judges, {"manual": manual, "result": pick}, small=is_many)
            plot.draw_search(tried, path, self.value, bands)
            plot.frame([centre, *(each.parameters for each in tried)])
        levels = OWN_LEVELS if is_many else level_texts(bands) if bands else ()
        self.key.set_contents(self._marks(has_path=len(path) > 1), LABELS[self.value], levels)

    def _bands(self, plane: Plane, tried: list[Evaluation]) -> Bands | None:
        """Until the plane has contours, they colour the search's dots."""
        values = plane.values(self.value)
        if min(values.shape) < 2:
            values = np.append(values, [each.values.get(self.value, math.nan) for each in tried])
        return Bands.of(values, higher_is_better=self.value in METRICS)

    def _marks(self, has_path: bool) -> dict[str, dict[str, str]]:
        bests = {name: LABELS[name] for plot in self.plots for name in plot.bests}
        others = {name: PICK_LABELS[name] for plot in self.plots for name in plot.picks}
        return {WITHIN_THE_PLANE: bests, "": others | ({PATH: "Search path"} if has_path else {})}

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

    def _arrange(self, pairs: tuple[Pair, ...]) -> None:
        count, room = len(pairs), self.size().shrunkBy(QMargins(0, 0, round(self.key.width()), 0))
        fillings = (columns for columns in range(1, count + 1) if count % columns == 0)
        columns = max(
            fillings, key=lambda across: min(room.width() / across, ROOMY_ASPECT * room.height() * across / count)
        )
        if (pairs, columns) != (tuple(plot.pair for plot in self.plots), self._columns):
            self._point_at(None)
            self.ci.clear()
            self._columns = columns
            self.plots = [self._made[pair] for pair in pairs]
            for index, plot in enumerate(self.plots):
                self.ci.addItem(plot, *divmod(index, columns))
            self.ci.addItem(self.key, 0, columns, count // columns)
            self.restyle()
        for plot in self.plots:  # or those with the longest labels would take the most room
            plot.setPreferredSize(room.width() / columns, room.height() * columns / count)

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
                text += BETWEEN.join(numbers) if math.isfinite(values.get(self.value, 0)) else "diverged"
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
            choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
            choice.setMinimumWidth(1)  # in a narrow window they shrink, and do not widen it
            row.addWidget(choice)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(3)
        column.addLayout(row)
        column.addWidget(self.figure, 1)
        column.addWidget(self.readout)
        self.figure.point_chosen.connect(self.point_chosen)
        self.figure.pointed.connect(self._read_out)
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

    def _read_out(self, text: str) -> None:
        """As many of the values as fit; the tooltip has them all."""
        parts = text.split(BETWEEN)
        while len(parts) > 1 and self.fontMetrics().horizontalAdvance(BETWEEN.join(parts)) > self.readout.width():
            parts.pop()
        self.readout.setText(BETWEEN.join(parts))
        self.readout.setToolTip(text)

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
