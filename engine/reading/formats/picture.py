"""PNG, JPEG and BMP, upright and as grey or RGB, with or without alpha."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import imagecodecs
import imageio.v3 as iio
import numpy as np
from PIL import ExifTags, Image

from engine.errors import InputError
from engine.reading.entries import Entry, Reading


@contextmanager
def open_entries(path: Path, reading: Reading) -> Iterator[list[Entry]]:
    try:
        header = Image.open(path, formats=("PNG", "JPEG", "BMP"))
    except Image.DecompressionBombError:
        raise InputError(f"it is far past the limit of {reading.most_pixels:,} pixels") from None
    with header:
        reading.check_pixels((header.height, header.width))
        if header.format == "PNG":
            pixels = imagecodecs.png_decode(path.read_bytes())  # Pillow would cut 16-bit colour to 8 bits
        else:
            pixels = iio.imread(path, plugin="pillow", index=0, mode="L" if header.mode in ("1", "L") else "RGB")
        pixels = upright(pixels, header.getexif().get(ExifTags.Base.Orientation, 1))
        if header.mode == "P":
            pixels = without_false_colour(pixels)
    yield [
        Entry("image", pixels.shape, pixels.dtype, pixels.__getitem__, ("y,x,colour" if pixels.ndim == 3 else "y,x",))
    ]


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Undo an EXIF or TIFF orientation: 2 to 4 are mirror images, and 5 to 8 are those of the transpose."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def without_false_colour(pixels: np.ndarray) -> np.ndarray:
    """An image whose palette is all grey is a grey image."""
    is_grey = pixels.ndim == 3 and (pixels[..., :3] == pixels[..., :1]).all()
    return pixels[..., 2:] if is_grey else pixels
