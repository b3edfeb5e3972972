"""DICOM images: a file of one frame or several, or a folder that holds a series."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydicom import Dataset, uid
from pydicom.misc import is_dicom
from pydicom.pixels import apply_color_lut, apply_modality_lut, pixel_array

from engine.errors import InputError
from engine.reading.entries import Entry, Index, Reading, leading_places
from engine.reading.formats import dicom_codecs
from engine.reading.formats.dicom_frames import Frame, frame_count, read_dataset
from engine.reading.formats.dicom_series import Series, series_in
from engine.reading.origin import Header, Units

_NO_IMAGE = "this DICOM file holds no image, or is cut short"
_PIXEL_DATA = "PixelData", "FloatPixelData", "DoubleFloatPixelData"
_READ_WHOLE = uid.DeflatedExplicitVRLittleEndian, uid.ExplicitVRBigEndian


class _Decoded(NamedTuple):
    frame: Frame
    pixels: np.ndarray  # (rows, columns, samples), with white high
    units: Units  # from `pixels` to the modality's values


@contextmanager
def open_entries(path: Path, reading: Reading) -> Iterator[list[Entry]]:
    dicom_codecs.register()
    if not path.is_dir():
        header = _header_of(path)
        source = cache(partial(_pixel_source, path, header))
        yield [_entry("image", header, {"slice": frame_count(header)}, lambda n: _decoded(Frame(header, n), source()))]
        return
    found, others = series_in(path)
    if not found:
        raise InputError("this is a folder, and it holds no DICOM series")
    if others:
        reading.notes.append(f"left out, as no DICOM image of one frame: {others[0].name}" + " ..." * (len(others) > 1))
    yield [_series_entry(name, series) for name, series in found.items()]


def _header_of(path: Path) -> Dataset:
    header = read_dataset(path)
    if "Rows" not in header:
        raise InputError(_NO_IMAGE)
    return header


def _series_entry(name: str, series: Series) -> Entry:
    def decode(volume: int, place: int) -> _Decoded:
        dataset = read_dataset(series[volume][place], with_pixels=True)
        return _decoded(Frame(dataset), dataset)

    return _entry(name, _header_of(series[0][0]), {"volume": len(series), "slice": len(series[0])}, decode)


def _entry(name: str, header: Dataset, sizes: dict[str, int], decode: Callable[..., _Decoded]) -> Entry:
    latest = lru_cache(1)(decode)

    def at(index: Index) -> _Decoded:
        return latest(*leading_places(index, len(sizes)))

    return Entry(
        name,
        (*sizes.values(), header.Rows, header.Columns, header.SamplesPerPixel),
        np.dtype(float),
        lambda index: at(index).pixels,
        (",".join([*sizes, "y,x,colour"]),),
        {
            "rescale": lambda index: np.array(at(index).units),
            "affine": lambda index: at(index).frame.affine,
            "spacing": lambda index: at(index).frame.spacing,
        },
        Header("dicom", icc=header.get("ICCProfile") or b""),
    )


def _pixel_source(path: Path, header: Dataset) -> Path | Dataset:
    """From a path pydicom reads one frame alone, but only of a standard file that is not compressed as a whole."""
    if frame_count(header) > 1 and is_dicom(path) and header.file_meta.TransferSyntaxUID not in _READ_WHOLE:
        return path
    return read_dataset(path, with_pixels=True)


def _decoded(frame: Frame, source: Path | Dataset) -> _Decoded:
    header = frame.header
    if header.file_meta.TransferSyntaxUID in uid.MPEGTransferSyntaxes:
        raise InputError("it holds a video, which is not read; export its frames")
    if isinstance(source, Dataset) and not any(keyword in source for keyword in _PIXEL_DATA):
        raise InputError(_NO_IMAGE)
    pixels, units = pixel_array(source, index=frame.number), frame.rescale
    if header.PhotometricInterpretation == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, header)
    elif header.get("ModalityLUTSequence"):
        pixels = apply_modality_lut(pixels, header)
    if header.PhotometricInterpretation == "MONOCHROME1":  # the lowest value is white
        black = max(int(pixels.max()), 2**header.BitsStored - 1 if pixels.dtype.kind == "u" else 0)
        pixels = (black - pixels.astype(np.int64)).astype(f"u{pixels.itemsize}")
        units = Units(-units.scale, units.offset + units.scale * black)
    return _Decoded(frame, np.atleast_3d(pixels), units)
