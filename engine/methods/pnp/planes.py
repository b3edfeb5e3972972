"""Planes through the four parameters, read from whatever has been evaluated."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from operator import attrgetter
from typing import cast

import numpy as np

from engine.methods.pnp.parameters import AXES, Axis, PnpParameters, Schedule
from engine.records import Evaluation, best_of

Pair = tuple[Axis, Axis]
PAIRS: tuple[Pair, ...] = tuple(combinations(AXES, 2))


@dataclass(frozen=True)
class Plane:
    """The evaluations that differ from `centre` only along the axes of `pair`, by their (x, y)."""

    centre: PnpParameters
    pair: Pair
    xs: tuple[float, ...]
    ys: tuple[float, ...]
    points: Mapping[tuple[float, float], Evaluation]

    @property
    def tried(self) -> np.ndarray:
        return np.array([[(x, y) in self.points for x in self.xs] for y in self.ys], bool).reshape(
            len(self.ys), len(self.xs)
        )

    def values(self, name: str) -> np.ndarray:
        """Rows run along y. NaN is a gap: not tried, or diverged."""
        grid = np.full((len(self.ys), len(self.xs)), np.nan)
        columns, rows = ({value: index for index, value in enumerate(axis)} for axis in (self.xs, self.ys))
        for (x, y), evaluation in self.points.items():
            grid[rows[y], columns[x]] = evaluation.values.get(name, np.nan)
        return grid

    def at(self, row: int, column: int) -> PnpParameters:
        return replace(self.centre, **{self.pair[0]: self.xs[column], self.pair[1]: self.ys[row]})  # type: ignore[arg-type]

    def best(self, name: str) -> Evaluation | None:
        return best_of(self.points.values(), name)


def plane(evaluations: Iterable[Evaluation], centre: PnpParameters, pair: Pair) -> Plane:
    held, place = attrgetter(*(axis for axis in AXES if axis not in pair), "algorithm", "turning"), attrgetter(*pair)
    through = held(centre)
    points = {place(each.parameters): each for each in evaluations if held(each.parameters) == through}
    # A stray point of a search would add a line of gaps across the plane, and cut its contours in two.
    for axis in (0, 1, 0):
        counts = Counter(point[axis] for point in points)
        if max(counts.values(), default=0) > 1:
            kept = {value for value, count in counts.items() if count > 1} | {place(centre)[axis]}
            points = {point: each for point, each in points.items() if point[axis] in kept}
    xs, ys = (tuple(sorted({point[axis] for point in points})) for axis in (0, 1))
    return Plane(centre, pair, xs, ys, points)


def search_path(evaluations: Iterable[Evaluation], criterion: str) -> list[Evaluation]:
    """The best iteration of each run of the search, in the order tried."""
    runs: dict[Schedule, list[Evaluation]] = {}
    for each in evaluations:
        if each.stage == "search" and math.isfinite(each.values.get(criterion, math.nan)):
            runs.setdefault(cast(PnpParameters, each.parameters).schedule, []).append(each)
    return [min(run, key=lambda each: each.values[criterion]) for run in runs.values()]
