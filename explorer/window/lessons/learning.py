"""Learning lambda within the window, under the problem on show, so that no dialog covers the lesson."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget

from engine.methods.tikhonov.parameters import TikhonovParameters
from engine.scene import Scene
from explorer.window.state import State
from explorer.window.views.tikhonov.learning import BEST, ROTATIONS, Excess, Growth, excess_over, other_photographs
from explorer.window.workers.worker import CallbackWorker

if TYPE_CHECKING:
    from collections.abc import Iterator

    from engine.tikhonov.learning import Report

WAITING, CUT_SHORT = "Learning…", "Nothing was learned"


class Learning(QStackedWidget):
    changed = Signal()

    def __init__(self, state: State) -> None:
        super().__init__()
        self.state = state
        self.plots = {"errors": Excess(), "examples": Growth()}
        self.worker = CallbackWorker(self, state.complain)
        self.report: Report | None = None
        self._learned_for: tuple[Scene, tuple[str, ...]] | None = None
        for plot in self.plots.values():
            self.addWidget(plot)
        self.worker.changed.connect(self._follow_worker)

    @property
    def parameters(self) -> TikhonovParameters | None:
        return self.report.learned.parameters if self.report and self.report.learned else None

    def learn(self) -> None:
        """Unless that has been done, or is under way, for this very problem."""
        scene, regularisers = self.state.scene, self.state.settings.regularisers
        is_known = (scene, regularisers) == self._learned_for and (self.report is not None or self.worker.busy)
        if scene is not None and not is_known:
            self._learned_for = scene, regularisers
            self._show(None)
            self.worker.run(partial(_learn, scene, regularisers), self._take)

    def forget(self) -> None:
        self.worker.discard()
        self._learned_for = None
        self._show(None)

    def facts(self) -> dict[str, float]:
        """By what fraction the error on unseen examples exceeds that under each one's own best lambda."""
        report, parameters = self.report, self.parameters
        if report is None or parameters is None or not report.curve:
            return {}
        best = float(report.outcomes[BEST].validation.mean())
        (from_one, filter_from_one), (from_all, _) = (report.curve[end(report.curve)].values() for end in (min, max))
        errors = {"excess": from_all, "excess_from_one": from_one, "filter_excess_from_one": filter_from_one}
        excesses = {name: round(max(excess_over(best, error), 0), 3) for name, error in errors.items()}
        return excesses | {"learned.lambda": parameters.lambdas[0]}

    def _follow_worker(self) -> None:
        for plot in self.plots.values():
            plot.waiting = WAITING if self.worker.busy else CUT_SHORT
        self._show(self.report)

    def _take(self, reports: list["Report | None"]) -> None:
        if reports[-1] is not None:
            self._show(reports[-1])

    def _show(self, report: "Report | None") -> None:
        self.report = report
        for plot in self.plots.values():
            plot.set_report(report)
        self.changed.emit()


def _learn(scene: Scene, regularisers: tuple[str, ...]) -> "Iterator[Report | None]":
    """The examples have the noise of a simulated problem. Each None is a chance to be cancelled."""
    from engine.tikhonov.examples import Plan
    from engine.tikhonov.learning import EXTRAS, Report, learn

    recipe, report = scene.recipe, Report()
    noise = (recipe.noise, recipe.noise) if recipe.mode == "simulate" else Plan.noise
    plan = Plan(other_photographs(recipe.source), regularisers=regularisers, noise=noise, rotations=ROTATIONS)
    for progress in learn(plan, scene.problem, EXTRAS):
        report.absorb(progress)
        yield None
    yield report
