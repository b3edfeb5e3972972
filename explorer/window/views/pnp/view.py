"""The PnP tab: the criteria against the iteration, beside the landscape."""

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSplitter

from engine.methods.pnp.parameters import PnpParameters
from engine.methods.pnp.planes import PAIRS
from engine.records import Results
from engine.settings import Metric, Parameters
from explorer.window.views.pnp.curves import Curves
from explorer.window.views.pnp.landscape import Landscape
from explorer.window.workers.jobs import PlotRequest


class PnpView(QSplitter):
    part_chosen = Signal(str)  # for maximising
    room_wanted = Signal()  # for six planes
    parameters_chosen = Signal(object)
    plots_wanted = Signal(str)  # the method

    def __init__(self) -> None:
        super().__init__(childrenCollapsible=False)
        self.curves, self.landscape = Curves(), Landscape()
        self._results: Results | None = None
        self._metric: Metric = "psnr"
        self._only = ""
        self.setWindowTitle("PnP")
        self.setAccessibleDescription("The criteria against the iteration, and over the parameters")
        self.addWidget(self.curves)
        self.addWidget(self.landscape)
        self.setSizes([1000, 1000])
        self.setContentsMargins(0, 4, 0, 0)
        self.curves.point_chosen.connect(self.parameters_chosen)
        self.landscape.point_chosen.connect(self.parameters_chosen)
        self.landscape.planes_wanted.connect(lambda: self.plots_wanted.emit(PnpParameters.method))
        self.landscape.pair_choice.currentIndexChanged.connect(self._follow_planes)
        self.curves.part_chosen.connect(lambda name: self.part_chosen.emit(f"curves/{name}"))
        self.landscape.figure.part_chosen.connect(lambda name: self.part_chosen.emit(f"landscape/{name}"))

    def narrow(self, path: list[str]) -> None:
        self._only = path[0] if path else ""
        self.curves.narrow(path[1:] if self._only == "curves" else [])
        self.landscape.narrow(path[1:] if self._only == "landscape" else [])
        self._show_figures()

    def set_results(self, results: Results | None, metric: Metric) -> None:
        self._results, self._metric = results, metric
        self.landscape.set_results(results, metric)

    def set_shown(self, parameters: Parameters | None) -> None:
        """The curves pick out the candidate whose image is on show."""
        focus = parameters if isinstance(parameters, PnpParameters) else None
        self.curves.set_results(self._results, focus, self._metric)

    def plot_requests(self) -> list[PlotRequest]:
        """The planes on show, and then the others."""
        centre, shown = self.landscape.centre, self.landscape.pairs
        others = tuple(pair for pair in PAIRS if pair not in shown)
        return [PlotRequest(centre, pairs) for pairs in (shown, others) if centre and pairs]

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Beside the images there is more room down than across."""
        is_tall = self.height() > self.width()
        self.setOrientation(Qt.Orientation.Vertical if is_tall else Qt.Orientation.Horizontal)
        super().resizeEvent(event)

    def minimumSizeHint(self) -> QSize:
        """The same both ways round, or turning would change the room that decides it."""
        return self.curves.minimumSizeHint().expandedTo(self.landscape.minimumSizeHint()) + QSize(0, 4)

    def _show_figures(self) -> None:
        self.curves.setVisible(self._only == "curves" or not (self._only or len(self.landscape.pairs) > 1))
        self.landscape.setVisible(self._only != "curves")

    def _follow_planes(self) -> None:
        self._show_figures()
        if len(self.landscape.pairs) > 1:
            self.room_wanted.emit()
