"""The PnP tab: the criteria against the iteration, beside the landscape."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QSplitter

from engine.methods.pnp.parameters import PnpParameters
from engine.methods.pnp.planes import PAIRS
from engine.records import Results
from engine.settings import Metric, Parameters
from explorer.window.views.pnp.curves import Curves
from explorer.window.views.pnp.landscape import Landscape
from explorer.window.workers.jobs import PlotRequest


class PnpView(QSplitter):
    tip = "The criteria against the iteration, and over the parameters"
    parameters_chosen = Signal(object)
    plots_wanted = Signal(str)  # the method

    def __init__(self) -> None:
        super().__init__(childrenCollapsible=False)
        self.curves, self.landscape = Curves(), Landscape()
        self._results: Results | None = None
        self._metric: Metric = "psnr"
        self.addWidget(self.curves)
        self.addWidget(self.landscape)
        self.setSizes([1000, 1000])
        self.setContentsMargins(0, 4, 0, 0)
        self.curves.point_chosen.connect(self.parameters_chosen)
        self.landscape.point_chosen.connect(self.parameters_chosen)
        self.landscape.planes_wanted.connect(lambda: self.plots_wanted.emit(PnpParameters.method))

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
