"""What was measured, and through what. Plain arrays, so that the window can hold one before torch loads."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from enum import IntEnum
from functools import cache, cached_property
from typing import Any, ClassVar, Literal, NamedTuple, get_args, get_origin, get_type_hints

import numpy as np

from engine.errors import InputError
from engine.limits import MAX_COILS, MAX_KSPACE_PIXELS, MAX_PIXELS, MIN_SIDE

Borders = Literal["real", "periodic", "reflexive"]
Channels = Literal["grey", "colour"]
Light = Literal["stored", "linear"]
THINNED_SIDE = 512


class Flaw(IntEnum):
    """Why a measured value is not data."""

    NOT_A_NUMBER = 1
    OUTLIER = 2
    MARGIN = 3
    LAMP = 4
    OTHER_BLUR = 5


class Region(NamedTuple):
    """A rectangle of pixels."""

    top: int
    left: int
    height: int
    width: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)

    def moved(self, down: int, across: int) -> "Region":
        return self._replace(top=self.top + down, left=self.left + across)

    def overlap(self, other: "Region") -> float:
        """The share of its pixels that also lie in `other`."""
        sides = (min(a.stop, b.stop) - max(a.start, b.start) for a, b in zip(self.slices, other.slices, strict=True))
        return math.prod(max(side, 0) for side in sides) / (self.height * self.width or 1)


@dataclass(frozen=True, eq=False)
class Problem(ABC):
    """A measurement with all that its forward model needs. Its fields are what a workspace saves."""

    kind: ClassVar[str]  # names the forward model, in recipes and in saved files

    measured: np.ndarray  # in the data's own units and layout, which need not be the image's

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The image's height and width."""

    @property
    def channels(self) -> Channels:
        return "grey"

    @property
    def image_shape(self) -> tuple[int, ...]:
        return (*self.shape, 3) if self.channels == "colour" else self.shape

    @property
    def noisy_parts(self) -> int:
        """The variance of a measured value is this many times sigma^2."""
        return 2 if np.iscomplexobj(self.measured) else 1

    def flawed_pixels(self) -> np.ndarray | None:
        """(H, W) bool: the pixels whose measurement was left out, in any channel. None if there are none."""
        return None

    def equals(self, other: "Problem") -> bool:
        names = [each.name for each in fields(self)]
        return type(other) is type(self) and all(np.array_equal(getattr(self, n), getattr(other, n)) for n in names)


@dataclass(frozen=True, eq=False)
class BlurProblem(Problem):
    """y = kernel * x + noise, a true convolution with the kernel's centre at `size // 2`."""

    kind = "blur"

    measured: np.ndarray  # (H, W) or (H, W, 3). A value that is not finite becomes a flaw.
    kernel: np.ndarray  # (h, w), summing to 1
    borders: Borders = "real"
    clips_at: float | None = None  # the level at which the sensor saturated (inf: it did not); None looks for it
    flaws: np.ndarray | None = None  # a `Flaw`, or 0, for each measured value; found along with `clips_at`
    black: float | None = None  # the level that a denoiser is shown as 0; None takes that of the darkest parts
    light: Light = "stored"  # what was blurred: the values themselves, or the light that they stand for in sRGB
    is_estimated: bool = False  # whether the kernel was estimated pixel by pixel, or no blur was found

    def __post_init__(self) -> None:
        check_literals(self)
        if self.measured.ndim < 2 or self.measured.shape[2:] not in ((), (3,)) or np.iscomplexobj(self.measured):
            raise InputError(f"a blurred image must be real, and grey or RGB; this one has shape {self.measured.shape}")
        check_size(self.shape, MAX_PIXELS)
        if self.kernel.ndim != 2 or not np.isfinite(self.kernel).all() or not self.kernel.sum() > 0:
            raise InputError("the kernel must be a 2-D array of finite numbers with a positive sum")
        if self.kernel.shape[0] > self.shape[0] or self.kernel.shape[1] > self.shape[1]:
            raise InputError(
                f"the kernel ({size_text(self.kernel.shape)}) is larger than the image ({size_text(self.shape)})"
            )
        if self.flaws is not None and self.flaws.shape != self.measured.shape:
            raise InputError(f"the flaws are {size_text(self.flaws.shape)} but the image is {size_text(self.shape)}")
        if not (finite := np.isfinite(self.measured)).all():
            if not finite.any():
                raise InputError("the measurement holds no value that is finite")
            flaws = np.where(finite, 0 if self.flaws is None else self.flaws, Flaw.NOT_A_NUMBER).astype(np.uint8)
            object.__setattr__(self, "flaws", flaws)
            object.__setattr__(self, "measured", np.where(finite, self.measured, self.measured[finite].min()))

    @property
    def shape(self) -> tuple[int, int]:
        return self.measured.shape[0], self.measured.shape[1]

    @property
    def channels(self) -> Channels:
        return "colour" if self.measured.ndim == 3 else "grey"

    @cached_property
    def missing(self) -> np.ndarray | None:
        """The measured values that have a flaw."""
        return None if self.flaws is None or not self.flaws.any() else self.flaws > 0

    def flawed_pixels(self) -> np.ndarray | None:
        return (
            self.missing if self.missing is None or self.channels == "grey" else np.logical_or.reduce(self.missing, 2)
        )


