"""Arrays as they are shown. Only the pixels on screen are converted, so a large image costs no more than a small."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QImage

from engine.models.tones import SRGB
from engine.problem import Region

Levels = tuple[float, float]
Shading = Literal["grey", "signed", "phase"]
SAMPLE_SIDE = 160
MOST_THUMBNAIL_SIDE = 1024

_STOPS = {
    "grey": ("#000000", "#ffffff"),
    "signed": ("#053061", "#4393c3", "#f7f7f7", "#e08214", "#7f3b08"),
    "phase": ("#e2d9e2", "#5e80ba", "#2f1436", "#b25652", "#e2d9e2"),  # ends alike, since phase wraps
}


@dataclass(frozen=True, eq=False)
class Picture:
    read: Callable[[slice, slice], np.ndarray]  # real values at rows and columns counted from the corner of `region`
    region: Region  # where it lies in the whole image
    levels: Levels | None = None  # None follows the user's window and level
    shading: Shading = "grey"

    @classmethod
    def of(cls, image: np.ndarray, region: Region | None = None) -> "Picture":
        """A real image, or the magnitude of a complex one."""
        part = np.abs if np.iscomplexobj(image) else np.asarray
        top, left = region[:2] if region else (0, 0)
        return cls(lambda rows, columns: part(image[rows, columns]), Region(top, left, *image.shape[:2]))

    @classmethod
    def phase(cls, image: np.ndarray) -> "Picture":
        whole = Region(0, 0, *image.shape[:2])
        return cls(lambda rows, columns: np.angle(image[rows, columns]), whole, (-math.pi, math.pi), "phase")

    def with_brightness(self, grey: np.ndarray, region: Region) -> "Picture":
        """The part inside `region`, in its own colours but as light as `grey`, which may have fewer pixels."""
        part = self.within(region)

        def read(rows: slice, columns: slice) -> np.ndarray:
            down = np.arange(region.height)[rows] * grey.shape[0] // region.height
            across = np.arange(region.width)[columns] * grey.shape[1] // region.width
            values, brightness = part.read(rows, columns), grey[down][:, across]
            return brightness if values.ndim == 2 else values + (brightness - _grey_like(values, brightness))[..., None]

        return replace(part, read=read)

    def overlaid(self, parts: Sequence["Picture"]) -> "Picture":
        """With these pictures laid on it, the last on top. They must lie within it."""

        def read(rows: slice, columns: slice) -> np.ndarray:
            values, (top, left, height, width) = _packed(self.read(rows, columns)), self.region
            for part in parts:
                down, own_rows = _meeting(range(top, top + height)[rows], part.region.slices[0])
                across, own_columns = _meeting(range(left, left + width)[columns], part.region.slices[1])
                _copy(part.read(own_rows, own_columns), values[down, across])
            return values

        return replace(self, read=read)

    def sample(self) -> np.ndarray:
        """Enough finite values for statistics."""
        step = math.ceil(math.sqrt(self.region.height * self.region.width) / SAMPLE_SIDE)
        values = self.read(slice(None, None, step), slice(None, None, step))
        return values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)

    def at(self, row: int, column: int) -> np.ndarray | None:
        """The one or three values at a pixel of the whole image."""
        row, column = row - self.region.top, column - self.region.left
        if not (0 <= row < self.region.height and 0 <= column < self.region.width):
            return None
        return self.read(slice(row, row + 1), slice(column, column + 1)).ravel()

    def within(self, region: Region) -> "Picture":
        """The part inside `region`, which must lie within this picture."""
        top, left = region.top - self.region.top, region.left - self.region.left

        def read(rows: slice, columns: slice) -> np.ndarray:
            return self.read(_shifted(rows, top, region.height), _shifted(columns, left, region.width))

        return replace(self, read=read, region=region)

    def minus(self, other: "Picture") -> "Picture | None":
        """The signed difference where both have pixels."""
        if (shared := overlap(self.region, other.region)) is None:
            return None
        first, second = self.within(shared), other.within(shared)

        def read(rows: slice, columns: slice) -> np.ndarray:
            a, b = first.read(rows, columns), second.read(rows, columns)
            difference = a - b if a.ndim == b.ndim else np.atleast_3d(a) - np.atleast_3d(b)
            return (difference + math.pi) % math.tau - math.pi if self.shading == "phase" else difference

        return Picture(read, shared).signed()

    def signed(self) -> "Picture":
        """Shaded about zero, out to all but the largest values."""
        reach = float(np.percentile(np.abs(self.sample()), 99.5)) or 1.0
        return replace(self, levels=(-reach, reach), shading="signed")

    def rendered(self, step: int, levels: Levels) -> QImage:
        """Every `step`th pixel. Colour stays colour under any shading."""
        low, high = self.levels or levels
        with np.errstate(all="ignore"):  # a diverged run holds infinities and NaN
            shades = _packed(self.read(slice(None, None, step), slice(None, None, step)))
            shades -= np.float32(low)
            shades *= 256 / (high - low)
            pixels = shades.clip(0, 255, out=shades).astype(np.uint8)
        layout = QImage.Format.Format_RGB888 if pixels.ndim == 3 else QImage.Format.Format_Indexed8
        image = QImage(pixels.data, pixels.shape[1], pixels.shape[0], pixels.strides[0], layout)
        if pixels.ndim == 2:
            image.setColorTable(_colour_table(self.shading))
        return image.convertToFormat(QImage.Format.Format_RGB32)


def automatic_levels(picture: Picture) -> Levels:
    """0 to 1 for an ordinary photograph. Dark data, and data in other units, are stretched to their own range."""
    values = picture.sample()
    low, middle, high = (float(value) for value in np.percentile(values, (0.1, 50, 99.8)))
    if 0.5 <= high <= 1.3 and middle > -0.1:
        return 0.0, 1.0
    if 0 <= low < 0.2 * high or low < 0 < middle:  # black stays at zero, unless the data sit on an offset
        low = 0.0
    if high <= low:
        low, high = min(float(values.min()), 0), float(values.max())
    return low, (low + 1.1 * (high - low) if high > low else low + 1)  # restoring raises the peaks


def thumbnail_of(array: np.ndarray, side: int) -> QImage:
    """From black to its largest value, within a square of this side."""
    step = math.ceil(max(array.shape) / MOST_THUMBNAIL_SIDE)
    image = Picture.of(array).rendered(step, (0, float(np.abs(array).max()) or 1))
    # Shrinking averages, or a mask's lines would alias; enlarging keeps a kernel's pixels square.
    modes = Qt.TransformationMode
    mode = modes.SmoothTransformation if max(image.width(), image.height()) > side else modes.FastTransformation
    return image.scaled(side, side, Qt.AspectRatioMode.KeepAspectRatio, mode)


def marks(mask: np.ndarray, step: int, colour: QColor) -> QImage:
    """One pixel for each `step` x `step` block, coloured if any of the block is set and otherwise clear."""
    for axis in (1, 0):
        mask = np.logical_or.reduceat(mask, np.arange(0, mask.shape[axis], step), axis)
    pixels = np.ascontiguousarray(mask, np.uint8)
    image = QImage(pixels.data, pixels.shape[1], pixels.shape[0], pixels.strides[0], QImage.Format.Format_Indexed8)
    image.setColorTable([0, colour.rgba()])
    return image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)


def overlap(a: Region, b: Region) -> Region | None:
    top, left = max(a.top, b.top), max(a.left, b.left)
    height = min(a.top + a.height, b.top + b.height) - top
    width = min(a.left + a.width, b.left + b.width) - left
    return Region(top, left, height, width) if height > 0 and width > 0 else None


def _grey_like(colours: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The colours mixed as stored or in linear light, whichever `wanted` was made from. The other would tint it."""
    from engine.estimation.compression import LUMA  # its module would delay the launch

    weights, few = LUMA.astype(np.float32), np.s_[::8, ::8]

    def mixed(values: np.ndarray, is_linear: bool) -> np.ndarray:
        return SRGB.encoded(SRGB.decoded(values) @ weights) if is_linear else values @ weights

    stored, linear = (np.nansum(np.abs(mixed(colours[few], each) - wanted[few])) for each in (False, True))
    return mixed(colours, linear < stored)


