"""How a TIFF file is laid out and calibrated: its resolution, and what ImageJ and OME add."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

_MILLIMETRES = {
    "nm": 1e-6,
    "um": 1e-3,
    "µm": 1e-3,
    "\\u00B5m": 1e-3,
    "micron": 1e-3,
    "microns": 1e-3,
    "mm": 1,
    "cm": 10,
}
# ImageJ's words for what the writer works out afresh.
_IMAGEJ_LAYOUT = {"ImageJ", "images", "channels", "slices", "frames", "hyperstack", "ROI", "Overlays"}
_OME_SCALES = ("PhysicalSize", "TimeIncrement")
_OME_CHANNEL = ("Name", "Color", "Fluor", "EmissionWavelength", "ExcitationWavelength")


@dataclass
class Calibration:
    codes: dict[str, str] = field(default_factory=dict)  # TIFF's letter for each of our axes; S for the samples
    photometric: int | None = None  # where the values were read as they are stored
    extrasamples: list[int] = field(default_factory=list)
    resolution: list[list[int]] | None = None  # pixels to a unit, across and down, as fractions
    unit: int = tifffile.RESUNIT.NONE
    imagej: dict[str, Any] | None = None
    ome: dict[str, Any] | None = None

    def packed(self) -> bytes:
        return json.dumps(asdict(self), default=np.ndarray.tolist).encode()

    @classmethod
    def unpacked(cls, packed: bytes) -> "Calibration":
        return cls(**json.loads(packed))

    def per_unit(self) -> tuple[float, float] | None:
        if self.resolution is None:
            return None
        across, down = (count / length for count, length in self.resolution)
        return across, down

    def spacing(self) -> np.ndarray | None:
        """In mm: between rows, between columns, and between slices (0 if that is unknown)."""
        if self.ome and "PhysicalSizeX" in self.ome and "PhysicalSizeY" in self.ome:
            sizes = np.array([float(self.ome.get(f"PhysicalSize{axis}", 0)) for axis in "YXZ"])
            sizes *= [_MILLIMETRES.get(self.ome.get(f"PhysicalSize{axis}Unit", "µm"), 0) for axis in "YXZ"]
            return sizes if sizes[:2].all() else None
        imagej = self.imagej or {}
        unit = _MILLIMETRES.get("cm" if self.unit == tifffile.RESUNIT.CENTIMETER else imagej.get("unit", ""))
        if not (unit and (counts := self.per_unit())):
            return None
        return unit * np.array([1 / counts[1], 1 / counts[0], abs(float(imagej.get("spacing", 0)))])


def calibration_of(file: tifffile.TiffFile, page: tifffile.TiffPage, number: int) -> Calibration:
    """Of the file's image `number`, once it is upright."""
    found = Calibration(unit=int(page.resolutionunit))
    fractions = [page.tags.valueof(name) for name in ("XResolution", "YResolution")]
    if all(isinstance(fraction, tuple) and len(fraction) == 2 and all(fraction) for fraction in fractions):
        is_turned = page.tags.valueof("Orientation", 1) > 4
        found.resolution = [list(fraction) for fraction in (fractions[::-1] if is_turned else fractions)]
    if file.is_ome and file.ome_metadata:
        images = ElementTree.fromstring(file.ome_metadata).findall("{*}Image")
        found.ome = _ome(images[number]) if number < len(images) else None
    elif file.is_imagej:
        said = (file.imagej_metadata or {}).items()
        found.imagej = {key: value for key, value in said if key not in _IMAGEJ_LAYOUT and not isinstance(value, bytes)}
    return found


def _ome(image: ElementTree.Element) -> dict[str, Any]:
    """In the form that tifffile writes from."""
    (pixels,) = image.findall("{*}Pixels")
    said: dict[str, Any] = {key: value for key, value in pixels.items() if key.startswith(_OME_SCALES)}
    said["Channel"] = [
        {key: value for key, value in channel.items() if key.startswith(_OME_CHANNEL)}
        for channel in pixels.findall("{*}Channel")
    ]
    named = {"Name": image.get("Name"), "AcquisitionDate": image.findtext("{*}AcquisitionDate")}
    return said | {key: value for key, value in named.items() if value}
