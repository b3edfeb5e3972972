"""The automatic search: a pattern search over `Space`, one candidate at a time on a CPU and in stencils on a GPU."""

import math
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from engine.judging.decision import CriterionRule
from engine.methods.pnp.evaluator import Batch, Evaluator
from engine.methods.pnp.space import Point, Space
from engine.records import Evaluation, loss

SCALES = (1, 0.5, 0.25)
# Of the best over the start, as a share of the criterion.
FAINT_GAIN, TELLING_GAIN, WORTHWHILE_GAIN, CLEAR_GAIN = 0.002, 0.01, 0.02, 0.04
FAR_BUDGETS, CHEAP_BUDGETS = 3, 2
CHEAP_PIXELS = 180 * 180
WIDE_FROM = {"cuda": 6, "mps": 6}  # candidates in a batch; a CPU gains nothing from batches
BOX = list(product((0, 1, -1, 2, -2), (0, 1, -1), (0, 1, -1)))
STAR = [offset for offset in BOX if offset.count(0) >= 2]  # for a network too costly for the box


class AdaptiveSearch:
    def __init__(self, evaluator: Evaluator, space: Space, rule: CriterionRule) -> None:
        self.evaluator, self.space, self.rule = evaluator, space, rule
        # Whether weighted GCV agrees with held-out error shows only once the latter's minimum has been found.
        self.is_bracketed = False
        self.lowest = -math.inf  # log lambda
        self.runs: dict[Point, list[Evaluation]] = {}
        self.is_wide = evaluator.batch >= WIDE_FROM.get(evaluator.denoiser.device.type, math.inf)
        self.is_cheap = space.has_cliff and evaluator.scaled.y.shape[-2:].numel() <= CHEAP_PIXELS
        self.budget = space.budget * (CHEAP_BUDGETS if self.is_cheap else 1)
        self.stencil = BOX if evaluator.capacity >= 4 * len(BOX) else STAR

    @property
    def expected_evaluations(self) -> int:
        points = {self.space.moved(self.space.start, offset) for offset in self.stencil}
        return len(SCALES) * len(points) * 20 if self.is_wide else self.budget

    def batches(self) -> Iterator[Batch]:
        yield from self._in_stencils() if self.is_wide else self._along_axes()

    def _losses(self) -> dict[Point, float]:
        evaluations = [each for run in self.runs.values() for each in run]
        criterion, _ = self.rule.given(evaluations if self.is_bracketed else [])
        return {point: min(loss(each, criterion) for each in run) for point, run in self.runs.items()}

    def _best(self) -> Point:
        """Of equals the one with the largest lambda, which also leads out of a region where every run diverges."""
        losses = self._losses()
        return min(losses, key=lambda point: (losses[point], -point[0]))

    def _gain(self) -> float:
        losses = list(self._losses().values())
        return (losses[0] - min(losses)) / (abs(min(losses)) or 1)

    def _close_bracket(self) -> None:
        """On the cliff's very edge an image breaks up before any criterion notices, so faint gains are not followed."""
        if not self.is_bracketed and self._gain() < FAINT_GAIN:
            self.lowest = min(self._best()[0], self.space.start[0] - self.space.strides[0]) - 1e-6
        self.is_bracketed = True

    def _try(self, origin: Point, offsets: Sequence[Sequence[float]]) -> Generator[Batch, None, bool]:
        """Run the points at `offsets` from `origin`; say whether a new one became the best."""
        moved = dict.fromkeys(self.space.moved(origin, each) for each in offsets)
        points = [point for point in moved if point not in self.runs and point[0] >= self.lowest]
        runs = yield from self.evaluator.run([*map(self.space.parameters, points)], "search", self.space.has_ended)
        self.runs.update(zip(points, runs, strict=True))
        return self._best() in points

    def _along_axes(self) -> Iterator[Batch]:
        yield from self._try(self.space.start, [(0, 0, 0)])
        if self.rule.agreement:  # only far enough to see whether hidden data contradict weighted GCV
            yield from self._sweep(0, 1, growth=2, least_gain=TELLING_GAIN)
            self._close_bracket()
        yield from self._bracket_lambda()
        yield from self._try_within_bracket()
        # If the start's lambda was about right, a better schedule is worth about 0.05 dB, and takes as long again.
        if self._gain() < WORTHWHILE_GAIN and not self.is_cheap:
            return
        for scale in SCALES:
            before = self._gain()
            for axis in (1, 2):
                yield from self._sweep(axis, scale)
            if self._gain() - before < FAINT_GAIN:
                return
            yield from self._sweep(0, scale / 2)

    def _bracket_lambda(self) -> Iterator[Batch]:
        """In strides that grow and then shrink again."""
        stride = yield from self._sweep(0, 1, growth=2)
        yield from self._concede()
        while (stride := stride / 2) > 2:
            yield from self._sweep(0, stride)
        self._close_bracket()

    def _concede(self) -> Iterator[Batch]:
        """A clear gain at the least lambda allowed lowers that limit, once."""
        space = self.space
        if math.isclose(self._best()[0], space.lowest, abs_tol=1e-6) and self._gain() > WORTHWHILE_GAIN:
            self.space = replace(space, lowest=space.lowest + math.log(space.concession), concession=1)
            while (yield from self._try(self._best(), [(-1, 0, 0)])):
                pass

    def _try_within_bracket(self) -> Iterator[Batch]:
        """Half way to a cliff; or else a parabola's vertex, if it promises a gain that would show."""
        losses, best = self._losses(), self._best()
        line = sorted(point for point in losses if point[1:] == best[1:])
        if best not in line[1:-1]:
            return
        around = line[line.index(best) - 1 :][:3]
        offsets = [(point[0] - best[0]) / self.space.strides[0] for point in around]
        values = [losses[point] for point in around]
        if math.inf in values or (self.space.has_cliff and offsets[0] > -1.5):
            yield from self._try(best, [(offsets[0] / 2, 0, 0)])
            return
        curvature, slope, _ = np.polyfit(offsets, values, 2).tolist()
        if curvature > 0 and slope**2 / (4 * curvature) > FAINT_GAIN * abs(losses[best]):
            yield from self._try(best, [(-slope / (2 * curvature), 0, 0)])

    def _sweep(
        self, axis: int, stride: float, growth: float = 1, least_gain: float = 0
    ) -> Generator[Batch, None, float]:
        """Walk along one axis, up or else down, for as long as that helps; give the last stride."""
        for direction in (1, -1):
            moves = 0
            while self._can_afford_a_run(is_urgent=axis == 0 and stride >= 1):
                offset, before = [direction * stride * (each == axis) for each in range(3)], self._gain()
                if not (yield from self._try(self._best(), [offset])):
                    break
                stride, moves = stride * (growth if moves else 1), moves + 1
                if self._gain() - before < least_gain:
                    break
            if moves:
                break
        return stride

    def _can_afford_a_run(self, is_urgent: bool) -> bool:
        """A search whose start has proved clearly wrong may spend more on finding lambda."""
        best = self._best()
        is_far = is_urgent and not self._gain() < CLEAR_GAIN
        spent = sum(map(len, self.runs.values())) + len(self.runs[best])
        return len(self.runs) < 3 or spent <= self.budget * (FAR_BUDGETS if is_far else 1)

    def _in_stencils(self) -> Iterator[Batch]:
        centre = self.space.start
        for scale in SCALES:
            stride = scale
            while stride >= scale:
                yield from self._try(centre, [(stride * lam, scale * tau, scale * n) for lam, tau, n in self.stencil])
                yield from self._concede()
                centre, previous = self._best(), centre
                # A best lambda on the stencil's rim may lie much further out: stride on, then close in again.
                on_rim = abs(centre[0] - previous[0]) > 1.9 * stride * self.space.strides[0]
                stride *= 2 if on_rim and scale == 1 else 0.5
            self._close_bracket()
            centre = self._best()
