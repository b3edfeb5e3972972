"""From a recipe, which says where a problem comes from, to a scene, which holds it."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from engine.errors import CoilError, InputError
from engine.models import is_any_spec, model_named
from engine.models.protocol import MODELS, ForwardModel
from engine.problem import Borders, Light, Problem, check_literals
from engine.reading.endings import SAMPLE, locate, parts_of
from engine.reading.entries import Choice, Loaded, OpenFiles, choice_key
from engine.reading.sources import AUTO, DRAWN, ROLES, Answers, Simulation, Sources, role_of
from engine.records import Finding, Questions
from engine.settings import option

Mode = Literal["restore", "simulate"]


@dataclass(frozen=True)
class Recipe:
    """Files, specs and choices, as plain text and numbers. A forward model reads the fields that its `options` name."""

    source: str = f"{SAMPLE}cameraman"
    mode: Mode = "restore"
    kind: str = "blur"  # of the forward model
    kernel: str | None = field(  # or DRAWN
        default=None,
        metadata=option("the blur (default: auto, which estimates it; disk:auto fits only that shape)", "FILE|SPEC"),
    )
    turn_kernel: bool | None = field(
        default=None, metadata=option("turn the kernel by 180 degrees (default: only if the data clearly ask for it)")
    )
    refine_kernel: bool = field(default=False, metadata=option("improve the given kernel from the data"))
    light: Literal["auto", Light] = field(
        default="auto", metadata=option("what was blurred in a picture: its light, or the values that it stores")
    )
    borders: Borders = field(default="real", metadata=option("what lies past the image's edge"))
    mask: str | None = field(  # or DRAWN
        default=None, metadata=option("the samples to use (default: those that are not zero)", "FILE|SPEC")
    )
    trajectory: str | None = field(
        default=None, metadata=option("where a radial or spiral scan's samples lie in k-space", "FILE|SPEC")
    )
    size: tuple[int, int] | None = field(
        default=None, metadata=option("the image's size (default: from the trajectory)", "HEIGHT,WIDTH")
    )
    spokes: int | None = field(default=None, metadata=option("keep only this many spokes or spiral arms", "N"))
    maps: str | None = field(
        default=None, metadata=option("coil maps (default: estimated from the calibration region)", "FILE")
    )
    truth: str | None = None
    noise: float = 0.0  # added when simulating: its deviation, as a fraction of white
    seed: int = 0
    choices: dict[str, str] = field(default_factory=dict)  # answers to `Scene.choices`, by key

    def __post_init__(self) -> None:
        check_literals(self)
        model_named(self.kind)
        if not 0 <= self.noise < math.inf or self.seed < 0:
            raise InputError("the noise level and the seed must be zero or positive, and finite")

    @property
    def model(self) -> type[ForwardModel]:
        return model_named(self.kind)

    @property
    def pattern(self) -> str | None:
        """The text that gives its kernel or mask."""
        return getattr(self, self.model.pattern.role) if self.model.pattern else None

    def choose(self, key: str, option: str) -> "Recipe":
        """Another array, or another reading of its axes, voids the choices that were made within the old one."""
        role = role_of(key)
        array = choice_key(role, "array")
        choices = self.choices
        if key in (array, choice_key(role, "axes")):
            choices = {old: value for old, value in choices.items() if role_of(old) != role or old == array}
        return replace(self, choices=choices | {key: option})

    def with_file(self, role: str, text: str | None) -> "Recipe":
        choices = {key: value for key, value in self.choices.items() if role_of(key) != role}
        if role == "maps" and text:
            choices.pop("coil", None)  # maps are for all the coils
        return replace(self, choices=choices, **{role: text})  # type: ignore[arg-type]

    @property
    def files(self) -> list[str]:
        """Every path that the recipe names, with both halves of a pair."""
        texts = [getattr(self, role) for role in ROLES]
        paths = [locate(text) for text in texts if text and text not in (DRAWN, AUTO) and not is_any_spec(text)]
        return list(dict.fromkeys(str(part) for path in paths for part in parts_of(path)))


class Sample(NamedTuple):
    label: str
    recipe: Recipe


def _photograph(name: str, label: str, kernel: str) -> tuple[str, Sample]:
    return name, Sample(label, Recipe(SAMPLE + name, "simulate", kernel=kernel, borders="periodic", noise=0.02))


SAMPLES = dict(
    [
        _photograph("cameraman", "Cameraman", "shake:17,3"),
        _photograph("coins", "Coins", "gaussian:1.6"),
        _photograph("coffee", "Coffee", "disk:4"),
        _photograph("astronaut", "Astronaut (colour)", "motion:15,30"),
        _photograph("cat", "Cat (colour)", "shake:15,2"),
    ],
    shaken=Sample("Shaken photograph", Recipe(f"{SAMPLE}shaken")),
    brain=Sample("Brain (MRI)", Recipe(f"{SAMPLE}brain", "simulate", "mri", mask="radial:0.2", noise=0.02)),
)


@dataclass(frozen=True, eq=False)
class Scene:
    recipe: Recipe
    problem: Problem
    truth: np.ndarray | None = None  # of the problem's `image_shape`; for MRI a magnitude
    white: float = 1.0  # the value to show as white
    notes: tuple[str, ...] = ()
    inputs: dict[str, Loaded] = field(default_factory=dict)  # by role: enough to rebuild without the files
    questions: Questions | None = None  # what the recipe leaves for the data to say
    finding: Finding | None = None  # their answers, which `problem` follows

    @property
    def choices(self) -> tuple[Choice, ...]:
        return tuple(choice for loaded in self.inputs.values() for choice in loaded.choices)

    @property
    def lacks_kernel(self) -> bool:
        """Until it is found, the problem has one that does not blur."""
        return self.finding is None and self.questions is not None and self.questions.kernel is None

    def asking(self) -> "Scene":
        """As it was before its questions were answered."""
        return load_scene(self.recipe, replace(self, finding=None)) if self.finding else self

    def answered(self, finding: Finding) -> "Scene":
        return load_scene(self.recipe, replace(self, finding=finding))

    def trying(self, proposal: int) -> "Scene":
        """With another of its finding's proposals."""
        assert self.finding is not None
        return self.answered(self.finding.trying(proposal))


