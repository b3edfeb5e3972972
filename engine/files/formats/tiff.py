"""TIFF, with a TIFF source's axes, samples and calibration."""

from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image
from PIL.ExifTags import IFD, Base
from tifffile import EXTRASAMPLE, PHOTOMETRIC, RESUNIT

from engine.files.atomic import atomic_write
from engine.files.volume import Volume
from engine.reading.exif import DESCRIPTIVE, exif_for
from engine.reading.formats.tiff_calibration import Calibration
from engine.reading.origin import Units
from engine.stacks.slices import Plane

_CODES = {"y": "Y", "x": "X", "colour": "S", "slice": "Z", "time": "T", "channel": "C"}
_TAGS = [tag for tag in DESCRIPTIVE if tag not in (Base.ImageDescription, Base.Software)]  # tifffile writes those two
_BY_PLACE = ("LUTs", "Ranges", "Labels", "Channel")  # metadata that hold only while every place is there


def write(path: Path, volume: Volume) -> None:
    calibration = Calibration.unpacked(packed) if (packed := volume.native("tiff")) else _calibration_for(volume)
    has_channels = volume.is_colour or volume.first.alpha is not None
    axes = volume.axes(with_alpha=True) if packed else [*volume.sizes, "y", "x", *["colour"] * has_channels]
    codes = "".join((_CODES | calibration.codes).get(axis, "Q") for axis in axes)
    dtype = _type_for(volume)
    array = volume.gathered(axes, lambda plane: _stored(volume, plane, dtype))
    options = _samples(volume, calibration, codes) | _description(volume, calibration, codes, array)
    if calibration.resolution:
        options |= {"resolution": list(map(tuple, calibration.resolution)), "resolutionunit": calibration.unit}
    exif = exif_for(volume.header.exif, volume.first.image.shape)
    has_details = IFD.Exif in exif or IFD.GPSInfo in exif
    with atomic_write(path) as scratch:
        if has_details and array.dtype == np.uint8 and codes in ("YX", "YXS") and not volume.header.premultiplied:
            dpi = {"dpi": volume.header.dpi} if volume.header.dpi else {}  # only Pillow writes EXIF's own directories
            Image.fromarray(array).save(scratch, "TIFF", exif=exif, icc_profile=volume.icc or None, **dpi)
            return
        if has_details:
            volume.note("Of the EXIF data only the camera, the date and the credits are kept; .png keeps them all")
        tags = [(int(tag), "s", 0, exif[tag].encode(), True) for tag in _TAGS if isinstance(exif.get(tag), str)]
        tifffile.imwrite(scratch, array, iccprofile=volume.icc or None, extratags=tags, **options)


def _type_for(volume: Volume) -> np.dtype:
    """Single precision loses nothing, but the programs that open colour and 8-bit pictures cannot read it."""
    if volume.bits:
        return np.dtype(np.float32 if volume.bits == 32 else f"uint{volume.bits}")
    full_scale, units = volume.source.full_scale, volume.first.units
    are_counts = units == Units(full_scale) or (volume.native("tiff") and abs(units.scale) == full_scale)
    is_picture = full_scale == 255 or (full_scale == 65535 and (volume.is_colour or volume.first.alpha is not None))
    return np.min_scalar_type(full_scale) if are_counts and is_picture else np.dtype(np.float32)


def _stored(volume: Volume, plane: Plane, dtype: np.dtype) -> np.ndarray:
    values = volume.own(plane, with_alpha=True).astype(np.float32, copy=False)
    if dtype.kind == "f":
        return values
    top, full_scale = np.iinfo(dtype).max, volume.source.full_scale
    if volume.header.is_picture:
        gain = float(top)
    elif (
        0 < full_scale <= top and abs(plane.units.scale) == full_scale and not (full_scale == 255 and volume.is_colour)
    ):
        gain = 1.0
    else:  # other bits than the source's were asked for
        gain = top / abs(volume.scene.white * plane.units.scale)
        if gain != 1:
            volume.note(f"White in the file stands for {top / gain:.6g}")
    stored = volume.rounded(values * np.float32(gain), dtype)
    if volume.header.premultiplied and plane.alpha is not None:  # no colour can exceed its alpha
        np.minimum(stored, stored[..., -1:], out=stored)
    return stored


def _calibration_for(volume: Volume) -> Calibration:
    """Of a source in another format."""
    if (spacing := volume.spacing) is not None:
        counts, unit = (10 / spacing[1], 10 / spacing[0]), RESUNIT.CENTIMETER
    elif volume.header.dpi:
        counts, unit = volume.header.dpi, RESUNIT.INCH
    else:
        return Calibration()
    return Calibration(resolution=[[round(1000 * count), 1000] for count in counts], unit=unit)


def _samples(volume: Volume, calibration: Calibration, codes: str) -> dict[str, Any]:
    """What the samples of a pixel mean."""
    photometric: int = PHOTOMETRIC.RGB if volume.is_colour else PHOTOMETRIC.MINISBLACK
    if calibration.photometric == PHOTOMETRIC.MINISWHITE:
        photometric = PHOTOMETRIC.MINISWHITE
    if "S" not in codes:
        return {"photometric": photometric}
    alpha = EXTRASAMPLE.ASSOCALPHA if volume.header.premultiplied else EXTRASAMPLE.UNASSALPHA
    extras: list[int] = [] if volume.first.alpha is None else [alpha]
    for axis, size in volume.sizes.items():
        if calibration.codes.get(axis) == "S":  # they were restored one by one
            photometric = calibration.photometric or photometric
            count = size - (3 if photometric == PHOTOMETRIC.RGB else 1)
            extras = [*calibration.extrasamples, *[EXTRASAMPLE.UNSPECIFIED] * count][:count]
    planes = "contig" if codes.endswith("S") else "separate"
    return {"photometric": photometric, "planarconfig": planes, "extrasamples": extras or None}


def _description(volume: Volume, calibration: Calibration, codes: str, array: np.ndarray) -> dict[str, Any]:
    said = dict(calibration.ome or calibration.imagej or {})
    if volume.first.place.keys() - volume.sizes.keys():
        said = {key: value for key, value in said.items() if key not in _BY_PLACE}
    if calibration.ome is not None:
        return {"ome": True, "metadata": said | {"axes": codes}}
    if calibration.imagej is None:
        return {"ome": False, "metadata": {"axes": codes}}
    if "LUTs" in said:
        said["LUTs"] = list(np.array(said["LUTs"], np.uint8).reshape(-1, 3, 256))
    codes = codes if set(codes) <= set("TZCYXS") else codes.replace(codes[0], "Z")  # ImageJ's name for plain pages
    if "S" in codes and (array.dtype != np.uint8 or not volume.is_colour):  # which tifffile's ImageJ mode refuses
        plain = {key: value for key, value in said.items() if key.islower()}
        return {"metadata": None, "description": tifffile.imagej_description(array.shape, codes, rgb=True, **plain)}
    return {"imagej": True, "metadata": said | {"axes": codes}}
