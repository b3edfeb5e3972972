"""What was measured, and through which operator. Plain arrays, so that the window can hold one before torch loads."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from engine.errors import InputError
from engine.limits import MAX_COILS, MAX_KSPACE_PIXELS, MAX_PIXELS, MIN_SIDE

Borders = Literal["real", "periodic", "reflexive"]
CLIPPED_FROM = 0.98  # of the ceiling: compression leaves ripples on a clipped plateau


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

    def __post_init__(self) -> None:
        if self.measured.ndim < 2 or self.measured.shape[2:] not in ((), (3,)) or np.iscomplexobj(self.measured):
            raise InputError(f"a blurred image must be real, and grey or RGB; this one has shape {self.measured.shape}")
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

    def ceiling(self) -> float:
        """The level of clipped highlights, which show as a plateau at the very top of the values; inf if none."""
        if self.clips_at is not None:
            return self.clips_at
        top = float(self.measured.max())
        plateau = np.count_nonzero(self.measured == top)
        return top if top > 0 and max(8, 2e-4 * self.measured.size) <= plateau <= self.measured.size / 2 else np.inf

    def cropped(self, region: Region) -> "BlurProblem":
        """A part of the image. The scene goes on past its edges, so its borders are real."""
        return replace(self, measured=self.measured[region.slices], borders="real", clips_at=self.ceiling())


@dataclass(frozen=True, eq=False)
class MriProblem:
    """y = mask . F(maps . x) + noise, with F the centred orthonormal FFT."""

    measured: np.ndarray  # (coils, H, W) complex, centred, zero where not sampled
    mask: np.ndarray  # (H, W) bool, centred
    maps: np.ndarray | None = None  # (coils, H, W) complex, of root-sum-of-squares near 1; None for one coil
    # With several coils the result is the root-sum-of-squares of the completed k-space; or else x itself, as in SENSE.
    completes_coils: bool = True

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
