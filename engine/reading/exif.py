"""A photograph's EXIF data, less what describes the file that it came in."""

import struct

from PIL import Image
from PIL.ExifTags import IFD, Base

DESCRIPTIVE = (Base.ImageDescription, Base.Make, Base.Model, Base.Software, Base.DateTime, Base.Artist, Base.Copyright)
_LAYOUT = {  # TIFF's account of how the pixels are stored, and blocks that hold a second copy of the orientation
    *range(Base.NewSubfileType, Base.DocumentName),
    *(Base.StripOffsets, Base.SamplesPerPixel, Base.RowsPerStrip, Base.StripByteCounts, Base.PlanarConfiguration),
    *range(Base.Predictor, Base.WhitePoint),
    *range(Base.ColorMap, Base.ReferenceBlackWhite + 1),
    *(Base.XMLPacket, Base.InterColorProfile, Base.ImageResources),
}
_LONGEST = 65_000  # bytes: a JPEG holds it in one segment


def portable_exif(exif: Image.Exif) -> bytes:
    """For pixels that have been turned upright. The thumbnail, which shows the blurred image, is left behind."""
    try:
        return _upright_copy(exif)
    except (struct.error, TypeError, ValueError, AttributeError):  # cameras write values that do not fit their tags
        plain = Image.Exif()
        plain.update({tag: exif[tag] for tag in DESCRIPTIVE if isinstance(exif.get(tag), str)})
        return _upright_copy(plain)


def _upright_copy(exif: Image.Exif) -> bytes:
    kept = Image.Exif()
    for tag in exif.keys() - _LAYOUT:
        kept[tag] = exif.get_ifd(tag) if tag in (IFD.Exif, IFD.GPSInfo) else exif[tag]
    if not kept:
        return b""
    kept[Base.Orientation] = 1
    if IFD.Interop in (details := kept.get(IFD.Exif, {})):
        details[IFD.Interop] = exif.get_ifd(IFD.Interop)  # it says whether the colours are Adobe RGB
    if len(kept.tobytes()) > _LONGEST:
        details.pop(Base.MakerNote, None)
    return kept.tobytes()


def exif_for(saved: bytes, shape: tuple[int, ...]) -> Image.Exif:
    """`portable_exif`'s bytes, for an image of this shape."""
    exif = Image.Exif()
    exif.load(saved)
    if IFD.Exif in exif and Base.ExifImageWidth in (details := exif.get_ifd(IFD.Exif)):
        details[Base.ExifImageHeight], details[Base.ExifImageWidth] = shape[:2]
    return exif
