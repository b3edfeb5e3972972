"""The one home of everything that the window shows. Panels and views follow its signals."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, cast

from PySide6.QtCore import QObject, Signal

from engine.errors import InputError
from engine.files.workspace import Pin, Run, SliceWork, Workspace
from engine.problem import Region
from engine.reading.endings import SAMPLE, stem
from engine.reading.sources import DRAWN, role_of
from engine.records import Forming, Pick, Proposal, Results, Update
from engine.scene import SAMPLES, Recipe, Scene
from engine.settings import METRICS, Method, Metric, Parameters, Settings
from engine.stacks.slices import Slice, Stack, describe_place, has_known_units, place_of, stacked_axes
from explorer.window.models import view_of

PIN = "pin"
PickKey = tuple[str, str]  # a method and the name of one of its picks, or PIN and a label
FIRST_RECIPE = SAMPLES["cameraman"].recipe


class Message(NamedTuple):
    text: str  # "" takes the last message away
    error: bool = False
    offer: tuple[str, Callable[[], object]] | None = None  # a button's label, and what it does


class State(QObject):
    recipe_changed = Signal()
    scene_changed = Signal()
    settings_changed = Signal()
    results_changed = Signal()  # pins, and whether the work is saved, included
    surveyed = Signal()  # `sigma` and `region`
    interrupting = Signal()  # the scene or the results are about to be replaced, so their jobs must end
    scoring_changed = Signal()  # the truth, or the metric
    search_changed = Signal()  # `forming` and `proposals`
    message_changed = Signal()
    noted = Signal(str)  # a passing word for the status bar

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.recipe = FIRST_RECIPE  # as asked for: the scene lags behind it while it loads
        self.scene: Scene | None = None
        self.sigma: float | None = None  # estimated from the scene
        self.region: Region | None = None  # where a large image is tuned, unless the settings say otherwise
        self.forming: Forming | None = None  # while a kernel is being looked for
        self.proposals: list[Proposal] = []  # those judged so far in that search
        self.settings = Settings()
        self.results: dict[Method, Results] = {}
        self.tuned_with: dict[Method, Settings] = {}
        self.pins: dict[str, Pin] = {}
        self.stack: Stack | None = None  # the finished results of the slices of the scene's file
        self.elsewhere: dict[str, SliceWork] = {}  # the runs and pins of its other slices
        self.path: Path | None = None  # of the workspace file
        self.revision = self.saved_revision = 0
        self.disposable = False  # a lesson's step, which one click computes again
        self.openings = 0  # tells one piece of work from the next
        self.message = Message("")
        self.shelved: Workspace | None = None  # the results that an edit last displaced

    @property
    def unsaved(self) -> bool:
        return self.revision != self.saved_revision and self._has_work and (bool(self.pins) or not self.disposable)

    @property
    def _has_work(self) -> bool:
        return bool(self.pins) or self._has_results

    @property
    def _has_results(self) -> bool:
        return bool(self.stack or self.elsewhere) or any(results.picks for results in self.results.values())

    @property
    def name(self) -> str:
        """For the title, and for the files that are saved."""
        return stem(self.path or self.recipe.source.removeprefix(SAMPLE))

    @property
    def input_files(self) -> list[str]:
        """Those that the scene and the pins were made from. Nothing may overwrite them."""
        scenes = [self.scene, *(pin.scene for pin in self.pins.values())]
        return [file for scene in scenes if scene for file in scene.recipe.files]

    def say(self, text: str, offer: tuple[str, Callable[[], object]] | None = None) -> None:
        self.message = Message(text, offer=offer)
        self.message_changed.emit()

    def complain(self, text: str) -> None:
        self.message = Message(text, error=True)
        self.message_changed.emit()

    def dismiss_error(self) -> None:
        """The user has moved on to something else."""
        if self.message.error:
            self.say("")

    def set_recipe(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.recipe_changed.emit()

    def set_survey(self, sigma: float | None, region: Region | None) -> None:
        self.sigma, self.region = sigma, region
        self.surveyed.emit()

    def configure(self, **changes: Any) -> None:
        try:
            self.settings = replace(self.settings, **changes)
            self.dismiss_error()
        except InputError as error:
            self.complain(str(error))
        self.settings_changed.emit()

    def set_parameters(self, parameters: Parameters) -> None:
        """Make these the manual ones. An algorithm that was named follows them, or it would override theirs."""
        is_named = self.settings.algorithm != "auto"
        algorithm = self.settings.fixing(parameters).algorithm if is_named else "auto"
        self.configure(parameters=parameters, algorithm=algorithm)

    def pick(self, key: PickKey | None) -> Pick | None:
        if key is None:
            return None
        source, name = key
        if source == PIN:
            return self.pins[name].pick if name in self.pins else None
        return self.results.get(cast(Method, source), Results()).picks.get(name)

    def run_of(self, key: PickKey) -> Run:
        """What made a pick. A pin's scene and settings may no longer be the window's."""
        assert self.scene is not None
        source, name = key
        if source == PIN:
            return self.pins[name].run
        return Workspace(self.scene, self.settings, self.results, tuned_with=self.tuned_with).run(cast(Method, source))

    def begin(self, settings: Settings) -> None:
        """Make room for a new run of `settings.method`."""
        if settings.method in self.results:
            self._shelve()
        self.results[settings.method] = Results()
        self.tuned_with[settings.method] = settings
        self.results_changed.emit()

    def absorb(self, method: Method, updates: Sequence[Update], new_work: bool = True) -> None:
        """What only fills in the plots is not `new_work`, and is not worth a question on closing."""
        results = self.results.setdefault(method, Results())
        for update in updates:
            results.absorb(update)
        if any(map(_has_news, updates)):  # mere progress is not worth a redraw of every view
            self.revision += new_work
            self.results_changed.emit()

    def absorb_search(self, updates: list[Update]) -> None:
        """What a search for the kernel has to show so far."""
        formings = [update.forming for update in updates if update.forming]
        judged = [update.proposal for update in updates if update.proposal]
        if formings or judged:
            self.forming = formings[-1] if formings else self.forming
            self.proposals += judged
            self.search_changed.emit()

    def end_search(self) -> None:
        if self.forming or self.proposals:
            self.forming, self.proposals = None, []
            self.search_changed.emit()

    def pin(self, title: str, pin: Pin) -> str:
        """Returns its label, such as "PnP #2, disk:4"."""
        taken = {label.partition(",")[0] for label in self.pins}
        numbered = next(name for number in count(1) if (name := f"{title} #{number}") not in taken)
        label = ", ".join(filter(None, (numbered, _pattern_name(pin.scene))))
        self.set_pins({**self.pins, label: pin})
        return label

    def set_pins(self, pins: dict[str, Pin]) -> None:
        self.pins = pins
        self.revision += 1
        self.results_changed.emit()

    def mark_saved(self, path: Path, revision: int) -> None:
        self.path, self.saved_revision = path, revision
        self.results_changed.emit()

    def snapshot(self) -> Workspace:
        """A copy that another thread may read."""
        assert self.scene is not None
        results = {method: each.copy() for method, each in self.results.items()}
        stack = self.stack and replace(self.stack, slices=dict(self.stack.slices))
        work = results, dict(self.pins), dict(self.tuned_with)
        return Workspace(self.scene, self.settings, *work, stack, dict(self.elsewhere))

    def open(self, workspace: Workspace) -> None:
        """Replace everything."""
        self.shelved = self.path = None
        self.disposable = False
        self.openings += 1
        self.revision += 1
        self._adopt(workspace)

    def change_problem(self, scene: Scene, keep_pins: bool) -> None:
        """The results no longer apply. They are put aside rather than asked about, so that sliders stay fluid."""
        displaced = self._has_results or (self.pins and not keep_pins)
        if displaced:
            self._shelve()
            self.say("The problem changed, so its results were put aside.", ("Bring them back", self.unshelve))
        self.revision += 1
        settings = replace(self.settings, region=self.settings.region if keep_pins else None)
        self._adopt(Workspace(scene, settings, pins=self.pins if keep_pins else {}), recipe=self.recipe)

    def change_model(self, scene: Scene) -> None:
        """The same recipe under what the data say of it. Whoever asked for that expects new results."""
        if any(settings.search != "manual" for settings in self.tuned_with.values()):
            self._shelve()
        self.revision += 1
        self.proposals = []
        if self.forming and not (scene.finding and self.forming.kernel is scene.finding.proposal.kernel):
            self.forming = None  # the winner's picture stays until the search has one of its own
        self._adopt(Workspace(scene, self.settings, pins=self.pins), recipe=self.recipe)

    def change_slice(self, scene: Scene) -> None:
        """Another slice of the same problem. The work on this one is kept, and the work on that one comes back."""
        assert self.scene is not None
        if self.pins or any(results.picks for results in self.results.values()):
            self.elsewhere[describe_place(place_of(self.scene))] = SliceWork(self.results, self.pins, self.tuned_with)
        work = self.elsewhere.pop(describe_place(place_of(scene)), SliceWork())
        kept = work.results, work.pins, work.tuned_with
        self._adopt(Workspace(scene, self.settings, *kept, self.stack, self.elsewhere), recipe=self.recipe)

    def keep_slice(self, method: Method) -> None:
        """The finished run of `method` becomes this slice's part of the stack."""
        assert self.scene is not None
        if (sizes := stacked_axes(self.scene)) and has_known_units(self.scene):
            self.stack = self.stack or Stack(sizes, self.tuned_with[method], is_wanted_whole=False)
            done = Slice.of(self.scene, self.results[method])
            self.stack.slices[self.stack.number_of(done.plane.place)] = done
            self.results_changed.emit()

    def begin_stack(self, settings: Settings, tunes_each: bool) -> Stack:
        """Make room for all the slices. Those that were restored in this very way are kept."""
        assert self.scene is not None
        old, self.stack = self.stack, Stack(stacked_axes(self.scene), settings, tunes_each)
        if old is None:
            return self.stack
        if (old.settings, old.tunes_each) == (settings, tunes_each):
            self.stack.slices = old.slices
        else:
            self.shelved = replace(self.snapshot(), stack=old)
            self.elsewhere = {name: _without_run(work, settings.method) for name, work in self.elsewhere.items()}
        return self.stack

    def absorb_slices(self, slices: Iterable[Slice]) -> None:
        assert self.stack is not None
        self.stack.slices |= {self.stack.number_of(each.plane.place): each for each in slices}
        self._show_stacks_slice()
        self.revision += 1
        self.results_changed.emit()

    def _show_stacks_slice(self) -> None:
        """Unless this slice has a run of its own."""
        if self.stack is None or self.scene is None:
            return
        done = self.stack.slices.get(self.stack.number_of(place_of(self.scene)))
        if done and done.parameters and done.parameters.method not in self.results:
            self.results[done.parameters.method] = done.results()
            self.tuned_with[done.parameters.method] = self.stack.settings.fixing(done.parameters)

    def change_truth(self, scene: Scene) -> None:
        """The results stay, less their scores."""
        workspace = self.snapshot()
        others = {
            name: {method: each.copy() for method, each in work.results.items()}
            for name, work in self.elsewhere.items()
        }
        workspace.elsewhere = {name: replace(work, results=others[name]) for name, work in self.elsewhere.items()}
        if stack := workspace.stack:
            stack.slices = {number: replace(each, scores={}) for number, each in stack.slices.items()}
        for results in (each for found in (workspace.results, *others.values()) for each in found.values()):
            results.evaluations = [
                replace(each, values=_unscored(each.values)) if "ssim" in each.values else each
                for each in results.evaluations
            ]
            results.picks = {name: _unscored_pick(pick) for name, pick in results.picks.items() if name != "oracle"}
        pins = {label: _under_new_truth(pin, workspace.scene, scene) for label, pin in self.pins.items()}
        self.revision += 1
        self._adopt(replace(workspace, scene=scene, pins=pins), recipe=self.recipe)
        self.scoring_changed.emit()

    def change_metric(self, metric: Metric) -> None:
        """The results stay, less their oracles."""
        if metric == self.settings.metric:
            return
        self.interrupting.emit()
        self.tuned_with = {method: replace(each, metric=metric) for method, each in self.tuned_with.items()}
        for results in self.results.values():
            results.picks.pop("oracle", None)
        self.configure(metric=metric)
        self.results_changed.emit()
        self.scoring_changed.emit()

    def refresh_scene(self, scene: Scene) -> None:
        """The same problem and truth under another recipe."""
        self.scene = scene
        self.recipe_changed.emit()

    def unshelve(self) -> None:
        if self.shelved is not None:
            self.go_back(self.shelved, self.snapshot() if self._has_work else None)

    def go_back(self, workspace: Workspace, shelved: Workspace | None) -> None:
        """To an earlier snapshot of the same work."""
        self.shelved = shelved
        self.revision += 1
        self.say("")
        self._adopt(workspace)

    def _shelve(self) -> None:
        if self._has_work:
            self.shelved = self.snapshot()

    def _adopt(self, workspace: Workspace, recipe: Recipe | None = None) -> None:
        self.interrupting.emit()
        self.scene, self.settings, self.pins = workspace.scene, workspace.settings, workspace.pins
        self.results, self.tuned_with = workspace.results, workspace.tuned_with
        self.stack, self.elsewhere = workspace.stack, workspace.elsewhere
        self._show_stacks_slice()
        self.set_recipe(recipe or workspace.scene.recipe)
        self.scene_changed.emit()
        self.settings_changed.emit()
        self.results_changed.emit()


