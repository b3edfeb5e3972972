"""The images of a workspace that a figure can show, cut to the part that they share and scored on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from engine.errors import InputError
from engine.files.workspace import Workspace
from engine.judging.standings import standings
from engine.methods.picks import scores_of
from engine.models import model_of
from engine.problem import Region, known_part
from engine.records import Pick
from engine.scene import Scene
from engine.settings import LABELS, METHODS

Key = tuple[str, str]  # as in `Standing`, or one of the two below
TRUTH, MEASURED = ("scene", "truth"), ("scene", "measured")


@dataclass(frozen=True, eq=False)
class Subject:
    """An image that may go into a figure."""

    key: Key
    title: str
    scene: Scene  # a pin has its own
    pick: Pick | None = None

    @property
    def has_image(self) -> bool:
        return self.pick is None or self.pick.image is not None

    @property
    def is_ready(self) -> bool:
        """A pick's image may be a mere preview, from part of the data."""
        return self.has_image and (self.pick is None or self.pick.final)

    @property
    def region(self) -> Region:
        """The pixels that it has."""
        if self.key == TRUTH and self.scene.truth is not None:
            rows, columns = known_part(self.scene.truth)
            return Region(rows.start, columns.start, rows.stop - rows.start, columns.stop - columns.start)
        return (self.pick and self.pick.region) or Region(0, 0, *self.scene.problem.shape)


@dataclass(frozen=True, eq=False)
class Panel:
    """Its arrays are real, and 1 is white."""

    role: Literal["truth", "measured", "result"]
    title: str
    image: np.ndarray
    truth: np.ndarray | None
    scores: dict[str, float]

    @property
    def is_scored(self) -> bool:
        return self.truth is not None

    def error(self) -> np.ndarray:
        """|image - truth|; for colour, its root mean square over the channels."""
        return np.sqrt(np.square(np.atleast_3d(self.image - self.truth)).mean(axis=2))


def subjects(workspace: Workspace) -> dict[Key, Subject]:
    scene = workspace.scene
    found = [Subject(TRUTH, "Truth", scene)] if scene.truth is not None else []
    found.append(Subject(MEASURED, scene.recipe.model.first_image_label, scene))
    for method, results in workspace.results.items():
        for standing in standings(method, results, workspace.settings.metric):
            name, title = standing.key[1], METHODS[method].label
            title += "" if name == "result" else f", {LABELS.get(name, name)}"
            found.append(Subject(standing.key, title, scene, standing.pick))
    for label, pin in workspace.pins.items():
        if pin.scene.problem.shape == scene.problem.shape:
            found.append(Subject(("pin", label), label, pin.scene, pin.pick))
    return {each.key: each for each in found}


def usual_subjects(workspace: Workspace) -> list[Subject]:
    """The truth, the measurement, each method's result and the pins, unless a pin would crop the others."""
    return [
        each
        for (source, name), each in subjects(workspace).items()
        if source == "scene" or (source in METHODS and name == "result") or (source == "pin" and _is_whole(each))
    ]


def shared_region(chosen: Sequence[Subject]) -> Region:
    """On a large image, a pick other than the result covers only the tuning region."""
    if not chosen:
        raise InputError("a figure needs at least one image")
    corners = np.array([each.region[:2] for each in chosen])
    ends = corners + [each.region[2:] for each in chosen]
    corner, size = corners.max(axis=0), ends.min(axis=0) - corners.max(axis=0)
    if size.min() < 8:  # SSIM's window needs as much
        raise InputError("these results cover different parts of the image, so one figure cannot compare them")
    return Region(*corner.tolist(), *size.tolist())


def panel_of(subject: Subject, region: Region) -> Panel:
    scene, pick = subject.scene, subject.pick
    role: Literal["truth", "measured", "result"]
    if pick is not None:
        role, image = "result", pick.image
    elif subject.key == TRUTH:
        role, image = "truth", scene.truth
    else:
        role, image = "measured", model_of(scene.problem).first_image()
    if image is None:
        raise InputError(f"{subject.title} has not been computed yet")
    image = image[(relative(region, pick.region) if pick and pick.region else region).slices]

    def brightness(array: np.ndarray) -> np.ndarray:
        return np.divide(np.abs(array) if np.iscomplexobj(array) else array, scene.white, dtype=np.float32)

    panel = Panel(role, subject.title, brightness(image), None, {})
    if role == "truth" or scene.truth is None:
        return panel
    scores = pick.scores if pick and pick.scores and subject.region == region else scores_of(image, scene.truth, region)
    return replace(panel, truth=brightness(scene.truth[region.slices]), scores=dict(scores))


def pattern_of(chosen: Sequence[Subject]) -> tuple[str, np.ndarray] | None:
    """The name and the picture of the kernel, mask or trajectory, if all were measured through the same one."""
    if (pattern := chosen[0].scene.recipe.model.pattern) is None:
        return None
    first, *others = (np.asarray(getattr(each.scene.problem, pattern.role, ())) for each in chosen)
    if first.ndim < 2 or not all(np.array_equal(first, other) for other in others):
        return None
    if first.ndim == 3:  # points of k-space, in cycles a pixel
        counts = np.histogramdd(first.reshape(-1, 2), chosen[0].scene.problem.shape, 2 * [(-0.5, 0.5)])[0]
        first = counts > 0
    is_small = first.shape != chosen[0].scene.problem.shape  # a kernel, which would touch the edges
    return pattern.role.capitalize(), np.pad(first / first.max(), is_small * (max(first.shape) // 6))


def relative(part: Region, whole: Region) -> Region:
    return part._replace(top=part.top - whole.top, left=part.left - whole.left)


def _is_whole(subject: Subject) -> bool:
    return subject.is_ready and subject.region[2:] == subject.scene.problem.shape
