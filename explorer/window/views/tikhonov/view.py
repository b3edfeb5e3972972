"""The Tikhonov tab: a slider for each lambda, which redraws the image at once, over the plots that explain it."""

from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QHBoxLayout, QStackedWidget, QVBoxLayout, QWidget

from engine.methods.tikhonov.parameters import TikhonovParameters
from engine.operators.regularisers import norm
from engine.problem import Problem
from engine.records import Results
from engine.settings import Metric
from explorer.window.views.tikhonov.criteria import CriteriaPlots, TwoLambdaContours
from explorer.window.views.tikhonov.regularisers import caption
from explorer.window.views.tikhonov.spectrum import Filters, Signals
from explorer.window.widgets.fields import Dial, Number, Switch, button, label, row
from explorer.window.workers.jobs import PlotRequest
from explorer.window.workers.worker import Worker

if TYPE_CHECKING:
    from engine.methods.tikhonov.preview import Preview

SLIDER_SPAN = (1e-4, 1e2)  # of lambda |L|
SETTLE_MS = 500  # after the last key press, before the exact solution is asked for
PAGES = {
    "choice": ("Choosing λ", "The L-curve and the criteria against λ, with each one's pick"),
    "filters": ("Filters", "The filter factors and the Picard plot at the slider's λ"),
    "plane": ("Two λ", "Contours over the first two regularisers' λ"),
    "signals": ("1-D signal", "One row of the image, and the same row deconvolved by itself"),
}


