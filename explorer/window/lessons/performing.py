"""Carries out a step, and carries it out again whenever the user changes its problem or its settings."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from engine.files.workspace import Workspace
from engine.records import Results
from engine.settings import Method, Settings
from explorer.window.lessons.cases import CaseRow, Posed
from explorer.window.lessons.findings import PICKS
from explorer.window.lessons.learning import Learning
from explorer.window.lessons.lesson import LessonStep
from explorer.window.state import PickKey
from explorer.window.views.results import ResultViews
from explorer.window.workers.loader import SceneLoader


class Performer(QObject):
    changed = Signal()  # at most once for each turn of the event loop
    replaced = Signal()  # the user has opened other work

    def __init__(self, loader: SceneLoader, views: ResultViews) -> None:
        super().__init__(views)
        self.loader, self.views, self.state, self.runner = loader, views, views.state, views.runner
        self.cases, self.learning = CaseRow(self.state), Learning(self.state)
        for worker in (self.cases.worker, self.learning.worker):
            self.runner.enlist(worker)
        self.step: LessonStep | None = None
        self._opening = 0  # of the work that the step set up or, until it has, that it is to replace
        self._has_opened = False
        self._finished: list[Workspace] = []  # of earlier steps, so that going back takes no time
        self._tuning_with: Settings | None = None
        self._followed_up: Results | None = None
        self._scrubbed: np.ndarray | None = None  # the image whose iterations were last asked for
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._go_on)
        self.state.settings_changed.connect(self._rerun)
        sources = loader, self.runner, self.cases, self.learning, views.tikhonov.worker
        others = self.state.results_changed, views.preview_changed, views.images.slow.ready, views.images.scrubber.moved
        for changed in (*(each.changed for each in sources), *others, views.images.entry_chosen):
            changed.connect(lambda *_: self._soon.start())

    @property
    def is_set_up(self) -> bool:
        return self._has_opened and self.state.openings == self._opening

    @property
    def is_on_topic(self) -> bool:
        return self.step is not None and self.step.is_about(self.state.recipe, self.state.settings)

    @property
    def has_own_method(self) -> bool:
        return self.step is not None and self.step.settings.method == self.state.settings.method

    @property
    def shows_cases(self) -> bool:
        return self.step is not None and bool(self.step.cases) and self.is_on_topic

    @property
    def is_computing(self) -> bool:
        """Whether the step's results have been wiped, and the new ones are still to come."""
        return any(worker.busy for worker in (self.runner.main, self.learning.worker, self.cases.worker))

    @property
    def busy(self) -> bool:
        """Whether what is on show is about to change."""
        return self.is_computing or self.loader.busy or self.runner.requests.busy or self._soon.isActive()

    @property
    def is_cut_short(self) -> bool:
        """Whether its loading or its computing has failed, or was stopped."""
        if self.step is None or self.busy:
            return False
        results = self.state.results.get(self.state.settings.method)
        if self.is_set_up and self.shows_cases:
            return self.cases.is_cut_short
        if self.step.run == "learn" and self.has_own_method and self.learning.report is None:
            return True
        needs_results = self.step.run != "nothing"
        return not self.is_set_up or (needs_results and not (results and results.finished))

    @property
    def shown(self) -> PickKey:
        """The pick that the step shows, when it is left as it was written."""
        assert self.step is not None
        name = "manual" if self.step.manual else self.step.show
        return self.state.settings.method, name if name in PICKS and self.has_own_method else "result"

    @property
    def is_as_written(self) -> bool:
        step, state, scrubber = self.step, self.state, self.views.images.scrubber
        if step is None or not self.is_set_up:
            return True
        if not self._poses(step):
            return False
        if self.shows_cases or not self._has_followed_up:
            return True
        pick = state.pick(self.shown)
        is_tried = not step.manual or pick is None or pick.evaluation.parameters == step.manual
        looks_elsewhere = self.views.sketch is not None or (pick is not None and self.views.shown != self.shown)
        return is_tried and not looks_elsewhere and not (scrubber.frames and scrubber.slider.value())

    def begin(self, step: LessonStep) -> None:
        self._keep_finished()
        is_under_way = self.is_set_up and self.runner.main.busy and self._poses(step)
        self.step, self._has_opened, self._opening = step, False, self.state.openings
        self._followed_up = self._scrubbed = None
        if is_under_way:
            self._set_up()
            return
        self.runner.stop_own()
        self.loader.cancel()
        if (known := self._finished_like(step)) is None:
            self.loader.open_recipe(step.recipe, step.settings, self._set_up)
        else:
            self.state.say("")
            self.state.open(replace(known, results=_copied(known), pins={}, tuned_with=dict(known.tuned_with)))
            self._set_up()

    def end(self) -> None:
        self.step, self._has_opened, self._finished = None, False, []
        self.cases.display(())
        self.learning.forget()

    def shutdown(self) -> None:
        self.end()
        self.cases.shutdown()
        self.learning.worker.close()

    @property
    def _has_followed_up(self) -> bool:
        return self._followed_up is not None and self._followed_up is self.state.results.get(self.state.settings.method)

    def _poses(self, step: LessonStep) -> bool:
        """Whether the window has just this step's problem and settings."""
        state = self.state
        finding = state.scene.finding if state.scene else None
        is_overruled = finding is not None and finding.tried is not None
        return (state.recipe, state.settings) == (step.recipe, step.settings) and not is_overruled

    def _finished_like(self, step: LessonStep) -> Workspace | None:
        wanted = step.recipe, step.settings
        return next((each for each in self._finished if (each.scene.recipe, each.settings) == wanted), None)

    def _keep_finished(self) -> None:
        if self.step is not None and self._has_followed_up and self._poses(self.step) and not self.loader.busy:
            older = self._finished_like(self.step)
            self._finished = [each for each in self._finished if each is not older] + [self.state.snapshot()]

    def _set_up(self) -> None:
        if (step := self.step) is None:  # the lesson was closed meanwhile
            return
        self._has_opened = self.state.disposable = True
        self._opening = self.state.openings
        self.cases.set_component(step.component)
        self.views.images.set_component(step.component)
        self._rerun()
        if (
            not self.runner.main.busy
            and step.settings.method in self.state.results
            and step.settings.search != "manual"
        ):
            self.runner.fill_in(step.settings.method)
        self._look()

    def _rerun(self) -> None:
        """At once, or Tikhonov's preview would stand in for the step's own image."""
        step, state = self.step, self.state
        if step is None or not self.is_set_up or state.scene is None:
            return
        if state.message.offer:  # to bring back results that are about to be replaced
            state.say("")
        cases = step.cases if self.shows_cases else ()
        pose = partial(step.pose, recipe=state.scene.recipe, settings=state.settings)
        self.cases.display([Posed(case.label, case.show, *pose(case)) for case in cases])
        if step.run == "learn" and self.has_own_method:
            self.learning.learn()
        method = state.settings.method
        is_current = method in state.results and _searches_alike(state.tuned_with.get(method), state.settings)
        is_finding = self.runner.is_finding and state.settings == self._tuning_with
        if step.run != "nothing" and not (cases or is_current or is_finding):
            self._tuning_with = state.settings
            self.runner.tune()
            self._look()
        self._soon.start()

    def _look(self) -> None:
        assert self.step is not None
        compare, method = self.step.compare, self.state.settings.method
        self.views.look_at(self.shown)
        self.views.images.compare_with((method, compare) if compare in PICKS else compare)

    def _go_on(self) -> None:
        if self.step is None:
            return
        if self.state.openings != self._opening:  # the next step would replace the user's file without a question
            self.replaced.emit()
            return
        results = self.state.results.get(self.state.settings.method)
        if self.is_set_up and results and results.finished and not self.busy:
            if results is not self._followed_up:
                self._followed_up = results
                self._follow_up(self.step)
            if self.step.run == "frames" and not self.busy:
                self._scrub()
        self.changed.emit()

    def _follow_up(self, step: LessonStep) -> None:
        learned = self.learning.parameters if step.run == "learn" else None
        if self.has_own_method and step.manual:
            self.runner.try_parameters(step.manual)
        elif self.has_own_method and learned:
            self.runner.try_parameters(learned, "learned")
            self._look()

    def _scrub(self) -> None:
        """Once for each image that comes on show."""
        pick = self.state.pick(self.views.shown)
        if pick and pick.image is not self._scrubbed and "iterations" in pick.evaluation.parameters.columns():
            self._scrubbed = pick.image
            self.runner.scrub(self.views.shown)


def _copied(workspace: Workspace) -> dict[Method, Results]:
    """Without what was tried by hand, or the sliders would stand at that and not at the image on show."""
    copies = {method: results.copy() for method, results in workspace.results.items()}
    for results in copies.values():
        results.picks.pop("manual", None)
    return copies


def _searches_alike(earlier: Settings | None, now: Settings) -> bool:
    """Whatever sets parameters by hand also has them tried."""
    return earlier is not None and replace(earlier, parameters=now.parameters) == now