def _has_news(update: Update) -> bool:
    return bool(update.evaluations or update.picks or update.summary or update.finished)


def _without_run(work: SliceWork, method: Method) -> SliceWork:
    return replace(work, results={name: results for name, results in work.results.items() if name != method})


def _pattern_name(scene: Scene) -> str:
    """Its kernel or mask in a few words."""
    recipe = scene.recipe
    if scene.finding and scene.questions and scene.questions.kernel is None:
        return scene.finding.proposal.label
    if (pattern := recipe.model.pattern) is None:
        return ""
    if not recipe.pattern:
        return (view_of(recipe.kind).without_pattern or "").lower()
    name = f"drawn {pattern.role}" if recipe.pattern == DRAWN else Path(recipe.pattern).name
    is_turned = recipe.turn_kernel and "turn_kernel" in recipe.model.options
    return f"{name} turned" if is_turned else name


def _under_new_truth(pin: Pin, old: Scene, new: Scene) -> Pin:
    """A pin keeps its own problem and takes the window's truth, unless it was simulated from one of its own."""
    own = pin.scene
    if own.recipe.mode == "simulate" and new.recipe.mode != "simulate":
        return pin
    recipe = own.recipe.with_file("truth", new.recipe.truth)
    choices = {key: value for key, value in new.recipe.choices.items() if role_of(key) == "truth"}
    inputs = {role: loaded for role, loaded in own.inputs.items() if role != "truth"}
    inputs |= {role: loaded for role, loaded in new.inputs.items() if role == "truth"}
    notes = [note for note in own.notes if note in new.notes or note not in old.notes]
    notes += [note for note in new.notes if note not in old.notes]
    recipe = replace(recipe, choices=recipe.choices | choices)
    scene = replace(own, recipe=recipe, truth=new.truth, inputs=inputs, notes=tuple(notes))
    return replace(pin, pick=_unscored_pick(pin.pick), scene=scene)


def _unscored(values: Mapping[str, float]) -> dict[str, float]:
    return {name: value for name, value in values.items() if name not in METRICS}


def _unscored_pick(pick: Pick) -> Pick:
    evaluation = replace(pick.evaluation, values=_unscored(pick.evaluation.values))
    return replace(pick, evaluation=evaluation, scores={}, region_scores={})
