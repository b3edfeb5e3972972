"""A file of several slices, pages, channels or frames, as a list of places, and the results at those places."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from engine.reading.entries import Loaded
from engine.reading.origin import Units
from engine.records import Evaluation, Pick, Results, Summary
from engine.scene import Recipe, Scene
from engine.settings import METRICS, Level, Parameters, Settings

Place = dict[str, int]  # on each axis of the file beyond the image


@dataclass(frozen=True, eq=False)
class Plane:
    """One image, with all that its file said of that slice alone."""

    image: np.ndarray
    place: Place = field(default_factory=dict)
    white: float = 1.0
    units: Units = Units()
    corner: tuple[int, int] = (0, 0)  # the source's row and column at which the image starts
    alpha: np.ndarray | None = None
    affine: np.ndarray | None = None  # from (row, column, step through the plane) of this image to RAS mm

    @classmethod
    def of(cls, image: np.ndarray, scene: Scene) -> "Plane":
        source = source_of(scene)
        top = left = 0
        if not np.iscomplexobj(source.array):  # simulating real borders trims the image
            top, left = (max(old - new, 0) // 2 for old, new in zip(source.array.shape[:2], image.shape, strict=False))
        if (alpha := source.extras.get("alpha")) is not None:
            alpha = alpha[top : top + image.shape[0], left : left + image.shape[1]]
        if (affine := source.extras.get("affine")) is not None:
            affine = np.column_stack([affine[:, :3], affine @ [top, left, 0, 1]])
        return cls(image, place_of(scene), scene.white, source.units, (top, left), alpha, affine)


@dataclass(frozen=True, eq=False)
class Slice:
    """The result at one place."""

    plane: Plane
    parameters: Parameters | None = None  # None for a blank slice, which is kept as it is
    level: Level | None = None
    tuned: bool = False  # whether a search on this very slice chose the parameters
    scores: Mapping[str, float] = field(default_factory=dict)
    truth_energy: float = 0.0  # the weight of its NMSE in the volume's
    summary: Summary | None = None
    notes: tuple[str, ...] = ()  # those that the first slice does not have

    @classmethod
    def of(cls, scene: Scene, results: Results, level: Level | None = None) -> "Slice":
        """From a finished run."""
        pick, plane = results.picks["result"], Plane.of(results.image, scene)
        energy = 0.0 if scene.truth is None else float(np.nansum(np.square(scene.truth, dtype=float)))
        is_tuned, energy = results.decided_by is not None, energy * plane.units.scale**2
        return cls(plane, pick.evaluation.parameters, level, is_tuned, pick.scores, energy, results.summary)

    @property
    def warning(self) -> str:
        return self.summary.warning if self.summary else ""

    def results(self) -> Results:
        """As a run of its own, without the candidates of any search."""
        assert self.parameters is not None
        pick = Pick(Evaluation(self.parameters, {}, "manual"), self.plane.image, self.scores, final=True)
        return Results(picks={"result": pick}, summary=self.summary, finished=True)

    def row(self) -> dict[str, object]:
        """As a line of a table."""
        columns = self.parameters.columns() if self.parameters else {}
        sigma = self.summary.sigma if self.summary else None
        remarks = {"warning": self.warning, "notes": "; ".join(self.notes)}
        return {**self.plane.place, "tuned": self.tuned, **columns, "sigma": sigma, **self.scores, **remarks}


@dataclass(eq=False)
class Stack:
    """Which slices of a scene's file are restored together, how, and those that have been."""

    sizes: dict[str, int]  # of the axes, in the file's order
    settings: Settings
    tunes_each: bool = False
    slices: dict[int, Slice] = field(default_factory=dict)  # by `number_of` their places
    is_wanted_whole: bool = True  # or else it only gathers the slices that were tuned one by one

    def __len__(self) -> int:
        return math.prod(self.sizes.values())

    @property
    def is_complete(self) -> bool:
        return len(self.slices) == len(self)

    def places(self) -> list[Place]:
        """Slice by slice, and then along the other axes: the order in which a compressed volume unpacks."""
        axes = sorted(self.sizes, key=lambda axis: axis == "slice")
        return [dict(zip(axes, each, strict=True)) for each in product(*(range(self.sizes[axis]) for axis in axes))]

    def number_of(self, place: Place) -> int:
        number = 0
        for axis in sorted(self.sizes, key=lambda axis: axis == "slice"):
            number = number * self.sizes[axis] + place[axis]
        return number


def source_of(scene: Scene) -> Loaded:
    return scene.inputs.get("source") or Loaded(scene.problem.measured)


def has_known_units(scene: Scene) -> bool:
    """Workspaces of 0.1.0 did not keep what their integers stood for."""
    return source_of(scene).origin is not None or not source_of(scene).full_scale


def is_blank(scene: Scene) -> bool:
    values = source_of(scene).array
    return bool((values == values.flat[0]).all())


def place_of(scene: Scene) -> Place:
    return {choice.key: int(choice.chosen) for choice in source_of(scene).places}


def stacked_axes(scene: Scene) -> dict[str, int]:
    """The length of every axis of the scene's source beyond the image."""
    return {choice.key: len(choice.options) for choice in source_of(scene).places}


def open_axes(scene: Scene) -> dict[str, int]:
    """Those on which the recipe has chosen no place. A chosen `slice` asks for one image, whatever the axes."""
    chosen = scene.recipe.choices
    return {} if "slice" in chosen else {axis: size for axis, size in stacked_axes(scene).items() if axis not in chosen}


def without_places(recipe: Recipe, scene: Scene) -> Recipe:
    """The recipe for all of the scene's file."""
    places = {"slice", *stacked_axes(scene)}
    return replace(recipe, choices={key: option for key, option in recipe.choices.items() if key not in places})


def at_place(recipe: Recipe, place: Place) -> Recipe:
    others = {key: option for key, option in recipe.choices.items() if key != "slice"}
    return replace(recipe, choices=others | {axis: str(number) for axis, number in place.items()})


def notes_on_all(scene: Scene, axes: Iterable[str]) -> tuple[str, ...]:
    """The scene's notes, less those that say which one of these axes' places was read."""
    said = [f"{axis}={number} (of " for axis, number in place_of(scene).items() if axis in axes]
    return tuple(note for note in scene.notes if not any(words in note for words in said))


def describe_place(place: Place) -> str:
    return ", ".join(f"{axis} {number}" for axis, number in place.items())


def warning_on(slices: Iterable[Slice]) -> str:
    """On the first slice that did not work, if any."""
    failed = [each for each in slices if each.warning]
    more = f" and {len(failed) - 1} more" if len(failed) > 1 else ""
    return f"On {describe_place(failed[0].plane.place)}{more}: {failed[0].warning}" if failed else ""


def overall_scores(slices: Iterable[Slice]) -> dict[str, float]:
    """The means of PSNR and SSIM over the slices, and the NMSE of the whole volume."""
    scored = [(each.scores, each.truth_energy) for each in slices if "nmse" in each.scores and each.truth_energy]
    if not scored:
        return {}
    means = {name: float(np.mean([scores[name] for scores, _ in scored])) for name in METRICS}
    nmse = np.average([scores["nmse"] for scores, _ in scored], weights=[energy for _, energy in scored])
    return means | {"nmse": float(nmse)}
