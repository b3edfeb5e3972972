"""Turns recipes into scenes off the GUI thread. The old scene stays until the new one has been built."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from PySide6.QtCore import QObject, Signal

from engine.errors import InputError
from engine.files.workspace import Workspace, load_workspace
from engine.methods.regions import choose_region
from engine.models import model_of
from engine.models.protocol import MODELS, ForwardModel
from engine.problem import Problem, Region
from engine.reading.arrays import opened
from engine.reading.entries import OpenFiles, Reading
from engine.scene import Recipe, Scene, load_scene, open_scene, recipe_for
from engine.settings import Settings
from engine.stacks.slices import place_of, without_places
from explorer.window.models import view_of
from explorer.window.state import FIRST_RECIPE, State
from explorer.window.workers.worker import CallbackWorker, Then

SIMULATED_NOISE = 0.02
Read = TypeVar("Read")


class Rebuilt(NamedTuple):
    scene: Scene
    same_problem: bool
    same_truth: bool
    same_subject: bool  # the same picture, perhaps measured differently
    other_slice: bool = False  # of the same file, and nothing else has changed


def with_pattern(recipe: Recipe) -> Recipe:
    """If it lacks a pattern, it gets its model's example."""
    pattern = recipe.model.pattern
    return recipe.with_file(pattern.role, pattern.example) if pattern and not recipe.pattern else recipe


def simulated(recipe: Recipe) -> Recipe:
    """`recipe` as a simulation, with something to see in place of whatever it lacks."""
    if (pattern := recipe.model.pattern) and recipe.pattern in view_of(recipe.kind).findable:
        recipe = recipe.with_file(pattern.role, None)
    recipe = with_pattern(recipe)
    return replace(recipe, mode="simulate", noise=recipe.noise or SIMULATED_NOISE, truth=None)


class SceneLoader(QObject):
    changed = Signal()  # `busy`
    warmed = Signal()  # the engine has been loaded

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.state = state
        self.simulating = False  # whether the user asked for it, which then also holds for the next file
        self._building = CallbackWorker(self, self._fail)
        self.surveying = CallbackWorker(self, state.complain)
        self._building.changed.connect(self.changed)
        self._model: ForwardModel | None = None  # held, so that the scene's views and jobs share what it computes
        self._drawn: np.ndarray | None = None
        self._reread: set[str] = set()
        self._edited = self._fell_back = False
        self._waiting: Then | None = None
        state.scene_changed.connect(self._survey)

    @property
    def busy(self) -> bool:
        return self._building.busy

    def when_ready(self, act: Then) -> None:
        """Act on the scene that the controls describe, as soon as it exists."""
        if self.busy:
            self._waiting = act
        elif self.state.scene is not None:
            act()

    def open_files(self, paths: list[Path], then: Then) -> None:
        """A data file, and perhaps its kernel or mask."""
        simulating, kind = self.simulating, self.state.recipe.kind

        def read() -> Scene:
            recipe = recipe_for(*paths) if len(paths) == 1 else _paired(*paths)
            if simulating and recipe.model.measures_images:  # so the file may as well be a sharp one
                recipe = simulated(recipe if recipe.pattern else replace(recipe, kind=kind))
            return open_scene(recipe)

        self._open(read, lambda scene: self._replace_work(Workspace(scene, self._fresh_settings()), then))

    def open_workspace(self, path: Path, then: Then) -> None:
        self._open(partial(load_workspace, path), partial(self._replace_work, then=then))

    def open_recipe(self, recipe: Recipe, settings: Settings | None = None, then: Then | None = None) -> None:
        """The controls show `recipe` at once, so what the user does to them meanwhile holds."""

        def adopt(scene: Scene) -> None:
            edited = self.state.recipe
            self._replace_work(Workspace(scene, settings or self._fresh_settings()), then)
            self.rebuild(edited)

        self.state.set_recipe(recipe)
        self._open(partial(load_scene, recipe), adopt)

    def edit(self, **changes: Any) -> None:
        self.rebuild(replace(self.state.recipe, **changes))

    def use_file(self, role: str, path: Path | None) -> None:
        self._reread.add(role)  # the file may have changed since it was last chosen
        self.rebuild(self.state.recipe.with_file(role, str(path) if path else None))

    def reread_source(self) -> None:
        self._reread.add("source")
        self.rebuild(self.state.recipe)

    def rebuild(self, recipe: Recipe, drawn: np.ndarray | None = None) -> None:
        """Edits made during a build are gathered into the next, so that a dragged slider still shows something."""
        if recipe == self.state.recipe and drawn is None and not self._reread:
            return
        self.state.dismiss_error()
        self.state.set_recipe(recipe)
        self._edited = True
        self._drawn = self._drawn if drawn is None else drawn
        if not self.busy:
            self._go_on()

    def cancel(self) -> None:
        self._building.discard()
        self._revert()

    def close(self) -> None:
        self._building.close()
        self.surveying.close()

    def _open(self, read: Callable[[], Read], adopt: Callable[[Read], object]) -> None:
        self._forget_edits()
        self._waiting = None
        self._building.run(lambda: [read()], lambda items: adopt(items[0]), self._go_on)

    def _replace_work(self, workspace: Workspace, then: Then | None) -> None:
        self._forget_edits()
        self.state.say("")
        self.state.open(workspace)
        if then is not None:
            then()

    def _go_on(self) -> None:
        if self.busy:
            return
        if self._edited:
            work = partial(_rebuild, self.state.recipe, self.state.scene, self._drawn, set(self._reread))
            self._forget_edits()
            self._building.run(work, partial(self._adopt, self.state.scene), self._go_on)
        elif act := self._waiting:
            self._waiting = None
            act()

    def _adopt(self, old: Scene | None, built: list[Rebuilt]) -> None:
        if (now := self.state.scene) is not old:  # a kernel was found meanwhile, or earlier results were brought back
            self._edited |= now is not None and now.recipe != self.state.recipe
            return
        scene, same_problem, same_truth, same_subject, other_slice = built[0]
        if other_slice:
            self.state.change_slice(scene)
        elif not same_problem:
            self.state.change_problem(scene, keep_pins=same_subject)
        elif not same_truth:
            self.state.change_truth(scene)
        else:
            self.state.refresh_scene(scene)

    def _fail(self, message: str) -> None:
        self._revert()
        self.state.complain(message)
        if self.state.scene is None and not self._fell_back:  # a bad file at launch
            self._fell_back = True
            self.open_recipe(FIRST_RECIPE, then=partial(self.state.complain, message))

    def _revert(self) -> None:
        self._forget_edits()
        self._waiting = None
        if self.state.scene is not None:
            self.state.set_recipe(self.state.scene.recipe)

    def _forget_edits(self) -> None:
        self._edited, self._drawn, self._reread = False, None, set()

    def _fresh_settings(self) -> Settings:
        """The user's settings, less those that were in the old data's units or pixels."""
        settings = self.state.settings
        search = "auto" if settings.search == "manual" else settings.search
        return replace(settings, sigma=None, region=None, parameters=None, search=search)

    def _survey(self) -> None:
        assert self.state.scene is not None
        self._model = model_of(self.state.scene.problem)
        work = partial(_survey_and_warm_up, self.state.scene.problem)
        self.state.set_survey(None, None)
        self.surveying.run(work, lambda found: self.state.set_survey(*found[0]), self.warmed.emit)


