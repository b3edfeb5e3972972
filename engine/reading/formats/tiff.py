"""TIFF, including stacks and microscopy hyperstacks."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image
from PIL.ExifTags import Base
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, RESUNIT

from engine.errors import InputError
from engine.reading.entries import Entry, Index, Reading, check_unpacked, leading_places
from engine.reading.exif import DESCRIPTIVE, portable_exif
from engine.reading.formats.picture import upright, without_false_colour
from engine.reading.formats.tiff_calibration import Calibration, calibration_of
from engine.reading.origin import Header

_AXES = {"Z": "slice", "T": "time", "C": "channel"}
_AS_STORED = PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,)

Stack = list[tuple[str, int]]  # TIFF's letter and the length of each axis beyond the image
ReadPage = Callable[[tuple[int, ...]], np.ndarray]  # at a place in the stack: (Y, X, S)


@contextmanager
def open_entries(path: Path, reading: Reading) -> Iterator[list[Entry]]:
    with tifffile.TiffFile(path) as file:
        kinds = {(series.shape, series.axes, series.dtype) for series in file.series}
        if len(file.series) > 1 and len(kinds) == 1 and not _stack_of(file.series[0]) and not file.is_ome:
            # Pages that were appended one by one each call themselves an image.
            yield [_entry(file, 0, [("I", len(file.series))], lambda place: _reader(file, file.series[place[0]])(()))]
        else:
            yield [
                _entry(file, number, _stack_of(each), _reader(file, each)) for number, each in enumerate(file.series)
            ]


def _stack_of(series: tifffile.TiffPageSeries) -> Stack:
    return [(code, size) for code, size in zip(series.axes, series.shape, strict=True) if code not in "YXS"]


def _reader(file: tifffile.TiffFile, series: tifffile.TiffPageSeries) -> ReadPage:
    stacked = [axis for axis, code in enumerate(series.axes) if code not in "YXS"]
    stack = tuple(series.shape[axis] for axis in stacked)
    unpacked = cache(series.asarray)

    def read(place: tuple[int, ...]) -> np.ndarray:
        axes = "".join(code for code in series.axes if code in "YXS")
        if len(series.pages) == math.prod(stack) > 1:
            pixels = series.asarray(key=int(np.ravel_multi_index(place, stack)))
            axes = series.keyframe.axes
        elif stack and series.dataoffset is not None:  # ImageJ lists only the first page of a stack past 4 GB
            stored = np.dtype(file.byteorder + series.dtype.char)
            mapped = np.memmap(file.filehandle.path, stored, "r", series.dataoffset, series.shape)
            pixels = np.moveaxis(mapped, stacked, range(len(stack)))[place]
        else:
            check_unpacked(series.shape)
            pixels = np.moveaxis(unpacked(), stacked, range(len(stack)))[place]
        return np.atleast_3d(pixels.transpose([axes.index(code) for code in "YXS" if code in axes]))

    return read


def _entry(file: tifffile.TiffFile, number: int, stack: Stack, read_page: ReadPage) -> Entry:
    series = file.series[number]
    page, dtype = series.keyframe, series.dtype
    names = [_AXES.get(code, f"page{axis or ''}") for axis, (code, _) in enumerate(stack)]
    readings = _readings_of_samples(page, names)
    samples_at = len(stack) + (0 if "SY" in page.axes else 2)
    is_inverted = page.photometric == PHOTOMETRIC.MINISWHITE

    def read(index: Index) -> np.ndarray:
        pixels = _colours(read_page(leading_places(index, len(stack))), page, has_alpha=readings[0] == "colour")
        pixels = upright(pixels, page.tags.valueof("Orientation", 1))
        return np.moveaxis(pixels, 2, samples_at - len(stack))[index[len(stack) :]]

    def with_samples(others: list, samples: object) -> list:
        return [*others[:samples_at], samples, *others[samples_at:]]

    calibration = calibration_of(file, page, number)
    calibration.codes = dict(zip(names, (code for code, _ in stack), strict=True)) | dict.fromkeys(readings, "S")
    if page.photometric in _AS_STORED:
        calibration.photometric, calibration.extrasamples = int(page.photometric), list(map(int, page.extrasamples))
    top = np.iinfo(dtype).max if dtype.kind == "u" else {"b": 1, "i": -1}.get(dtype.kind, 0)  # a value plus its inverse
    return Entry(
        f"image {number}",
        tuple(with_samples([*(size for _, size in stack), page.imagelength, page.imagewidth], page.samplesperpixel)),
        dtype,
        read,
        tuple(",".join(with_samples([*names, "y", "x"], name)) for name in readings),
        {"spacing": lambda _: calibration.spacing(), "rescale": lambda _: np.array([-1, top]) if is_inverted else None},
        _header(file, page, calibration),
    )


def _readings_of_samples(page: tifffile.TiffPage, taken: list[str]) -> list[str]:
    """What the samples of a pixel may be, the likeliest first: colours, with an alpha at most, or separate data."""
    colours = 3 if page.photometric == PHOTOMETRIC.RGB else 1
    if page.photometric not in _AS_STORED or page.samplesperpixel == colours:
        return ["colour"]
    if page.samplesperpixel > colours + 1 or tuple(page.extrasamples) not in _ALPHAS:
        return ["band" if "channel" in taken else "channel"]
    # Unless told otherwise, tifffile labels any four planes RGBA.
    assert page.dtype is not None
    is_unlike_a_picture = page.dtype.kind == "f" or ("SY" in page.axes and page.dtype != np.uint8)
    if colours == 3 and is_unlike_a_picture and page.extrasamples[0] == EXTRASAMPLE.UNASSALPHA:
        return ["band" if "slice" in taken else "slice", "colour"]
    return ["colour"]


def _header(file: tifffile.TiffFile, page: tifffile.TiffPage, calibration: Calibration) -> Header:
    return Header(
        "tiff",
        calibration.packed(),
        premultiplied=tuple(page.extrasamples) == (EXTRASAMPLE.ASSOCALPHA,),
        icc=page.iccprofile or b"",
        exif=_exif(file, page),
        dpi=calibration.per_unit() if calibration.unit == RESUNIT.INCH else None,
    )


def _exif(file: tifffile.TiffFile, page: tifffile.TiffPage) -> bytes:
    exif = Image.Exif()
    if "ExifTag" in page.tags or "GPSTag" in page.tags:
        with suppress(OSError, SyntaxError), Image.open(file.filehandle.path) as picture:  # if Pillow knows its type
            return portable_exif(picture.getexif())
    is_own_text = not (file.is_shaped or file.is_imagej or file.is_ome)  # or else the description is their metadata
    for tag in DESCRIPTIVE if is_own_text else set(DESCRIPTIVE) - {Base.ImageDescription, Base.Software}:
        if isinstance(text := page.tags.valueof(int(tag)), str):
            exif[tag] = text
    return portable_exif(exif)


def _is_palette(page: tifffile.TiffPage) -> bool:
    """ImageJ stores counts, and its look-up table only tints them on the screen."""
    return page.photometric == PHOTOMETRIC.PALETTE and not page.is_imagej


def _colours(pixels: np.ndarray, page: tifffile.TiffPage, has_alpha: bool) -> np.ndarray:
    if _is_palette(page) and page.colormap is not None:
        table = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        return without_false_colour(table.astype(np.uint8)[pixels[..., 0]])
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        inverted = -pixels if pixels.dtype.kind == "f" else ~pixels
        return np.dstack([inverted[..., :1], pixels[..., 1:]]) if has_alpha else inverted
    if page.photometric == PHOTOMETRIC.SEPARATED and pixels.dtype.kind == "u":
        light = ~pixels[..., :3] * (~pixels[..., 3:4] / np.float32(np.iinfo(pixels.dtype).max))
        return np.dstack([light.round().astype(pixels.dtype), pixels[..., 4:5]])
    decoded_to_rgb = page.photometric == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG
    if page.photometric not in (*_AS_STORED, PHOTOMETRIC.PALETTE) and not decoded_to_rgb:
        raise InputError("its colour space is not grey, RGB, CMYK or a palette; convert it to one of those")
    return pixels
