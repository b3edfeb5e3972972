"""PNG, JPEG and WebP: one image to look at, with its source's colour profile and EXIF data."""

import io
import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image, PngImagePlugin

from engine.files.atomic import atomic_write
from engine.files.volume import Volume
from engine.reading.endings import ending
from engine.reading.exif import exif_for
from engine.reading.origin import Units

_AFTER_HEADER = 33  # bytes: a PNG's signature and its IHDR chunk
_METRES_PER_INCH = 0.0254


def write(path: Path, volume: Volume) -> None:
    is_png, is_jpeg = ending(path) == ".png", ending(path) in (".jpg", ".jpeg")
    bits = (volume.bits or (8 if volume.source.full_scale == 255 else 16)) if is_png else 8
    pixels = levels(volume, bits, with_alpha=not is_jpeg)
    exif = exif_for(volume.header.exif, pixels.shape).tobytes() if volume.header.exif else b""
    with atomic_write(path) as scratch:
        if is_png:
            encoded = memoryview(imagecodecs.png_encode(pixels, level=3))  # Pillow cannot write 16-bit colour
            with scratch.open("wb") as file:
                file.writelines([encoded[:_AFTER_HEADER], _png_chunks(volume, exif), encoded[_AFTER_HEADER:]])
        else:
            coding = {"quality": 95, "subsampling": 0} if is_jpeg else {"lossless": True, "exact": True}
            said = {"icc_profile": volume.icc, "exif": exif, "dpi": volume.header.dpi or (0, 0)}
            Image.fromarray(pixels).save(scratch, "JPEG" if is_jpeg else "WEBP", **coding, **said)


def levels(volume: Volume, bits: int, with_alpha: bool) -> np.ndarray:
    """Counts stay counts where they fit. Anything else is stretched so that its white is white."""
    plane, full_scale, top = volume.first, volume.source.full_scale, 2**bits - 1
    image, alpha = volume.real(plane), plane.alpha
    if alpha is not None and volume.header.premultiplied:
        image = (image.T / np.where(alpha > 0, alpha, 1).T).T
    are_counts = 255 < full_scale <= top and plane.units in (Units(), Units(full_scale))
    white = top / full_scale if are_counts else plane.white
    if not are_counts and white != 1:
        white = max(white, float(image.max()))
        volume.note(f"White in the file stands for {plane.units.scale * white + plane.units.offset:.6g}")
    pixels = volume.rounded(np.divide(image, white / top, dtype=np.float32), f"uint{bits}")
    if alpha is None or not with_alpha:
        return pixels
    return np.dstack([pixels, volume.rounded(alpha.clip(0, 1) * top, pixels.dtype)])


def _png_chunks(volume: Volume, exif: bytes) -> bytes:
    chunks = io.BytesIO()
    chunks.write(volume.native("png"))
    if profile := volume.icc:
        PngImagePlugin.putchunk(chunks, b"iCCP", b"ICC profile\0\0", zlib.compress(profile))
    if exif:
        PngImagePlugin.putchunk(chunks, b"eXIf", exif.removeprefix(b"Exif\0\0"))
    if dpi := volume.header.dpi:
        across, down = (round(each / _METRES_PER_INCH) for each in dpi)
        PngImagePlugin.putchunk(chunks, b"pHYs", struct.pack(">IIB", across, down, 1))
    return chunks.getvalue()