def _shifted(part: slice, offset: int, length: int) -> slice:
    start, stop, step = part.indices(length)
    return slice(start + offset, stop + offset, step)


def _packed(values: np.ndarray) -> np.ndarray:
    _copy(values, packed := np.empty(values.shape, np.float32))
    return packed


def _copy(values: np.ndarray, into: np.ndarray) -> None:
    """Spaced colour pixels go twice as fast a channel at a time."""
    if values.ndim == 2 or values[:1].flags.c_contiguous:
        into[...] = values
        return
    for channel in range(values.shape[2]):
        into[..., channel] = values[..., channel]


def _meeting(wanted: range, span: slice) -> tuple[slice, slice]:
    """The `wanted` pixels that lie in `span`: by their place among the wanted, and counted from its start."""
    among = slice(bisect_left(wanted, span.start), bisect_left(wanted, span.stop))
    met = wanted[among]
    return among, slice(met.start - span.start, met.stop - span.start, met.step) if met else slice(0)


@cache
def _colour_table(shading: Shading) -> list[int]:
    stops = np.array([QColor(stop).getRgb() for stop in _STOPS[shading]])
    channels = [np.interp(np.arange(256), np.linspace(0, 255, len(stops)), stops[:, index]) for index in range(3)]
    return [QColor(*map(round, colour)).rgb() for colour in zip(*channels, strict=True)]
