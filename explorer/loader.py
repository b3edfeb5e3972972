"""Turns recipes into scenes off the GUI thread. The old scene stays until the new one has been built."""

from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PySide6.QtCore import QObject, Signal

from engine.files.workspace import Workspace
from engine.noise import estimate_sigma
from engine.problem import Problem, Region
from engine.recipe import Recipe
from engine.regions import choose_region
from engine.scene import Scene, load_scene, open_scene, recipe_for
from engine.settings import Settings
from explorer.state import State
from explorer.worker import Errand

FIRST_KERNEL = "gaussian:0.7"  # mild, and no larger than the smallest image
SIMULATED_KERNEL, SIMULATED_MASK, SIMULATED_NOISE = "gaussian:1.6", "radial:0.3", 0.02


class Rebuilt(NamedTuple):
    scene: Scene
    same_problem: bool
    same_truth: bool
    same_subject: bool  # the same picture, perhaps measured differently


def simulated(recipe: Recipe) -> Recipe:
    """`recipe` as a simulation, with something to see in place of whatever it lacks."""
    if recipe.kind == "mri":
        recipe = replace(recipe, mask=recipe.mask or SIMULATED_MASK)
    elif recipe.kernel in (None, FIRST_KERNEL):
        recipe = replace(recipe, kernel=SIMULATED_KERNEL)
    return replace(recipe, mode="simulate", noise=recipe.noise or SIMULATED_NOISE, truth=None)


class Loader(QObject):
    changed = Signal()  # `busy`
    warmed = Signal()  # the engine has been loaded

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.state = state
        self.simulating = False  # whether the user asked for it, which then also holds for the next file
        self._building = Errand(self, self._fail)
        self._surveying = Errand(self, state.complain)
        self._building.changed.connect(self.changed)
        self._drawn: np.ndarray | None = None
        self._reread: set[str] = set()
        self._edited = False
        self._waiting: Callable[[], object] | None = None
        state.scene_changed.connect(self._survey)

    @property
    def busy(self) -> bool:
        return self._building.busy

    def when_ready(self, act: Callable[[], object]) -> None:
        """Act on the scene that the controls describe, as soon as it exists."""
        if self.busy:
            self._waiting = act
        elif self.state.scene is not None:
            act()

    def open_file(self, path: Path, then: Callable[[], object]) -> None:
        simulating, kind, settings = self.simulating, self.state.recipe.kind, self._fresh_settings()

        def read() -> Workspace:
            recipe = recipe_for(path)
            if recipe.kind == "blur":
                recipe = simulated(replace(recipe, kind=kind)) if simulating else replace(recipe, kernel=FIRST_KERNEL)
            return Workspace(open_scene(recipe), settings)

        self.open(read, then)

    def open_recipe(
        self, recipe: Recipe, settings: Settings | None = None, then: Callable[[], object] | None = None
    ) -> None:
        chosen = settings or self._fresh_settings()
        self.state.set_recipe(recipe)
        self.open(lambda: Workspace(load_scene(recipe), chosen), then)

    def open(self, read: Callable[[], Workspace], then: Callable[[], object] | None = None) -> None:
        """Replace all the work by what `read` returns."""

        def opened(workspaces: list[Workspace]) -> None:
            self._forget_edits()  # any made meanwhile were edits of the old recipe
            self.state.say("")
            self.state.open(workspaces[0])
            if then is not None:
                then()

        self._forget_edits()
        self._waiting = None
        self._building.run(lambda: [read()], opened, self._go_on)

    def edit(self, **changes: Any) -> None:
        self.rebuild(replace(self.state.recipe, **changes))

    def use_file(self, role: str, path: Path | None) -> None:
        self._reread.add(role)  # the file may have changed since it was last chosen
        self.rebuild(self.state.recipe.with_file(role, path and str(path)))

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
        self._surveying.close()

    def _go_on(self) -> None:
        if self.busy:
            return
        if self._edited:
            work = partial(_rebuild, self.state.recipe, self.state.scene, self._drawn, set(self._reread))
            self._forget_edits()
            self._building.run(work, self._adopt, self._go_on)
        elif act := self._waiting:
            self._waiting = None
            act()

    def _adopt(self, built: list[Rebuilt]) -> None:
        scene, same_problem, same_truth, same_subject = built[0]
        if not same_problem:
            self.state.change_problem(scene, keep_pins=same_subject)
        elif not same_truth:
            self.state.change_truth(scene)
        else:
            self.state.refresh_scene(scene)

    def _fail(self, message: str) -> None:
        self._revert()
        self.state.complain(message)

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
        work = partial(_survey_and_warm_up, self.state.scene.problem)
        self.state.set_survey(None, None)
        self._surveying.run(work, lambda found: self.state.set_survey(*found[0]), self.warmed.emit)


def _survey_and_warm_up(problem: Problem) -> Iterator[tuple[float, Region | None]]:
    yield estimate_sigma(problem), choose_region(problem)

    from engine.tuning import warm_up

    warm_up(Settings())  # the bundled denoiser: any other is fetched only when the user asks for a run


def _rebuild(recipe: Recipe, old: Scene | None, drawn: np.ndarray | None, reread: set[str]) -> list[Rebuilt]:
    if old is None:
        return [Rebuilt(load_scene(recipe, None, drawn), False, False, False)]
    known = {role: loaded for role, loaded in old.inputs.items() if role not in reread}
    new = load_scene(recipe, replace(old, inputs=known), drawn)
    same_problem = type(new.problem) is type(old.problem) and all(
        np.array_equal(getattr(new.problem, each.name), getattr(old.problem, each.name)) for each in fields(new.problem)
    )
    same_truth = np.array_equal(new.truth, old.truth)  # type: ignore[arg-type]
    same_source = new.inputs["source"] is old.inputs["source"]
    same_subject = same_source and same_truth and new.problem.image_shape == old.problem.image_shape
    return [Rebuilt(new, same_problem, same_truth, same_subject)]
