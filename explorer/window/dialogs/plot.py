"""Export a plot: all of its graphs, or one."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from engine.files.figures.chart import Chart
from engine.files.figures.page import lettered
from explorer.window.dialogs.paper import Making, PaperDialog, Proof
from explorer.window.state import State
from explorer.window.widgets.fields import Select
from explorer.window.workers.runner import Runner
from explorer.window.workers.worker import Writer

Charting = Callable[[], Chart]
ALL = "all"
WATCH_MS = 300


class PlotDialog(PaperDialog):
    def __init__(
        self, name: str, source: Callable[[], Charting], state: State, writer: Writer, parent: QWidget
    ) -> None:
        super().__init__(name, self._making, state, writer, parent)
        self._charting = source
        self.graphs = Select("All of the graphs, or one alone", {ALL: "All"})
        self.graphs.display(ALL)
        self.graphs.chosen.connect(self.refresh)
        self.form.add("Graphs", self.graphs, 0)

    def follow(self, runner: Runner) -> None:
        """Say so while points are still being added to the plots, and redraw when all are there."""
        timer = QTimer(self)

        def look() -> None:
            self.set_pending("" if runner.idle else "More points are being computed. The preview will follow.")
            if runner.idle:
                timer.stop()
                self.refresh()

        timer.timeout.connect(look)
        self.finished.connect(timer.stop)
        timer.start(WATCH_MS)
        look()

    def show_proof(self, proof: Proof) -> None:
        super().show_proof(proof)
        if self.graphs.currentData() == ALL and isinstance(proof.drawing, Chart):
            count = len(proof.drawing.graphs)
            alone = {str(index): f"Only {lettered(index, '')}" for index in range(count)}
            self.graphs.display(ALL, {ALL: "All", **alone})
            self.form.setRowVisible(self.graphs, count > 1)

    def _making(self) -> Making:
        charting, choice = self._charting(), self.graphs.currentData()

        def one_graph() -> Chart:
            chart = charting()
            return replace(chart, graphs=chart.graphs[int(choice) :][:1] or chart.graphs)

        return charting if choice == ALL else one_graph
