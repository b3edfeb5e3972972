"""Images, masks and plain matrices from any supported file."""

import math
from pathlib import Path

import numpy as np

from engine.errors import InputError
from engine.limits import MIN_SIDE
from engine.problem import size_text
from engine.reading.arrays import choose_entry, opened, read_plane, single_precision
from engine.reading.entries import Entry, Loaded, Reading

LAYOUTS = (
    "y,x,colour",
    "colour,y,x",
    "slice,y,x",
    "y,x,slice",
    "slice,y,x,colour",
    "slice,colour,y,x",
    "y,x,colour,slice",
    "volume,slice,y,x",
    "y,x,slice,volume",
    "time,slice,channel,y,x",
)
# What arrays are customarily called in a file that holds several.
_MEASURED_NAMES = ("measured", "blurred", "blurry", "y", "image", "img", "data", "sci")
FASTMRI_TARGETS = ("reconstruction_esc", "reconstruction_rss")
TRUTH_NAMES = (*FASTMRI_TARGETS, "truth", "gt", "sharp", "reference", "ref", "x", "image", "img")
CENTRES = ("middle", "corner")
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def read_image(file: str | Path, reading: Reading | None = None) -> Loaded:
    """Float32, (H, W) or (H, W, 3). Integers of up to 16 bits are divided by their type's maximum; none is clipped."""
    reading = reading or Reading()
    names = TRUTH_NAMES if reading.role == "truth" else _MEASURED_NAMES
    with opened(file, reading) as entries:
        entry = choose_entry(entries, reading, names, lambda e: (is_plane(e) + (e.dtype.kind != "c"), size_of(e)))
        return image_of(entry, reading)


def image_of(entry: Entry, reading: Reading) -> Loaded:
    plane = read_plane(entry, reading, LAYOUTS)
    stored = real_part(plane.array)
    # No sensor fills a wider type: its maximum would only push the values to the edge of single precision.
    full_scale = int(np.iinfo(stored.dtype).max) if stored.dtype.kind in "iu" and stored.itemsize <= 2 else 0
    colour, alpha = _split_alpha(stored)

    def scaled(values: np.ndarray) -> np.ndarray:
        single = single_precision(values)
        single /= np.float32(full_scale or 1)
        return single

    extras = plane.extras if alpha is None else plane.extras | {"alpha": scaled(alpha)}
    return Loaded(scaled(colour), extras, full_scale, origin=plane.origin)


def read_matrix(file: str | Path) -> np.ndarray:
    """Float64, two-dimensional, with the values as stored."""
    reading = Reading()
    with opened(file, reading) as entries:
        entry = choose_entry(entries, reading, (), lambda e: (size_of(e),))
        matrix = real_part(read_plane(entry, reading, ()).array)
        if reading.choices or matrix.ndim != 2:
            raise InputError("it must hold one matrix and nothing else")
        return matrix.astype(np.float64)


def read_mask(file: str | Path, shape: tuple[int, int], reading: Reading | None = None) -> Loaded:
    """Boolean and centred. A single row or column stands for whole lines."""
    reading = reading or Reading()

    def fitness(entry: Entry) -> tuple[int, ...]:
        return ((entry.shape == shape) + (entry.dtype.kind != "c"), is_plane(entry) or size_of(entry) in shape)

    with opened(file, reading) as entries:
        entry = choose_entry(entries, reading, ("mask",), fitness)
        stored = read_plane(entry, reading, LAYOUTS).array
        values = np.abs(grey(stored))
        # A picture's black is seldom exactly 0 after JPEG compression; in an array any weight means sampled.
        mask = _fit_mask(values > (values.max() / 2 if stored.dtype == np.uint8 else 0), shape)
        if not mask.any():
            raise InputError("the mask is empty: no k-space value is sampled")
        middle = tuple(slice(side // 2 - side // 32 - 1, side // 2 + side // 32 + 2) for side in shape)
        shifted = np.fft.fftshift(mask)
        in_corner = bool(shifted[middle].mean() > max(mask[middle].mean() + 0.05, 0.9))
        return Loaded(shifted if reading.choose("centre", CENTRES, in_corner, quiet=not in_corner) else mask)


def grey(image: np.ndarray) -> np.ndarray:
    colour, _ = _split_alpha(image)
    return colour if colour.ndim == 2 else colour @ _LUMA


def is_plane(entry: Entry, least: int = MIN_SIDE) -> bool:
    return sum(side >= least for side in entry.shape) >= 2


def size_of(entry: Entry) -> int:
    return math.prod(entry.shape)


def real_part(array: np.ndarray) -> np.ndarray:
    if np.iscomplexobj(array) and np.abs(array.imag).max() > 1e-6 * np.abs(array.real).max():
        raise InputError("its values are complex; if it is k-space, open it as MRI")
    return array.real


def _split_alpha(image: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    if image.ndim == 2:
        return image, None
    channels = image.shape[2]
    return image[..., 0] if channels < 3 else image[..., :3], image[..., -1] if channels in (2, 4) else None


def _fit_mask(mask: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    # Whole columns fit any height, which matters once readout oversampling is removed.
    for candidate in (mask, mask[:1] if (mask == mask[:1]).all() else mask, mask.T if 1 in mask.shape else mask):
        if candidate.shape in (shape, (1, shape[1]), (shape[0], 1)):
            return np.broadcast_to(candidate, shape).copy()
    raise InputError(f"the mask is {size_text(mask.shape)} but the k-space is {size_text(shape)}")
