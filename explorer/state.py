"""The one home of everything that the window shows. Panels and views follow its signals."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, cast

from PySide6.QtCore import QObject, Signal

from engine.errors import InputError
from engine.files.reading import SAMPLE, stem
from engine.files.workspace import Workspace
from engine.problem import Region
from engine.records import Pick, Results, Update
from engine.scene import SAMPLES, Recipe, Scene
from engine.settings import METRICS, Method, Metric, Settings
from explorer.views.entries import Key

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
        self.pins: dict[str, Pick] = {}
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

    def pick(self, key: Key | None) -> Pick | None:
        if key is None:
            return None
        source, name = key
        return (self.pins if source == "pin" else self.results.get(cast(Method, source), Results()).picks).get(name)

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

    def pin(self, label: str, pick: Pick) -> str:
        name = next(name for number in count(1) if (name := f"{label} #{number}") not in self.pins)
        self.set_pins({**self.pins, name: pick})
        return name

    def set_pins(self, pins: dict[str, Pick]) -> None:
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
        pins = {name: _unscored_pick(pick) for name, pick in self.pins.items()}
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


def _unscored(values: Mapping[str, float]) -> dict[str, float]:
    return {name: value for name, value in values.items() if name not in METRICS}


def _unscored_pick(pick: Pick) -> Pick:
    evaluation = replace(pick.evaluation, values=_unscored(pick.evaluation.values))
    return replace(pick, evaluation=evaluation, scores={}, region_scores={})