def _paired(*paths: Path) -> Recipe:
    """Of two files, the more particular data or else the larger array are the measurement. The other is its pattern."""

    def rank(path: Path) -> tuple[int, int]:
        with opened(path, Reading(takes_readouts=True)) as entries:
            size = max((math.prod(entry.shape) for entry in entries), default=0)
        return list(MODELS).index(recipe_for(path).kind), size

    (low, operator), (high, source) = sorted((rank(path), path) for path in paths)
    if low == high:
        raise InputError(f"{source.name} and {operator.name} are of one size, so neither is the other's kernel")
    recipe = recipe_for(source)
    if recipe.model.pattern is None:
        raise InputError(f"{source.name} is opened by itself: {recipe.model.label} takes no second file")
    return recipe.with_file(recipe.model.pattern.role, str(operator))


def _survey_and_warm_up(problem: Problem) -> Iterator[tuple[float, Region | None]]:
    model = model_of(problem).examined()
    region = choose_region(model)
    yield model.cropped(region).noise.sigma, region

    from engine.tuning import warm_up

    warm_up(Settings())  # the bundled denoiser: any other is fetched only when the user asks for a run


def _rebuild(recipe: Recipe, old: Scene | None, drawn: np.ndarray | None, reread: set[str]) -> list[Rebuilt]:
    if old is None:
        return [Rebuilt(load_scene(recipe, None, drawn), False, False, False)]
    if drawn is None and not reread and without_places(recipe, old) == without_places(old.recipe, old):
        with OpenFiles() as files:
            new = load_scene(recipe, old, open_files=files)
        return [Rebuilt(new, True, True, True, other_slice=place_of(new) != place_of(old))]
    known = {role: loaded for role, loaded in old.inputs.items() if role not in reread}
    new = load_scene(recipe, replace(old, inputs=known), drawn)
    same_problem = new.problem.equals(old.problem)
    new_truth, old_truth = (np.empty(0) if each.truth is None else each.truth for each in (new, old))
    same_truth = np.array_equal(new_truth, old_truth, equal_nan=True)
    same_source = new.inputs["source"] is old.inputs["source"]
    same_subject = same_source and same_truth and new.problem.image_shape == old.problem.image_shape
    return [Rebuilt(new, same_problem, same_truth, same_subject)]
