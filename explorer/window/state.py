"""The one home of everything that the window shows. Panels and views follow its signals."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, cast

from PySide6.QtCore import QObject, Signal

from engine.errors import InputError
from engine.files.workspace import Pin, Run, Workspace
from engine.problem import Region
from engine.reading.arrays import SAMPLE, stem
from engine.reading.sources import DRAWN, role_of
from engine.records import Pick, Results, Update
from engine.scene import SAMPLES, Recipe, Scene
from engine.settings import METRICS, Method, Metric, Parameters, Settings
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
    message_changed = Signal()
    noted = Signal(str)  # a passing word for the status bar

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.recipe = FIRST_RECIPE  # as asked for: the scene lags behind it while it loads
        self.scene: Scene | None = None
        self.sigma: float | None = None  # estimated from the scene
        self.region: Region | None = None  # where a large image is tuned, unless the settings say otherwise
        self.settings = Settings()
        self.results: dict[Method, Results] = {}
        self.tuned_with: dict[Method, Settings] = {}
        self.pins: dict[str, Pin] = {}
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
        return bool(self.pins) or any(results.picks for results in self.results.values())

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

    def absorb(self, method: Method, updates: Iterable[Update], new_work: bool = True) -> None:
        """What only fills in the plots is not `new_work`, and is not worth a question on closing."""
        results = self.results.setdefault(method, Results())
        for update in updates:
            results.absorb(update)
        self.revision += new_work
        self.results_changed.emit()

    def pin(self, title: str, pin: Pin) -> str:
        """Returns its label, such as "PnP #2, disk:4"."""
        taken = {label.partition(",")[0] for label in self.pins}
        numbered = next(name for number in count(1) if (name := f"{title} #{number}") not in taken)
        label = ", ".join(filter(None, (numbered, _pattern_name(pin.scene.recipe))))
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
        return Workspace(self.scene, self.settings, results, dict(self.pins), dict(self.tuned_with))

    def open(self, workspace: Workspace) -> None:
        """Replace everything."""
        self.shelved = self.path = None
        self.disposable = False
        self.openings += 1
        self.revision += 1
        self._adopt(workspace)

    def change_problem(self, scene: Scene, keep_pins: bool) -> None:
        """The results no longer apply. They are put aside rather than asked about, so that sliders stay fluid."""
        displaced = any(results.picks for results in self.results.values()) or (self.pins and not keep_pins)
        if displaced:
            self._shelve()
            self.say("The problem changed, so its results were put aside.", ("Bring them back", self.unshelve))
        self.revision += 1
        settings = replace(self.settings, region=self.settings.region if keep_pins else None)
        self._adopt(Workspace(scene, settings, pins=self.pins if keep_pins else {}), recipe=self.recipe)

    def change_truth(self, scene: Scene) -> None:
        """The results stay, less their scores."""
        workspace = self.snapshot()
        for results in workspace.results.values():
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
        if (workspace := self.shelved) is not None:
            self.shelved = None
            self._shelve()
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
        self.set_recipe(recipe or workspace.scene.recipe)
        self.scene_changed.emit()
        self.settings_changed.emit()
        self.results_changed.emit()


def _pattern_name(recipe: Recipe) -> str:
    """Its kernel or mask in a few words."""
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
