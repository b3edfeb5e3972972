"""A lesson as the window uses it: steps that each set up a live problem, and say what to look at."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from engine.models.blur.questions import shape_to_find
from engine.reading.builders import Argument, format_spec, is_spec, parse_spec
from engine.scene import Recipe
from engine.settings import Parameters, Settings
from explorer.window.lessons.findings import Finding
from explorer.window.views.images.panes import Component
from explorer.window.views.layout import Slot

StepAction = Literal["nothing", "tune", "frames", "learn"]
PlotName = Literal[
    "lcurve", "criteria", "filters", "signals", "curves", "landscape", "pattern", "candidates", "errors", "examples"
]
Control = Literal["noise", "strength", "sigma", "component"]
LEARNING_PLOTS = ("errors", "examples")


@dataclass(frozen=True)
class Case:
    """One of several problems that a step shows side by side."""

    label: str
    show: str  # a pick, "measured", "truth" or "pattern"
    problem: dict[str, Any]  # the fields in which it differs from its step
    settings: dict[str, Any]


@dataclass(frozen=True)
class LessonStep:
    label: str
    text: str
    equation: str
    findings: tuple[Finding, ...]  # in place of the text, once the user has changed something
    recipe: Recipe
    settings: Settings
    run: StepAction
    manual: Parameters | None  # tried once the tuning has ended
    show: str  # a pick
    compare: str | None  # a pick or a pane
    component: Component
    panes: tuple[Slot, ...]
    plot: PlotName | None
    controls: tuple[Control, ...]
    cases: tuple[Case, ...]

    def is_about(self, recipe: Recipe, settings: Settings) -> bool:
        """Whether they still pose the step's question, though perhaps with other numbers."""
        fixed_in_recipe = {"source", "mode", "kind"}.union(*(case.problem for case in self.cases))
        fixed_in_settings = {"method", "criterion", "search"}.union(*(case.settings for case in self.cases))
        recipe = with_strength(recipe, strength_of(self.recipe))
        return _agree(recipe, self.recipe, fixed_in_recipe) and _agree(settings, self.settings, fixed_in_settings)

    def pose(self, case: Case, recipe: Recipe, settings: Settings) -> tuple[Recipe, Settings]:
        """A case, with whatever the user has changed in its step. Each mask follows the window's rate."""
        own = replace(recipe, **case.problem)
        if (strength := strength_of(recipe)) != strength_of(self.recipe):
            own = with_strength(own, strength)
        return own, replace(settings, **case.settings)


@dataclass(frozen=True)
class Lesson:
    title: str
    text: str
    task: str
    steps: tuple[LessonStep, ...]


Strength = tuple[Argument, float]  # a spec's first argument, such as a disk's radius or a mask's rate, and its value


def strength_of(recipe: Recipe) -> Strength | None:
    pattern, spec = recipe.model.pattern, recipe.pattern
    if pattern is None or spec is None or not is_spec(spec, pattern.builders) or shape_to_find(spec):
        return None
    name, values = parse_spec(spec, pattern.builders)
    return (pattern.builders[name].arguments[0], values[0]) if values else None


def with_strength(recipe: Recipe, strength: Strength | None) -> Recipe:
    """Unchanged, unless its own spec has that argument."""
    own, pattern = strength_of(recipe), recipe.model.pattern
    if not (strength and own and pattern and recipe.pattern) or own[0] != strength[0]:
        return recipe
    name, values = parse_spec(recipe.pattern, pattern.builders)
    return recipe.with_file(pattern.role, format_spec(name, [strength[1], *values[1:]]))


def _agree(first: object, second: object, fields: set[str]) -> bool:
    return all(getattr(first, name) == getattr(second, name) for name in fields)
