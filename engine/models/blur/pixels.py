"""What each measured value of a blurred image says: an exact value, a lower bound, or nothing."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from engine.problem import BlurProblem, Flaw, thinned

RIPPLE = 0.02  # of the range: how far compression dents a clipped plateau
PLATEAU_SIDE = 5
WIDE_CLIPPING = 0.01  # of the values
BLACK_QUANTILE = 0.01
FEATHER = 5  # pixels over which a light that was left out fades into the result


class Pixels:
    def __init__(self, problem: BlurProblem) -> None:
        self.problem = problem

    @cached_property
    def filled(self) -> np.ndarray:
        """The measurement with a smooth stand-in for each missing value."""
        measured, missing = self.problem.measured, self.problem.missing
        values = measured.astype(np.result_type(measured, np.float32), copy=False)
        if missing is None:
            return values
        from engine.estimation.filling import filled

        return filled(values, missing)

    @cached_property
    def black(self) -> float:
        """The level of the darkest parts. It moves with any constant that is added to the image."""
        problem = self.problem
        if problem.black is not None:
            return problem.black
        sparse = thinned(problem.shape)
        values = problem.measured[sparse]
        values = values if problem.missing is None else values[~problem.missing[sparse]]
        return float(np.quantile(values, BLACK_QUANTILE)) if values.size else 0.0

    @cached_property
    def clipped(self) -> np.ndarray | None:
        """The values at the ceiling, and the dents in its plateaus."""
        measured, ceiling, missing = self.problem.measured, self.problem.clips_at, self.problem.missing
        if ceiling is None or not (clipped := measured >= ceiling).any():
            return None
        from scipy.ndimage import uniform_filter

        ripple = RIPPLE * (ceiling - self.black)
        for plane, marked in zip(*(np.atleast_3d(each).T for each in (measured, clipped)), strict=True):
            depth = np.maximum(ceiling - plane, 0, dtype=np.float32)
            marked |= (depth < ripple) & (uniform_filter(depth, PLATEAU_SIDE) < ripple / 2)
        clipped = clipped if missing is None else clipped & ~missing
        return clipped if clipped.any() else None

    @property
    def has_wide_clipping(self) -> bool:
        return self.clipped is not None and bool(self.clipped.mean() > WIDE_CLIPPING)

    @cached_property
    def exact(self) -> np.ndarray:
        exact = np.ones(self.problem.measured.shape, bool)
        for inexact in (self.problem.missing, self.clipped):
            if inexact is not None:
                exact &= ~inexact
        return exact

    def with_plateaus_kept(self, image: np.ndarray) -> np.ndarray:
        """Without blur, the inside of a clipped area is known to be at least as bright as measured."""
        from scipy.ndimage import minimum_filter

        inside = minimum_filter(self.clipped, 3, axes=(0, 1))
        return np.where(inside, np.maximum(image, self.filled), image).astype(image.dtype)

    def with_flaws_kept(self, image: np.ndarray) -> np.ndarray:
        """Nothing is made up where nothing was fitted: a margin stays blank, and a light keeps its measured flux."""
        measured, flaws = self.problem.measured, self.problem.flaws
        if flaws is None:
            return image
        from scipy.ndimage import uniform_filter

        kept = image
        if (lamps := flaws == Flaw.LAMP).any():
            weights = uniform_filter(lamps.astype(np.float32), FEATHER, axes=(0, 1))
            kept = image + weights * np.maximum(measured - image, 0)
        return np.where((flaws == Flaw.MARGIN) | (flaws == Flaw.OTHER_BLUR), measured, kept).astype(image.dtype)


def part_of(problem: BlurProblem, place: tuple) -> BlurProblem:
    """The pixels at an index. The scene goes on past their edges, so their borders are real."""
    flaws = None if problem.flaws is None else problem.flaws[place]
    return replace(problem, measured=problem.measured[place], borders="real", flaws=flaws)