def recipe_for(path: str | Path) -> Recipe:
    """A file that no forward model recognises is taken for a blurred image. Later models are the more particular."""
    kinds = (kind for kind, model in reversed(MODELS.items()) if model.recognises(path))
    return Recipe(str(path), kind=next(kinds, Recipe.kind))


def load_scene(
    recipe: Recipe,
    previous: Scene | None = None,
    drawn: np.ndarray | None = None,
    open_files: OpenFiles | None = None,
    shares_finding: bool = False,
) -> Scene:
    """Whatever `previous` has already read is not read again. `drawn` is the kernel or mask that DRAWN stands for.

    With `open_files`, this is another slice of `previous`, and is read in the same way. What was found for
    `previous` holds for its other slices, and for another file that `shares_finding`.
    """
    sources = Sources(
        recipe.kind,
        {name: getattr(recipe, name) for name in ("source", "truth", *recipe.model.options)},
        recipe.choices,
        Simulation(recipe.noise, recipe.seed) if recipe.mode == "simulate" else None,
        previous.inputs if previous else {},
        drawn,
        open_files,
    )
    if previous and previous.finding and previous.questions:
        sources.earlier = Answers(previous.questions, previous.finding, shares_finding or open_files is not None)
    problem, truth, white = recipe.model.load(sources)
    notes = tuple(dict.fromkeys(sources.notes))
    return Scene(recipe, problem, truth, white, notes, sources.inputs, sources.questions, sources.finding)


def open_scene(recipe: Recipe) -> Scene:
    """If the coils cannot be used together, take the first, so that the window can offer maps or other axes."""
    try:
        return load_scene(recipe)
    except CoilError as error:
        scene = load_scene(recipe.choose("coil", "0"))
        return replace(scene, notes=(f"Only the first coil is used. {error}", *scene.notes))
