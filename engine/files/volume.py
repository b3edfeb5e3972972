"""The planes of a result, put together in whatever order of axes and type of numbers a format wants."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from engine.reading.entries import Loaded
from engine.reading.origin import Header, Origin
from engine.scene import Scene
from engine.stacks.slices import Plane, source_of

IMAGE_AXES = ("y", "x", "colour")
Planes = Callable[[], Iterable[Plane]]  # they may come from the disk, so they are gone through and never all held
MISPLACED = 0.05  # of a step: how far a slice may lie from where even spacing would put it


@dataclass
class Volume:
    scene: Scene
    planes: Planes
    sizes: Mapping[str, int]  # of the axes beyond the image; empty for one slice
    bits: int | None = None  # as the user asked
    notes: list[str] = field(default_factory=list)  # on what the format could not hold
    clipped: int = 0

    @cached_property
    def first(self) -> Plane:
        return next(iter(self.planes()))

    @cached_property
    def source(self) -> Loaded:
        return source_of(self.scene)

    @cached_property
    def origin(self) -> Origin:
        return self.source.origin or Origin(header=Header(is_picture=True))

    @property
    def header(self) -> Header:
        return self.origin.header

    def native(self, format: str) -> bytes:
        """The source's own header, if it was a file of this format."""
        return self.header.native if self.header.format == format else b""

    @property
    def is_colour(self) -> bool:
        return self.first.image.ndim == 3

    @cached_property
    def source_axes(self) -> list[str]:
        """A 3-D scan's axis of frequencies has become one of slices."""
        return ["slice" if axis == "kz" else axis for axis in self.origin.axes]

    @property
    def starts(self) -> dict[str, int]:
        """Where in the source the result begins, on the axes of which it is only a part."""
        chosen = {axis: place for axis, place in self.first.place.items() if axis not in self.sizes}
        return chosen | dict(zip(("y", "x"), self.first.corner, strict=True))

    def axes(self, with_alpha: bool = False) -> list[str]:
        """Those of the source that the result has too, in the source's order."""
        has_channels = self.is_colour or (with_alpha and self.first.alpha is not None)
        wanted = [*self.sizes, "y", "x", *["colour"] * has_channels]
        if not {"y", "x", *self.sizes} <= set(self.source_axes):
            return wanted
        keeps_ones = not np.iscomplexobj(self.source.array)  # in k-space, an axis of length 1 is the coil
        kept = [axis for axis in self.source_axes if axis in wanted or (not axis and keeps_ones)]
        return kept + [axis for axis in wanted if axis not in kept]

    def gathered(self, axes: Sequence[str], convert: Callable[[Plane], np.ndarray]) -> np.ndarray:
        """`convert` gives (y, x) or (y, x, colour). An axis that the result does not have is of length 1."""
        whole = None
        for plane in self.planes():
            values = np.atleast_3d(convert(plane))
            values = values.transpose(np.argsort([axes.index(axis) if axis in axes else -1 for axis in IMAGE_AXES]))
            lengths = dict(zip([axis for axis in axes if axis in IMAGE_AXES][::-1], values.shape[::-1], strict=False))
            values = values.reshape([lengths.get(axis, 1) for axis in axes])
            if not self.sizes:
                return values
            if whole is None:
                whole = np.empty([{**self.sizes, **lengths}.get(axis, 1) for axis in axes], values.dtype)
            starts = [plane.place[axis] if axis in self.sizes else None for axis in axes]
            whole[tuple(slice(None) if start is None else slice(start, start + 1) for start in starts)] = values
        assert whole is not None
        return whole

    def own(self, plane: Plane, with_phase: bool = False, with_alpha: bool = False) -> np.ndarray:
        """In the source file's own numbers."""
        values = plane.units.own(plane.image if with_phase else self.real(plane))
        if with_phase and self.sizes and self.scene.recipe.model.gives_complex:  # a blank slice is real
            values = values.astype(np.complex64, copy=False)
        if plane.alpha is None or not with_alpha:
            return values
        return np.dstack([values, abs(plane.units.scale) * plane.alpha])

    def real(self, plane: Plane) -> np.ndarray:
        if not np.iscomplexobj(plane.image):
            return plane.image
        self.note("The magnitude was saved; .npy, .mat and .cfl keep the phase too")
        return np.abs(plane.image)

    def rounded(self, levels: np.ndarray, dtype: Any) -> np.ndarray:
        """`levels` are overwritten."""
        limits = np.iinfo(dtype)
        levels[np.isnan(levels)] = 0
        np.rint(levels, out=levels)
        self.clipped += int(np.count_nonzero(levels < limits.min) + np.count_nonzero(levels > limits.max))
        return levels.clip(limits.min, limits.max, out=levels).astype(dtype, order="C")

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    @property
    def icc(self) -> bytes:
        """The colour profile, if it still describes the pixels: one for CMYK does not."""
        profile = self.header.icc
        if profile and profile[16:20] != (b"RGB " if self.is_colour else b"GRAY"):
            self.note("The colour profile is for another kind of colour than the result's, and is left out")
            return b""
        return profile

    @property
    def spacing(self) -> np.ndarray | None:
        return self.source.extras.get("spacing")

    def affine(self, across: str | None) -> np.ndarray | None:
        """From (y, x, `across`) to RAS mm. None unless the slices lie evenly along a line."""
        placed = [
            (each.place[across] if across else 0, each.affine) for each in self.planes() if each.affine is not None
        ]
        if not placed:
            return None
        (start, affine), (end, last) = min(placed, key=lambda pair: pair[0]), max(placed, key=lambda pair: pair[0])
        if across and start == end:
            return None
        affine = affine.copy()
        if across:
            affine[:, 2] = (last[:, 3] - affine[:, 3]) / (end - start)
            affine[:, 3] -= start * affine[:, 2]
        errors = [np.column_stack([own[:, :2] - affine[:, :2], own[:, 3] - affine @ [0, 0, n, 1]]) for n, own in placed]
        steps = np.linalg.norm(affine[:3, :3], axis=0)
        if (np.linalg.norm(errors, axis=1) < MISPLACED * steps).all() and np.linalg.det(affine):
            return affine
        self.note("The slices do not lie evenly along a line, so their place in the scanner is marked as unknown")
        return None