@dataclass(frozen=True, eq=False)
class MriProblem(Problem):
    """y = mask . F(maps . x) + noise, with F the centred orthonormal FFT."""

    kind = "mri"

    measured: np.ndarray  # (coils, H, W) complex, centred, zero where not sampled
    mask: np.ndarray  # (H, W) bool, centred
    maps: np.ndarray | None = None  # (coils, H, W) complex, of root-sum-of-squares near 1; None for one coil
    # The result of several coils. True: the root-sum-of-squares of the completed k-space, noise and all. False: x
    # itself, as in SENSE. None: x, and as much of what the maps cannot explain as stands above the noise.
    completes_coils: bool | None = None

    def __post_init__(self) -> None:
        if self.measured.ndim != 3 or len(self.measured) > MAX_COILS:
            raise InputError(f"k-space must be (coils, height, width) with at most {MAX_COILS} coils")
        check_size(self.shape, MAX_KSPACE_PIXELS)
        if not np.isfinite(self.measured).all():
            raise InputError("the measurement holds values that are not finite")
        object.__setattr__(self, "mask", np.asarray(self.mask, bool))
        object.__setattr__(
            self, "measured", self.measured.astype(np.result_type(self.measured, np.complex64), copy=False)
        )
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

    def readout_axis(self) -> int | None:
        """The axis along which the mask's lines run, if it is made of whole lines."""
        rows, columns = self.mask.any(1), self.mask.any(0)
        if self.mask.sum() < 0.95 * rows.sum() * columns.sum():
            return None
        return 0 if rows.mean() >= columns.mean() else 1


def white_level(image: np.ndarray, full_scale: int = 0) -> float:
    """The value that counts as white: 1 for data that evidently run from 0 to 1, and otherwise their peak.

    A dark 8-bit picture, whose `full_scale` is 255, is dark; a dark 16-bit one is data that do not fill their type.
    """
    peak = float(np.abs(image).max() if np.iscomplexobj(image) else max(image.max(), -image.min()))
    return 1.0 if full_scale == 255 or peak == 0 or 0.25 <= peak <= 2 else peak


def thinned(shape: tuple[int, ...]) -> tuple[slice, slice]:
    """Evenly spaced pixels, few enough for a quick statistic of an image of any size."""
    return np.s_[:: shape[0] // THINNED_SIDE + 1, :: shape[1] // THINNED_SIDE + 1]


def check_literals(record: Any) -> None:
    """Refuse a dataclass with a value that its field's `Literal` does not list."""
    for name, allowed in literal_fields(record.__class__).items():
        if (value := getattr(record, name)) not in allowed:
            raise InputError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")


@cache
def literal_fields(record_type: Any) -> dict[str, tuple[str, ...]]:
    return {name: get_args(hint) for name, hint in get_type_hints(record_type).items() if get_origin(hint) is Literal}


def check_truth(truth: np.ndarray, shape: tuple[int, ...]) -> None:
    if truth.shape != shape:
        raise InputError(f"the truth is {size_text(truth.shape)} but the image is {size_text(shape)}")


def known_part(truth: np.ndarray) -> tuple[slice, slice]:
    """A truth may cover only the middle of its image, and have NaN around it."""
    lines = truth[:, truth.shape[1] // 2], truth[len(truth) // 2]
    rows, columns = (np.flatnonzero(~np.isnan(line.reshape(len(line), -1)[:, 0])) for line in lines)
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def size_text(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape))


def check_size(shape: tuple[int, int], most_pixels: int) -> None:
    if min(shape) < MIN_SIDE:
        raise InputError(f"{size_text(shape)} is too small: each side needs at least {MIN_SIDE} pixels")
    if shape[0] * shape[1] > most_pixels:
        raise InputError(f"{size_text(shape)} is past the limit of {most_pixels:,} pixels")
