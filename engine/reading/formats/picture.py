"""PNG, JPEG, BMP, WebP and GIF, upright and as grey or RGB, with or without alpha."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, PngImagePlugin

from engine.errors import InputError
from engine.reading.entries import Entry, Index, Reading
from engine.reading.exif import portable_exif
from engine.reading.origin import Header

PNG_SIGNATURE_BYTES = 8
_COLOUR_CHUNKS = (b"gAMA", b"cHRM", b"sRGB", b"cICP")  # PNG's ways to name a colour space without a profile


@contextmanager
def open_entries(path: Path, reading: Reading) -> Iterator[list[Entry]]:
    try:
        picture = Image.open(path, formats=("PNG", "JPEG", "BMP", "WEBP", "GIF"))
    except Image.DecompressionBombError:
        raise InputError(f"it is far past the limit of {reading.most_pixels:,} pixels") from None
    with picture:
        reading.check_pixels((picture.height, picture.width))
        exif = picture.getexif()
        orientation = exif.get(ExifTags.Base.Orientation, 1)
        # A JPEG's further images are previews and depth maps.
        frames = getattr(picture, "n_frames", 1) if picture.format in ("PNG", "WEBP", "GIF") else 1
        has_alpha, is_grey, is_palette = picture.has_transparency_data, picture.mode in ("1", "L"), picture.mode == "P"

        def read(index: Index) -> np.ndarray:
            assert isinstance(index[0], int)
            if picture.format == "PNG" and frames == 1:
                pixels = imagecodecs.png_decode(path.read_bytes())  # Pillow would cut 16-bit colour to 8 bits
            else:
                picture.seek(index[0])
                pixels = np.asarray(picture.convert("RGBA" if has_alpha else "L" if is_grey else "RGB"))
            pixels = upright(np.atleast_3d(pixels), orientation)
            return without_false_colour(pixels) if is_palette and frames == 1 else pixels

        dpi = picture.info.get("dpi", (0, 0))[:: -1 if orientation in (5, 6, 7, 8) else 1]
        header = Header(
            "png",
            _colour_chunks(path) if picture.format == "PNG" else b"",
            is_picture=True,
            icc=picture.info.get("icc_profile") or b"",
            exif=portable_exif(exif),
            dpi=(float(dpi[0]), float(dpi[1])) if all(each > 0 for each in dpi) else None,
        )
        shape = frames, picture.height, picture.width, len(picture.getbands())
        yield [Entry("image", shape, np.dtype(np.uint8), read, ("frame,y,x,colour",), header=header)]


def _colour_chunks(path: Path) -> bytes:
    kept = io.BytesIO()
    with path.open("rb") as file:
        file.seek(PNG_SIGNATURE_BYTES)
        chunks = PngImagePlugin.ChunkStream(file)
        while (chunk := chunks.read())[0] != b"IDAT":
            name, start, length = chunk
            if name in _COLOUR_CHUNKS:
                PngImagePlugin.putchunk(kept, name, file.read(length))
            file.seek(start + length + 4)  # past its checksum
    return kept.getvalue()


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Undo an EXIF or TIFF orientation: 2 to 4 are mirror images, and 5 to 8 are those of the transpose."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def without_false_colour(pixels: np.ndarray) -> np.ndarray:
    """An image whose palette is all grey is a grey image."""
    is_grey = pixels.ndim == 3 and (pixels[..., :3] == pixels[..., :1]).all()
    return pixels[..., 2:] if is_grey else pixels
