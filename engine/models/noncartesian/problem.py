"""A non-Cartesian scan, as plain arrays."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.errors import InputError
from engine.limits import MAX_COILS, MAX_NONCARTESIAN_PIXELS, MAX_READOUT_VALUES
from engine.models.noncartesian.density import sample_areas
from engine.problem import Problem, check_size, size_text


@dataclass(frozen=True, eq=False)
class NonCartesianProblem(Problem):
    """y(k) = sum_p maps(p) x(p) exp(-2 pi i k . p) / sqrt(H W) + noise, with the pixel p counted from `size // 2`.

    On the points of a grid that is the centred orthonormal FFT.
    """

    kind = "noncartesian"

    measured: np.ndarray  # (coils, readouts, samples) complex. A readout is a spoke or a spiral's interleaf.
    trajectory: np.ndarray  # (readouts, samples, 2): k in cycles a pixel, along the image's first and second axis
    size: tuple[int, int]
    mask: np.ndarray  # (readouts, samples) bool: the samples that count
    maps: np.ndarray | None = None  # (coils, H, W) complex, of root-sum-of-squares near 1; None for one coil
    support: tuple[int, int] | None = None  # the size of the image's middle, if it is known to be zero elsewhere

    def __post_init__(self) -> None:
        if self.measured.ndim != 3 or len(self.measured) > MAX_COILS:
            raise InputError(f"the data must be (coils, readouts, samples) with at most {MAX_COILS} coils")
        check_values(self.measured.size)
        check_size(self.size, MAX_NONCARTESIAN_PIXELS)
        coils, *grid = self.measured.shape
        for name, array, wanted in (
            ("trajectory", self.trajectory, (*grid, 2)),
            ("mask", self.mask, tuple(grid)),
            ("coil maps", self.maps, (coils, *self.size)),
        ):
            if array is not None and array.shape != wanted:
                raise InputError(f"the {name} must be {size_text(wanted)} for these data, not {size_text(array.shape)}")
        if self.support and not all(0 < part <= side for part, side in zip(self.support, self.size, strict=True)):
            raise InputError(f"the support, {size_text(self.support)}, must lie within the image")
        if self.maps is None and coils > 1:
            raise InputError("k-space from several coils needs coil maps")
        if not (np.isfinite(self.measured).all() and np.isfinite(self.trajectory).all()):
            raise InputError("the measurement or its trajectory holds values that are not finite")
        if not self.mask.any():
            raise InputError("no k-space value is sampled")
        object.__setattr__(self, "mask", np.asarray(self.mask, bool))
        object.__setattr__(self, "measured", self.measured.astype(np.result_type(self.measured, np.complex64)))

    @property
    def shape(self) -> tuple[int, int]:
        return self.size

    @property
    def solved_shape(self) -> tuple[int, int]:
        return self.support or self.size

    @property
    def solved_share(self) -> float:
        """Of the image's pixels."""
        return math.prod(self.solved_shape) / math.prod(self.size)

    @cached_property
    def areas(self) -> np.ndarray:
        """The density compensation, which costs as much as sixteen transforms of twice the size."""
        return sample_areas(self.trajectory, self.mask, self.size)


def check_values(count: int) -> None:
    if count > MAX_READOUT_VALUES:
        raise InputError(f"{count:,} samples of all coils are past the limit of {MAX_READOUT_VALUES:,}")
