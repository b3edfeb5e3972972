"""Decides which engine job runs when.

There are three lanes. The *main* one searches. The *asked* one computes what the user points at, also during a search.
The *spare* one fills in the landscape, and gives way whenever either of the others has work.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import cast

from PySide6.QtCore import QObject, QTimer, Signal

from engine.parameters import Parameters, PnpParameters, TikhonovParameters
from engine.pnp.planes import Pair
from engine.records import Frame, Pick, Results, Summary, Update
from engine.scene import Scene
from engine.settings import Method, Settings
from explorer import jobs
from explorer.state import State
from explorer.views.entries import Key
from explorer.worker import Errand

CALM_MS = 700  # between redraws during a search: each takes a core from it for some 30 ms
SPARE_DELAY_MS = 300  # so that the spare lane does not start up between two moves of a slider


class Runner(QObject):
    changed = Signal()  # what is running
    progressed = Signal(Update)
    show = Signal(object)  # the key of the entry that the user is now waiting for
    frames_changed = Signal(object)

    def __init__(self, state: State, planes: Callable[[], tuple[PnpParameters | None, tuple[Pair, ...]]]) -> None:
        """`planes` tells the centre and the pairs that are on show."""
        super().__init__(state)
        self.state, self._planes = state, planes
        self.main, self.asked, self.spare, self._scoring = (Errand(self, state.complain) for _ in range(4))
        self.searching: Method | None = None
        self._was_searching: Method | None = None
        self._unfilled: list[Method] = []
        self._wanted: list[Key] = []
        self._idle = QTimer(self, singleShot=True, interval=SPARE_DELAY_MS)
        self._idle.timeout.connect(self._use_spare_time)
        for lane in (self.main, self.asked, self.spare):
            lane.changed.connect(self._follow_lanes)
        self.spare.failed.connect(self._unfilled.clear)
        state.interrupting.connect(self._drop_everything)
        state.scoring_changed.connect(self._rescore)

    @property
    def active(self) -> Errand | None:
        """The lane whose progress is shown."""
        return next((lane for lane in (self.main, self.asked, self.spare) if lane.busy), None)

    @property
    def idle(self) -> bool:
        return not (self.active or self._unfilled or self._wanted or self._scoring.busy)

    @property
    def interrupted(self) -> bool:
        """Whether the chosen method has a search that was cut short."""
        method = self.state.settings.method
        results = self.state.results.get(method, Results())
        unfinished = method in self.state.tuned_with and not results.finished and not self.main.busy
        return unfinished and any(each.stage == "search" for each in results.evaluations)

    def tune(self, then: Callable[[], object] | None = None) -> None:
        settings = self.state.settings
        self._drop_everything()
        self.state.begin(settings)
        self._search(settings.method, None, then)

    def resume(self) -> None:
        if self.main.paused:
            self.main.resume()
        elif self.interrupted:
            self._continue(self.state.settings.method)

    def stop(self) -> None:
        """End all work, keeping what it found."""
        self.main.stop()
        self.asked.stop()
        self.rest()

    def rest(self) -> None:
        """Give up filling in, until the user looks at another plane."""
        self.spare.stop()
        self._unfilled.clear()
        self._wanted.clear()

    def try_manual(self) -> None:
        """Show the parameters in the settings: beside the picks, if those are comparable."""
        settings, tuned = self.state.settings, self.state.tuned_with.get(self.state.settings.method)
        shared = ("criterion", "sigma", "denoiser", "seed", "region", "hold_lines")
        comparable = tuned is not None and all(getattr(settings, name) == getattr(tuned, name) for name in shared)
        if settings.parameters and comparable and self.state.pick((settings.method, "result")):
            self.try_parameters(settings.parameters)
        else:
            self.tune()

    def try_parameters(self, parameters: Parameters) -> None:
        method = _method_of(parameters)
        work = partial(jobs.reconstruct, *self._context(parameters), parameters)
        self.state.dismiss_error()
        self.show.emit((method, "manual"))
        self.asked.run(work, partial(self._absorb, self.asked, method))

    def want_image(self, key: Key) -> None:
        """Compute a pick's missing image, once whatever the user asked for earlier is done."""
        self._wanted.append(key)
        self._idle.start(0)

    def complete(self, key: Key, then: Callable[[Pick], object], whole: bool = False) -> None:
        """Call `then` with the pick once it has an image from all the data; if `whole`, one of all the pixels."""
        pick = self.state.pick(key)
        if pick is None:
            return
        if key[0] == "pin" or (pick.image is not None and pick.final and not (whole and pick.region)):
            then(pick)
            return
        lane, method, made = self.main if whole else self.asked, cast(Method, key[0]), list[Pick]()

        def receive(updates: list[Update]) -> None:
            made.extend(update.picks[key[1]] for update in updates if update.picks)
            self._report(lane, updates)

        def conclude() -> None:
            # A running search may have moved the pick meanwhile.
            if (now := self.state.pick(key)) and now.evaluation.parameters == pick.evaluation.parameters:
                self.state.absorb(method, [Update("", 1, picks={key[1]: made[-1]})], new_work=False)
            then(made[-1])

        context = self._context(pick.evaluation.parameters)
        lane.run(partial(jobs.image_of, *context, key[1], pick, whole), receive, conclude)

    def scrub(self, key: Key | None) -> None:
        """Rerun a pick, keeping the image of every iteration."""
        if (pick := self.state.pick(key)) is None:
            return
        parameters, frames = pick.evaluation.parameters, list[Frame]()

        def receive(updates: list[Update]) -> None:
            frames.extend(update.frame for update in updates if update.frame)
            self._report(self.asked, updates)
            if frames:
                self.frames_changed.emit(list(frames))

        self.asked.run(partial(jobs.reconstruct, *self._context(parameters), parameters, frames=True), receive)

    def fill_in(self, method: Method = "pnp") -> None:
        """Have the landscape and the other picks filled in when there is time."""
        self.spare.stop()
        if method not in self._unfilled:
            self._unfilled.append(method)
        self._follow_lanes()

    def close(self) -> None:
        self._drop_everything()
        for lane in (self.main, self.asked, self.spare, self._scoring):
            lane.close()
        self._idle.stop()

    def _continue(self, method: Method) -> None:
        self._search(method, self.state.results[method].copy(), None)

    def _search(self, method: Method, resume: Results | None, then: Callable[[], object] | None) -> None:
        assert self.state.scene is not None
        settings = self.state.tuned_with[method]

        def conclude() -> None:
            if settings.search != "manual" or self.state.results[method].region:
                self.fill_in(method)
            if then is not None:
                then()

        self.state.dismiss_error()
        self.show.emit((method, "result"))
        self.searching = method
        work = partial(jobs.tune, self.state.scene, settings, resume)
        self.main.run(work, partial(self._absorb, self.main, method), conclude)

    def _context(self, parameters: Parameters) -> tuple[Scene, Settings, Summary | None]:
        """What makes one more candidate comparable with those of the search."""
        state, method = self.state, _method_of(parameters)
        assert state.scene is not None
        settings = state.tuned_with.get(method) or replace(state.settings, method=method, criterion="auto")
        summary = state.results.get(method, Results()).summary if method in state.tuned_with else None
        return state.scene, replace(settings, device=state.settings.device), summary

    def _absorb(self, lane: Errand, method: Method, updates: list[Update]) -> None:
        self.state.absorb(method, updates, new_work=lane is self.main)
        if lane is not self.asked and self.state.pick((method, "result")):
            lane.deliver_every(CALM_MS)
        self._report(lane, updates)

    def _report(self, lane: Errand, updates: list[Update]) -> None:
        if lane is self.active:
            self.progressed.emit(updates[-1])

    def _follow_lanes(self) -> None:
        if not self.main.busy:
            self.searching = None
        if self.main.busy or self.asked.busy:
            self.spare.stop()
        self._idle.start(0 if self._wanted else SPARE_DELAY_MS)
        self.changed.emit()

    def _use_spare_time(self) -> None:
        while self._wanted and not self.asked.busy:
            self.complete(self._wanted.pop(), lambda _: None)
        while self._unfilled and not self.active:
            method = self._unfilled[-1]
            if (pick := self.state.pick((method, "result"))) is None:
                self._unfilled.pop()
                continue
            scene, settings, _ = self._context(pick.evaluation.parameters)
            centre, pairs = self._planes() if method == "pnp" and settings.search != "manual" else (None, ())
            work = partial(jobs.fill_in, scene, settings, self.state.results[method].copy(), centre, pairs)
            self.spare.run(work, partial(self._absorb, self.spare, method), self._unfilled.pop)

    def _drop_everything(self) -> None:
        self._was_searching = self.searching
        for lane in (self.main, self.asked, self.spare, self._scoring):
            lane.discard()
        self._unfilled.clear()
        self._wanted.clear()
        self.frames_changed.emit([])

    def _rescore(self) -> None:
        state = self.state
        assert state.scene is not None
        if self._was_searching:
            self._continue(self._was_searching)
        if state.scene.truth is not None:
            for method in state.results:
                self.fill_in(method)
            self._scoring.run(partial(jobs.scored_pins, state.scene, dict(state.pins)), self._rescore_pins)

    def _rescore_pins(self, scored: list[tuple[str, Pick]]) -> None:
        pins = self.state.pins
        self.state.set_pins(pins | {name: pick for name, pick in scored if name in pins})


def _method_of(parameters: Parameters) -> Method:
    return "tikhonov" if isinstance(parameters, TikhonovParameters) else "pnp"
