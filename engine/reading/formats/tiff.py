"""TIFF, including stacks and microscopy hyperstacks."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC

from engine.errors import InputError
from engine.reading.entries import Entry, Index, Reading, check_unpacked
from engine.reading.formats.picture import upright, without_false_colour

_AXES = {"Z": "slice", "T": "time", "C": "channel"}


@contextmanager
def open_entries(path: Path, reading: Reading) -> Iterator[list[Entry]]:
    with tifffile.TiffFile(path) as file:
        yield [_entry(f"image {number}", series) for number, series in enumerate(file.series)]


def _entry(name: str, series: tifffile.TiffPageSeries) -> Entry:
    page = series.keyframe
    stacked = [axis for axis, code in enumerate(series.axes) if code not in "YXS"]
    stack = tuple(series.shape[axis] for axis in stacked)
    names = [_AXES.get(series.axes[axis], f"page{axis or ''}") for axis in stacked]
    orientation = page.tags.valueof("Orientation", 1)

    def read(index: Index) -> np.ndarray:
        place = index[: len(stack)]
        if len(series.pages) == math.prod(stack) > 1:
            pixels = series.asarray(key=int(np.arange(len(series.pages)).reshape(stack)[place]))
            axes = page.axes
        else:
            check_unpacked(series.shape)
            pixels = np.moveaxis(series.asarray(), stacked, range(len(stack)))[place]
            axes = "".join(code for code in series.axes if code in "YXS")
        pixels = np.atleast_3d(pixels.transpose([axes.index(code) for code in "YXS" if code in axes]))
        return upright(_colours(pixels, page), orientation)[index[len(stack) :]]

    # More samples than RGBA has are separate channels, of which one is chosen.
    last = "channel" if page.samplesperpixel > 4 and page.photometric != PHOTOMETRIC.SEPARATED else "colour"
    shape = (*stack, page.imagelength, page.imagewidth, page.samplesperpixel)
    return Entry(name, shape, series.dtype, read, (",".join([*names, "y", "x", last]),))


def _colours(pixels: np.ndarray, page: tifffile.TiffPage) -> np.ndarray:
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        table = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        return without_false_colour(table.astype(np.uint8)[pixels[..., 0]])
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        return -pixels if pixels.dtype.kind == "f" else ~pixels
    if page.photometric == PHOTOMETRIC.SEPARATED and pixels.dtype.kind == "u":
        light = ~pixels[..., :3] * (~pixels[..., 3:4] / np.float32(np.iinfo(pixels.dtype).max))
        return np.dstack([light.round().astype(pixels.dtype), pixels[..., 4:5]])
    decoded_to_rgb = page.photometric == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG
    if page.photometric not in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB) and not decoded_to_rgb:
        raise InputError("its colour space is not grey, RGB, CMYK or a palette; convert it to one of those")
    return pixels
