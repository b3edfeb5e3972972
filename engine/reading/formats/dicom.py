"""DICOM images, of one frame or several."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pydicom
from pydicom.pixels import apply_color_lut, pixel_array

from engine.errors import InputError
from engine.reading.entries import Entry, Index, Reading


@contextmanager
def open_entries(path: Path, reading: Reading) -> Iterator[list[Entry]]:
    header = pydicom.dcmread(path, stop_before_pixels=True)
    if "Rows" not in header:
        raise InputError("this DICOM file holds no image, or is cut short")
    frames = range(int(header.get("NumberOfFrames") or 1))
    if header.get("RescaleSlope") not in (None, 1) or header.get("RescaleIntercept"):
        reading.notes.append("the stored integers are used; its rescale slope and intercept are not applied")

    def read(index: Index) -> np.ndarray:
        assert isinstance(index[0], int)
        pixels = pixel_array(path, index=index[0])
        if header.PhotometricInterpretation == "PALETTE COLOR":
            pixels = apply_color_lut(pixels, header)
        elif header.PhotometricInterpretation == "MONOCHROME1":  # the lowest value is white
            pixels = ~pixels if header.PixelRepresentation else (2**header.BitsStored - 1) - pixels
        return np.atleast_3d(pixels)

    shape = len(frames), header.Rows, header.Columns, header.SamplesPerPixel
    yield [Entry("image", shape, np.dtype(float), read, ("slice,y,x,colour",))]
