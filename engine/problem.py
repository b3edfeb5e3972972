"""What was measured, and through which operator. Plain arrays, so that the window can hold one before torch loads."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from engine.errors import InputError
from engine.limits import MAX_COILS, MAX_KSPACE_PIXELS, MAX_PIXELS, MIN_SIDE

Borders = Literal["real", "periodic", "reflexive"]
RIPPLE = 0.02  # of the range: how far compression dents a clipped plateau
BLACK_QUANTILE = 0.01
FEATHER = 5  # pixels over which a light that was left out fades into the result


class Flaw(IntEnum):
    """Why a measured value is not data."""

    NOT_A_NUMBER = 1
    OUTLIER = 2
    MARGIN = 3
    LAMP = 4


class Region(NamedTuple):
    """A rectangle of pixels."""

    top: int
    left: int
    height: int
    width: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)


@dataclass(frozen=True, eq=False)
class BlurProblem:
    """y = kernel * x + noise, a true convolution with the kernel's centre at `size // 2`."""

    measured: np.ndarray  # (H, W) or (H, W, 3), in the data's own units
    kernel: np.ndarray  # (h, w), summing to 1
    borders: Borders = "real"
    clips_at: float | None = None  # the level at which the sensor saturated (inf: it did not); None looks for it
    flaws: np.ndarray | None = None  # a `Flaw`, or 0, for each measured value; found along with `clips_at`

    def __post_init__(self) -> None:
        if self.measured.ndim < 2 or self.measured.shape[2:] not in ((), (3,)) or np.iscomplexobj(self.measured):
            raise InputError(f"a blurred image must be real, and grey or RGB; this one has shape {self.measured.shape}")
        if self.measured.size <= 3 * MAX_PIXELS and not (finite := np.isfinite(self.measured)).all() and finite.any():
            flaws = np.where(finite, 0 if self.flaws is None else self.flaws, Flaw.NOT_A_NUMBER).astype(np.uint8)
            object.__setattr__(self, "flaws", flaws)
            object.__setattr__(self, "measured", np.where(finite, self.measured, self.measured[finite].min()))
        _check_measurement(self.measured, self.shape, MAX_PIXELS)
        if self.kernel.ndim != 2 or not np.isfinite(self.kernel).all() or not self.kernel.sum() > 0:
            raise InputError("the kernel must be a 2-D array of finite numbers with a positive sum")
        if self.kernel.shape[0] > self.shape[0] or self.kernel.shape[1] > self.shape[1]:
            raise InputError(
                f"the kernel ({size_text(self.kernel.shape)}) is larger than the image ({size_text(self.shape)})"
            )

    @property
    def shape(self) -> tuple[int, int]:
        return self.measured.shape[0], self.measured.shape[1]

    @property
    def image_shape(self) -> tuple[int, ...]:
        return self.measured.shape

    @cached_property
    def missing(self) -> np.ndarray | None:
        return None if self.flaws is None or not self.flaws.any() else self.flaws > 0

    @cached_property
    def filled(self) -> np.ndarray:
        """The measurement with a smooth stand-in for each missing value."""
        from engine.estimation.filling import filled

        values = self.measured.astype(np.result_type(self.measured, np.float32), copy=False)
        return values if self.missing is None else filled(values, self.missing)

    @cached_property
    def black(self) -> float:
        """The level of the darkest parts. It moves with any constant that is added to the image."""
        sparse = np.s_[:: self.shape[0] // 512 + 1, :: self.shape[1] // 512 + 1]
        values = self.measured[sparse] if self.missing is None else self.measured[sparse][~self.missing[sparse]]
        return float(np.quantile(values, BLACK_QUANTILE)) if values.size else 0.0

    @cached_property
    def clipped(self) -> np.ndarray | None:
        """The values that say only "at least this bright": those at the ceiling, and dents in its plateaus."""
        from scipy.ndimage import uniform_filter

        if self.clips_at is None or not (clipped := self.measured >= self.clips_at).any():
            return None
        ripple = RIPPLE * (self.clips_at - self.black)
        depth = np.maximum(self.clips_at - self.measured, 0, dtype=np.float32)
        clipped |= (depth < ripple) & (uniform_filter(depth, 5, axes=(0, 1)) < ripple / 2)
        return clipped if self.missing is None else clipped & ~self.missing

    @cached_property
    def exact(self) -> np.ndarray:
        """The values that are neither missing nor clipped."""
        exact = np.ones(self.measured.shape, bool)
        for inexact in (self.missing, self.clipped):
            if inexact is not None:
                exact &= ~inexact
        return exact

    def above(self, black: float) -> "BlurProblem":
        """What a solver is given: no missing value's own number, and `black` at 0."""
        level = self.filled.dtype.type(black)
        clips_at = None if self.clips_at is None else float(self.filled.dtype.type(self.clips_at) - level)
        return replace(self, measured=self.filled - level, clips_at=clips_at)

    def with_flaws_kept(self, image: np.ndarray) -> np.ndarray:
        """Nothing is made up where nothing was fitted: a margin stays blank, and a light keeps its measured flux."""
        from scipy.ndimage import uniform_filter

        if self.flaws is None:
            return image
        if (lamps := self.flaws == Flaw.LAMP).any():
            weights = uniform_filter(lamps.astype(np.float32), FEATHER, axes=(0, 1))
            image = image + weights * np.maximum(self.measured - image, 0)
        return np.where(self.flaws == Flaw.MARGIN, self.measured, image).astype(image.dtype)

    def part(self, place: tuple) -> "BlurProblem":
        """The pixels at an index. The scene goes on past their edges, so their borders are real."""
        flaws = None if self.flaws is None else self.flaws[place]
        return replace(self, measured=self.measured[place], borders="real", flaws=flaws)

    def cropped(self, region: Region) -> "BlurProblem":
        return self.part(region.slices)


@dataclass(frozen=True, eq=False)
class MriProblem:
    """y = mask . F(maps . x) + noise, with F the centred orthonormal FFT."""

    measured: np.ndarray  # (coils, H, W) complex, centred, zero where not sampled
    mask: np.ndarray  # (H, W) bool, centred
    maps: np.ndarray | None = None  # (coils, H, W) complex, of root-sum-of-squares near 1; None for one coil
    # The result of several coils. True: the root-sum-of-squares of the completed k-space, noise and all. False: x
    # itself, as in SENSE. None: x, and as much of what the maps cannot explain as stands above the noise.
    completes_coils: bool | None = None

    def __post_init__(self) -> None:
        if self.measured.ndim != 3 or len(self.measured) > MAX_COILS:
            raise InputError(f"k-space must be (coils, height, width) with at most {MAX_COILS} coils")
        _check_measurement(self.measured, self.shape, MAX_KSPACE_PIXELS)
        if self.mask.shape != self.shape:
            raise InputError(f"the mask is {size_text(self.mask.shape)} but the k-space is {size_text(self.shape)}")
        if not self.mask.any():
            raise InputError("the mask is empty: no k-space value is sampled")
        if self.maps is None and len(self.measured) > 1:
            raise InputError("k-space from several coils needs coil maps")
        if self.maps is not None and self.maps.shape != self.measured.shape:
            raise InputError(
                f"the coil maps are {size_text(self.maps.shape)} but the k-space is {size_text(self.measured.shape)}"
            )

    @property
    def shape(self) -> tuple[int, int]:
        return self.measured.shape[1], self.measured.shape[2]

    @property
    def image_shape(self) -> tuple[int, ...]:
        return self.shape

    def readout_axis(self) -> int | None:
        """The axis along which the mask's lines run, if it is made of whole lines."""
        rows, columns = self.mask.any(1), self.mask.any(0)
        if self.mask.sum() < 0.95 * rows.sum() * columns.sum():
            return None
        return 0 if rows.mean() >= columns.mean() else 1


Problem = BlurProblem | MriProblem


def nominal_white(peak: float) -> float:
    """The value that counts as white: 1 for data that evidently run from 0 to 1, and otherwise their peak."""
    return 1.0 if peak == 0 or 0.25 <= peak <= 2 else peak


def size_text(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape))


def _check_measurement(measured: np.ndarray, shape: tuple[int, int], most_pixels: int) -> None:
    if min(shape) < MIN_SIDE:
        raise InputError(f"{size_text(shape)} is too small: each side needs at least {MIN_SIDE} pixels")
    if shape[0] * shape[1] > most_pixels:
        raise InputError(f"{size_text(shape)} is past the limit of {most_pixels:,} pixels")
    if not np.isfinite(measured).all():
        raise InputError("the measurement holds values that are not finite")
