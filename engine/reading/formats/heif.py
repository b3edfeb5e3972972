"""HEIC and HEIF photographs: the primary image, upright, in all its bits."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from engine.reading.entries import Entry, Reading, optional_library
from engine.reading.exif import portable_exif
from engine.reading.origin import Header


@contextmanager
def open_entries(path: Path, reading: Reading) -> Iterator[list[Entry]]:
    photo = optional_library("pi_heif", "photos").open_heif(path, convert_hdr_to_8bit=False)
    exif = Image.Exif()
    exif.load(photo.info.get("exif") or b"")
    header = Header(
        is_picture=True,
        premultiplied=photo.premultiplied_alpha,
        icc=photo.info.get("icc_profile") or b"",
        exif=portable_exif(exif),
    )
    width, height = photo.size
    shape, dtype = (height, width, 3), np.dtype(np.uint8)
    yield [Entry("image", shape, dtype, lambda _: np.atleast_3d(np.array(photo)), ("y,x,colour",), header=header)]
