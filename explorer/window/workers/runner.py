"""Decides which engine job runs when.

There are four workers. `main` searches. `requests` computes what the user points at, also during a search.
`background` computes missing criteria and fills in the plots, and gives way whenever either of the others has work.
`stacking` restores all the slices of a file, and goes on while the user moves between them.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

from engine.files.workspace import Pin, Run
from engine.finding.job import needs_finding
from engine.problem import Region
from engine.records import Frame, Pick, Results, Update
from engine.scene import Scene
from engine.settings import Method, Parameters, Settings
from engine.stacks.slices import Stack
from explorer.window.state import PIN, PickKey, State
from explorer.window.workers import jobs
from explorer.window.workers.mosaics import Mosaics
from explorer.window.workers.worker import CallbackWorker, Then

if TYPE_CHECKING:
    from engine.stacks.restoring import StackUpdate

CALM_MS = 700  # between redraws during a search: each takes a core from it for some 30 ms
FORMING_MS = 120  # likewise while a kernel forms, which is worth watching
WAITING_MS = 150  # until it has something to show
# Before a search is first drawn. Tikhonov's is over in a second, in many small steps that each wait while we draw.
UNSEEN_MS: dict[Method, int] = {"pnp": WAITING_MS, "tikhonov": 1200}
BACKGROUND_DELAY_MS = 300  # so that the background does not start up between two moves of a slider


class Runner(QObject):
    changed = Signal()  # what is running
    progressed = Signal(Update)
    show = Signal(object)  # the key of the entry that the user is now waiting for
    frames_changed = Signal(object)

    def __init__(self, state: State, plots: Callable[[Method], Sequence[jobs.PlotRequest]]) -> None:
        """`plots` tells what a method's plots need, the most visible first."""
        super().__init__(state)
        self.state, self._plots = state, plots
        self.main, self.requests, self.background, self._scoring = (
            CallbackWorker(self, state.complain) for _ in range(4)
        )
        self.stacking = CallbackWorker(self, state.complain)
        self.mosaics = Mosaics(self, (self.main, self.requests))
        self._enlisted: list[CallbackWorker] = []
        self._stack: Stack | None = None  # that it works on
        self.searching: Method | None = None
        self.is_finding = False  # whether `main` is on what the recipe leaves open, which comes before a search
        self._was_searching: Method | None = None
        self._was_finding = False
        self._unfilled: list[Method] = []
        self._unjudged: list[PickKey] = []  # picks whose criteria are still to come
        self._wanted: list[PickKey] = []  # picks whose images are
        self._idle = QTimer(self, singleShot=True, interval=BACKGROUND_DELAY_MS)
        self._idle.timeout.connect(self._use_idle_time)
        for worker in (self.main, self.requests, self.stacking, self.background):
            worker.changed.connect(self._follow_workers)
        self.background.failed.connect(self._unfilled.clear)
        self.background.failed.connect(self._unjudged.clear)
        self.main.dropped.connect(state.end_search)
        self.main.failed.connect(state.end_search)
        state.interrupting.connect(self._drop_everything)
        state.scene_changed.connect(self._follow_stack)
        state.scoring_changed.connect(self._rescore)

    @property
    def active(self) -> CallbackWorker | None:
        """The worker whose progress is shown."""
        workers = self.main, self.requests, self.stacking, *self._enlisted, self.background
        return next((worker for worker in workers if worker.busy), None)

    @property
    def idle(self) -> bool:
        return not (self.active or self._unfilled or self._unjudged or self._wanted or self._scoring.busy)

    @property
    def interrupted(self) -> bool:
        """Whether the chosen method has a search that was cut short."""
        method = self.state.settings.method
        results = self.state.results.get(method, Results())
        unfinished = method in self.state.tuned_with and not results.finished and not self.main.busy
        return unfinished and any(each.stage == "search" for each in results.evaluations)

    def enlist(self, worker: CallbackWorker) -> None:
        """Have another's work show in the status bar, and end with Stop."""
        self._enlisted.append(worker)
        worker.changed.connect(self._follow_workers)

    def tune(self, then: Callable[[], object] | None = None) -> None:
        """First find whatever the recipe leaves to the data."""
        scene, settings = self.state.scene, self.state.settings
        assert scene is not None
        if needs_finding(scene, settings):
            self.change_model(partial(jobs.find, scene, settings), partial(self._go_on_from_finding, then))
        else:
            self.search(settings, then)

    def search(self, settings: Settings, then: Callable[[], object] | None = None) -> None:
        self._drop_everything()
        self.state.begin(settings)
        self._search(settings.method, None, then)

    def change_model(self, work: Callable[[], Iterable[Update | Scene]], then: Then) -> None:
        """Go to the scene that `work` ends with: the same data under another model."""
        old, built = self.state.scene, list[Scene]()

        def receive(items: list[Update | Scene]) -> None:
            built.extend(item for item in items if isinstance(item, Scene))
            if updates := [item for item in items if isinstance(item, Update)]:
                self.state.absorb_search(updates)
                self.main.deliver_every(FORMING_MS)
                self._report(self.main, updates)

        def conclude() -> None:
            if self.state.scene is old:  # or the recipe has been edited meanwhile, and may ask something else
                self.state.change_model(built[0])
            then()

        self._drop_everything()
        self.state.dismiss_error()
        self.is_finding = True
        self.main.run(work, receive, conclude)

    def restore_all(self, tunes_each: bool = False) -> None:
        """Tune this slice, unless it has been with these settings, and then restore the others that are not yet."""
        state, settings = self.state, self.state.settings
        assert state.scene is not None
        results = state.results.get(settings.method, Results())
        is_own = results.finished and state.tuned_with.get(settings.method) == settings
        if not is_own and not (state.stack and state.stack.is_wanted_whole and state.stack.settings == settings):
            self.tune(partial(self.restore_all, tunes_each))
            return
        self._stack = stack = state.begin_stack(settings, tunes_each)
        own = results.copy() if is_own else None
        work = partial(jobs.restore_slices, state.scene, replace(stack, slices=dict(stack.slices)), own)
        state.dismiss_error()
        self.stacking.run(work, self._absorb_slices)

    def resume(self) -> None:
        if self.main.paused:
            self.main.resume()
        elif self.interrupted:
            self._continue(self.state.settings.method)

    def stop(self) -> None:
        """End all work, keeping what it found."""
        for worker in self._enlisted:
            worker.stop()
        self.stop_own()

    def stop_own(self) -> None:
        """Leave the enlisted workers to their owners."""
        self.main.stop()
        self.requests.stop()
        self.stacking.stop()
        self.rest()

    def rest(self) -> None:
        """Give up filling in, until the user looks at another plane."""
        self.background.stop()
        self._unfilled.clear()
        self._unjudged.clear()
        self._wanted.clear()

    def try_manual(self) -> None:
        """Show the parameters in the settings: beside the picks, if those are comparable."""
        settings, tuned = self.state.settings, self.state.tuned_with.get(self.state.settings.method)
        shared = ("criterion", "sigma", "denoiser", "seed", "region", "hold_lines")
        comparable = tuned is not None and all(getattr(settings, name) == getattr(tuned, name) for name in shared)
        if (parameters := settings.manual_parameters) and comparable and self.state.pick((settings.method, "result")):
            self.try_parameters(parameters)
        else:
            self.tune()

    def try_parameters(
        self, parameters: Parameters, name: str = "manual", whole: bool = False, first: Region | None = None
    ) -> None:
        """The image comes first. Its criteria follow in the background, unless a search or a plot has them.

        Of a large image only `first` is restored, or else the tuning region; and with `whole` then all of it.
        """
        self.background.stop()  # what it has found must arrive before the pick is replaced
        method, key = parameters.method, (parameters.method, name)
        run = self._run_for(key)
        known = next((each for each in reversed(run.results.evaluations) if each.parameters == parameters), None)
        self.state.dismiss_error()
        self.show.emit(key)
        work = partial(jobs.try_parameters, run, parameters, known, name, self.mosaics.focus if whole else None, first)
        self.requests.run(
            work, partial(self._absorb_making, self.requests, method, name), partial(self._judge_later, key)
        )

    def want_image(self, key: PickKey) -> None:
        """Compute a pick's missing image, once whatever the user asked for earlier is done."""
        self._wanted.append(key)
        self._idle.start(0)

    def complete(
        self, key: PickKey, then: Callable[[Pick], object], whole: bool = False, otherwise: Then | None = None
    ) -> None:
        """Call `then` with the pick once it has an image from all the data; if `whole`, one of all the pixels."""
        pick = self.state.pick(key)
        if pick is None:
            return
        if pick.image is not None and pick.final and not (whole and pick.region):
            then(pick)
            return
        worker, made = self.main if whole else self.requests, list[Pick]()

        def receive(updates: list[Update]) -> None:
            made.extend(update.picks[key[1]] for update in updates if update.picks)
            self.mosaics.lay(worker, key, updates)
            self._report(worker, updates)

        def conclude() -> None:
            now = self.state.pick(key)  # a running search may have moved it meanwhile
            if key[0] != PIN and now and now.evaluation.parameters == pick.evaluation.parameters:
                update = Update("", 1, picks={key[1]: made[-1]})
                self.state.absorb(pick.evaluation.parameters.method, [update], new_work=False)
            then(made[-1])

        work = partial(jobs.image_of, self._run_for(key), key[1], pick, self.mosaics.focus if whole else None)
        worker.run(work, receive, conclude, otherwise)

    def scrub(self, key: PickKey | None) -> None:
        """Rerun a pick, keeping the image of every iteration."""
        if key is None or (pick := self.state.pick(key)) is None:
            return
        parameters, frames = pick.evaluation.parameters, list[Frame]()

        def receive(updates: list[Update]) -> None:
            frames.extend(update.frame for update in updates if update.frame)
            self._report(self.requests, updates)
            if frames:
                self.frames_changed.emit(list(frames))

        self.requests.run(partial(jobs.restore, self._run_for(key), parameters, frames=True), receive)

    def fill_in(self, method: Method) -> None:
        """Have the landscape and the other picks filled in when there is time."""
        self.background.stop()
        if method not in self._unfilled:
            self._unfilled.append(method)
        self._follow_workers()

    def close(self) -> None:
        self._drop_everything()
        for worker in (self.main, self.requests, self.stacking, self.background, self._scoring):
            worker.close()
        self._idle.stop()

    def _go_on_from_finding(self, then: Then | None) -> None:
        if self.state.scene is not None and self.state.scene.finding is None:  # the recipe now asks something else
            self.tune(then)
        else:
            self.search(self.state.settings, then)

    def _continue(self, method: Method) -> None:
        self._search(method, self.state.results[method].copy(), None)

    def _search(self, method: Method, resume: Results | None, then: Callable[[], object] | None) -> None:
        assert self.state.scene is not None
        settings = self.state.tuned_with[method]

        def conclude() -> None:
            self.state.keep_slice(method)
            self._judge_later((method, "result"))
            if settings.search != "manual" or self.state.results[method].region:
                self.fill_in(method)
            if then is not None:
                then()

        self.state.dismiss_error()
        self.show.emit((method, "result"))
        self.searching = method
        work = partial(jobs.tune, self.state.scene, settings, resume, self.mosaics.focus)
        self.main.run(work, partial(self._absorb_making, self.main, method, "result"), conclude)
        self.main.deliver_every(UNSEEN_MS[method])  # a quick search is then drawn once

    def _run_for(self, key: PickKey) -> Run:
        """A copy, for another thread, of what makes one more candidate comparable with the pick `key`."""
        scene, settings, results = self.state.run_of(key)
        was_tuned = key[0] == PIN or key[0] in self.state.tuned_with
        # Without a tuning, each candidate was judged by the settings of its moment.
        results = results.copy() if was_tuned else Results(picks=dict(results.picks))
        return Run(scene, replace(settings, device=self.state.settings.device), results)

    def _judge_later(self, key: PickKey) -> None:
        if key not in self._unjudged:
            self._unjudged.append(key)

    def _absorb(self, worker: CallbackWorker, method: Method, updates: list[Update]) -> None:
        self.state.absorb(method, updates, new_work=worker is self.main)
        if worker is not self.requests:
            has_result = self.state.pick((method, "result")) is not None
            worker.deliver_every(CALM_MS if has_result or self.state.results[method].evaluations else WAITING_MS)
            if has_result:
                self.state.end_search()
        self._report(worker, updates)

    def _absorb_making(self, worker: CallbackWorker, method: Method, name: str, updates: list[Update]) -> None:
        """From a job that ends with the image of the pick `name`."""
        self._absorb(worker, method, updates)
        self.mosaics.lay(worker, (method, name), updates)

    def _absorb_slices(self, updates: list["StackUpdate"]) -> None:
        if finished := [update.done for update in updates if update.done]:
            self.state.absorb_slices(finished)
        self._report(self.stacking, [Update(updates[-1].activity, updates[-1].fraction)])

    def _follow_stack(self) -> None:
        if self.state.stack is not self._stack:  # the problem has changed, and not only the slice
            self._stack = None
            self.stacking.discard()

    def _report(self, worker: CallbackWorker, updates: list[Update]) -> None:
        if worker is self.active:
            self.progressed.emit(updates[-1])

    def _follow_workers(self) -> None:
        if not self.main.busy:
            self.searching, self.is_finding = None, False
        if self.main.busy or self.requests.busy or self.stacking.busy:
            self.background.stop()
        self._idle.start(0 if self._wanted else BACKGROUND_DELAY_MS)
        self.changed.emit()

    def _use_idle_time(self) -> None:
        while self._wanted and not self.requests.busy:
            self.complete(self._wanted.pop(), lambda _: None)
        while self._unjudged and not self.active:
            self._judge(self._unjudged[-1])
        while self._unfilled and not self.active:
            self._fill(self._unfilled[-1])

    def _judge(self, key: PickKey) -> None:
        pick = self.state.pick(key)
        if pick is None or pick.evaluation.values:
            self._unjudged.remove(key)
            return
        work = partial(jobs.evaluate, self._run_for(key), {key[1]: pick})
        absorb = partial(self._absorb, self.background, pick.evaluation.parameters.method)
        self.background.run(work, absorb, partial(self._unjudged.remove, key))

    def _fill(self, method: Method) -> None:
        if self.state.pick((method, "result")) is None:
            self._unfilled.remove(method)
            return
        run = self._run_for((method, "result"))
        work = partial(jobs.fill_in, run, () if run.settings.search == "manual" else self._plots(method))
        self.background.run(work, partial(self._absorb, self.background, method), self._unfilled.pop)

    def _drop_everything(self) -> None:
        self._was_searching, self._was_finding = self.searching, self.is_finding
        for worker in (self.main, self.requests, self.background, self._scoring):
            worker.discard()
        self._unfilled.clear()
        self._unjudged.clear()
        self._wanted.clear()
        self.frames_changed.emit([])

    def _rescore(self) -> None:
        state = self.state
        assert state.scene is not None
        self._unjudged += [(method, name) for method in state.results for name in ("result", "manual")]
        self._follow_workers()
        if self._was_searching:
            self._continue(self._was_searching)
        elif self._was_finding:
            self.tune()
        if state.scene.truth is not None:
            for method in state.results:
                self.fill_in(method)
            self._scoring.run(partial(jobs.scored_pins, dict(state.pins)), self._rescore_pins)

    def _rescore_pins(self, scored: list[tuple[str, Pin]]) -> None:
        pins = self.state.pins
        self.state.set_pins(pins | {name: pin for name, pin in scored if name in pins})