class TikhonovView(QWidget):
    part_chosen = Signal(str)  # for maximising
    previewed = Signal(object, str, bool)  # an image, its label, and whether the user asked for it
    parameters_chosen = Signal(object)
    learn_requested = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.preview: Preview | None = None
        self.regularisers: tuple[str, ...] = ()
        self.dials: list[Dial] = []
        self._problem: Problem | None = None
        self._followed: dict[str, object] = {}  # the picks that the sliders last moved to
        self._results: Results | None = None
        self.worker = Worker(self)
        self._settling = QTimer(self, singleShot=True, interval=SETTLE_MS)

        self.choice, self.filters, self.plane, self.signals = CriteriaPlots(), Filters(), TwoLambdaContours(), Signals()
        self.pages, self.switch = QStackedWidget(), Switch(PAGES)
        for name in PAGES:
            self.pages.addWidget(figure := getattr(self, name))
            figure.part_chosen.connect(lambda part, name=name: self.part_chosen.emit(f"{name}/{part}"))
        self.setWindowTitle("Tikhonov")
        self.setAccessibleDescription("The λ slider, the L-curve and the filter")
        self.row = Number("The row of the image to show", 0, 0, integer=True)
        self.row.setAccessibleName("Row")
        self._row_field = row(label("Row", wrap=False), self.row)
        self.suggest = button("Suggested", "Move λ to a safe choice made from the data", self._suggest)
        self.naive = button("Naive inverse", "λ = 0: undo the operator with no regularisation", self._invert)
        self.learn = button("Learn…", "Learn λ from example images", self.learn_requested.emit)
        self._buttons = QWidget()
        top, self._sliders, column = QHBoxLayout(self._buttons), QHBoxLayout(), QVBoxLayout(self)
        top.setContentsMargins(0, 0, 0, 0)
        for widget in (self.switch, self._row_field, self.suggest, self.naive, self.learn):
            top.addWidget(widget)
        top.insertStretch(2, 1)
        column.setContentsMargins(4, 4, 4, 0)
        column.setSpacing(4)
        column.addWidget(self._buttons)
        column.addLayout(self._sliders)
        column.addWidget(self.pages, 1)

        self.switch.chosen.connect(self.show_page)
        self.row.valueChanged.connect(self._show_row)
        self.choice.chosen.connect(self._go_to)
        self.plane.chosen.connect(self._go_to)
        self.worker.delivered.connect(self._take_preview)
        self.worker.failed.connect(self._explain)
        self._settling.timeout.connect(self._commit)
        self.show_page("choice")
        self.set_problem(None, None, ("gradient",))

    @property
    def parameters(self) -> TikhonovParameters:
        return TikhonovParameters(tuple(dial.number.value() for dial in self.dials), self.regularisers)

    def set_problem(self, problem: Problem | None, truth: np.ndarray | None, regularisers: tuple[str, ...]) -> None:
        self.signals.truth = truth
        self.signals.request_redraw()
        if problem is self._problem and regularisers == self.regularisers:
            return
        if regularisers != self.regularisers:
            self._build_dials(regularisers)
        self._problem, self.preview, self._followed = problem, None, {}
        self.choice.noisy_parts = problem.noisy_parts if problem else 1
        self._settling.stop()
        self._follow_sliders()
        self.learn.setEnabled(problem is not None)
        if problem is None:
            self.worker.discard()
            return
        if self.row.maximum() != problem.shape[0] - 1:
            self.row.setMaximum(problem.shape[0] - 1)
            self.row.setValue(problem.shape[0] // 2)

        def prepare() -> list["Preview"]:
            from engine.methods.tikhonov.preview import Preview

            return [Preview(problem, regularisers)]

        self.worker.start(prepare)

    def set_results(self, results: Results | None, metric: Metric = "psnr") -> None:
        """The sliders follow a new result or manual pick, unless the user is moving them."""
        self._results = results
        self.choice.set_results(results, metric)
        self.plane.set_results(results, metric)
        picks = results.picks if results and self.preview else {}
        latest: dict[str, object] = {
            name: picks[name].evaluation.parameters for name in ("result", "manual", "learned") if name in picks
        }
        news = [parameters for name, parameters in latest.items() if parameters != self._followed.get(name)]
        if self._followed.keys() - latest.keys():  # the pick that the sliders stood at may be gone
            news = list(latest.values())
        self._followed = latest
        is_moving = self._settling.isActive() or any(dial.slider.isSliderDown() for dial in self.dials)
        newest = news[-1] if news and not is_moving else None
        if isinstance(newest, TikhonovParameters) and newest.regularisers == self.regularisers:
            self._display(newest.lambdas)

    def plot_requests(self) -> list[PlotRequest]:
        result = self._results.picks.get("result") if self._results else None
        return [PlotRequest(result.evaluation.parameters)] if result else []

    def show_page(self, name: str) -> None:
        self.switch.display(name)
        self.pages.setCurrentWidget(getattr(self, name))
        self._row_field.setVisible(name == "signals")
        self._follow_sliders()

    def narrow(self, path: list[str]) -> None:
        self._buttons.setVisible(not path)
        for name in PAGES:
            getattr(self, name).narrow(path[1:] if name in path[:1] else [])
        if path:
            self.show_page(path[0])

    def set_awaited(self, is_awaited: bool) -> None:
        if is_awaited != self.choice.is_awaited:
            self.choice.is_awaited = is_awaited
            self.choice.request_redraw()

    def shutdown(self) -> None:
        self._settling.stop()
        self.worker.close()

    def _build_dials(self, regularisers: tuple[str, ...]) -> None:
        while (item := self._sliders.takeAt(0)) and (widget := item.widget()):
            widget.hide()
            widget.deleteLater()
        self.regularisers, self.dials = regularisers, []
        for name in regularisers:
            number = Number(f"λ for {caption(name)}: larger is smoother, smaller is noisier", 0, 1e9, 1e-4, factor=1.25)
            dial = Dial(number, (SLIDER_SPAN[0] / norm(name), SLIDER_SPAN[1] / norm(name)))
            dial.setAccessibleName(f"λ for {caption(name)}")
            dial.chosen.connect(self._slide)
            dial.slider.sliderReleased.connect(self._commit)
            self.dials.append(dial)
            field = row(label(f"λ {caption(name)}" if len(regularisers) < 4 else caption(name), wrap=False), dial)
            self._sliders.addWidget(field, 1)

    def _take_preview(self, previews: list["Preview"]) -> None:
        self.preview = previews[-1]
        self._display(self.preview.suggested)
        self._show_image(by_user=False)
        self.set_results(self._results, self.choice.scored_by)

    def _explain(self, message: str) -> None:
        for figure in (self.filters, self.signals):
            figure.refresh()
            figure.set_message(message)

    def _display(self, lambdas: tuple[float, ...]) -> None:
        for dial, lam in zip(self.dials, lambdas, strict=True):
            dial.display(max(lam, dial.span[0]))  # zero has no place on a logarithmic slider
            dial.number.display(lam)
        self._follow_sliders()

    def _follow_sliders(self) -> None:
        for widget in (*self.dials, self.suggest, self.naive):
            widget.setEnabled(self.preview is not None)
        if self.dials:
            lambdas = self.parameters.lambdas
            self.choice.follow(self.parameters)
            self.filters.follow(self.preview, lambdas)
            self.signals.follow(self.preview, lambdas)

    def _show_image(self, by_user: bool) -> None:
        if self.preview is not None:
            lambdas = self.parameters.lambdas
            name = "Tikhonov preview" if any(lambdas) else "Naive inverse"
            self.previewed.emit(self.preview.image(lambdas), name + " (centre)" * bool(self.preview.region), by_user)

    def _slide(self) -> None:
        self._display(self.parameters.lambdas)
        self._show_image(by_user=True)
        self._settling.start()

    def _commit(self) -> None:
        self._settling.stop()
        if not any(dial.slider.isSliderDown() for dial in self.dials):
            self.parameters_chosen.emit(self.parameters)

    def _go_to(self, parameters: TikhonovParameters) -> None:
        self._settling.stop()
        if parameters.regularisers == self.regularisers:
            self._display(parameters.lambdas)
            self._show_image(by_user=True)
        self.parameters_chosen.emit(parameters)

    def _suggest(self) -> None:
        if self.preview is not None:
            self._go_to(TikhonovParameters(self.preview.suggested, self.regularisers))

    def _invert(self) -> None:
        self._go_to(TikhonovParameters((0.0,) * len(self.dials), self.regularisers))

    def _show_row(self, number: float) -> None:
        self.signals.row = int(number)
        self.signals.request_redraw()
