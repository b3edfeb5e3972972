"""What a DICOM header says of one frame: its rescale and its place in the patient (PS3.3, C.7.6.2 and C.7.6.16)."""

import gzip
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

import numpy as np
import pydicom
from pydicom import Dataset, uid

from engine.reading.endings import ending
from engine.reading.formats.geometry import patient_affine
from engine.reading.origin import Units

# Where an enhanced image keeps what a classic one has at its top level.
GROUP_OF = {
    "RescaleSlope": "PixelValueTransformationSequence",
    "RescaleIntercept": "PixelValueTransformationSequence",
    "ImagePositionPatient": "PlanePositionSequence",
    "ImageOrientationPatient": "PlaneOrientationSequence",
    "PixelSpacing": "PixelMeasuresSequence",
    "SliceThickness": "PixelMeasuresSequence",
    "SpacingBetweenSlices": "PixelMeasuresSequence",
}
_SYNTAXES = {  # by whether the VR is implicit, and whether the bytes are little-endian
    (True, True): uid.ImplicitVRLittleEndian,
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}


def read_dataset(path: Path, with_pixels: bool = False) -> Dataset:
    """Also of an old file that has neither the preamble nor the meta information."""
    with gzip.open(path) if ending(path) == ".dcm.gz" else path.open("rb") as opened:
        file = cast(IO[bytes], opened)
        is_bare = file.read(2) in (b"\x08\x00", b"\x00\x08")  # it starts at once with the group of identifiers
        file.seek(0)
        dataset = pydicom.dcmread(file, stop_before_pixels=not with_pixels, force=is_bare)
    if not dataset.file_meta.get("TransferSyntaxUID"):
        dataset.file_meta.TransferSyntaxUID = _SYNTAXES[cast(tuple[bool, bool], dataset.original_encoding)]
    return dataset


def frame_count(header: Dataset) -> int:
    return int(header.get("NumberOfFrames") or 1)


class Frame(NamedTuple):
    header: Dataset
    number: int = 0

    def holder(self, keyword: str) -> Dataset:
        """Where the attribute is: in the frame's own functional group, else in the shared one, else at the top."""
        own = self.header.get("PerFrameFunctionalGroupsSequence") or []
        shared = self.header.get("SharedFunctionalGroupsSequence") or []
        for groups in (*own[self.number : self.number + 1], *shared):
            if (items := groups.get(GROUP_OF[keyword])) and keyword in items[0]:
                return cast(Dataset, items[0])
        return self.header

    def get(self, keyword: str) -> Any:
        return self.holder(keyword).get(keyword)

    @property
    def rescale(self) -> Units:
        """From the stored integers to the modality's values."""
        slope = self.get("RescaleSlope") or self.header.get("DoseGridScaling") or 1
        return Units(float(slope), float(self.get("RescaleIntercept") or 0))

    @property
    def spacing(self) -> np.ndarray | None:
        """In mm: between rows, between columns, and between slices (0 if that is unknown)."""
        in_plane = np.array(self.get("PixelSpacing") or self.header.get("ImagerPixelSpacing") or (), float)
        if in_plane.shape != (2,) or not (in_plane > 0).all():
            return None
        return np.array([*in_plane, abs(float(self.get("SpacingBetweenSlices") or self.get("SliceThickness") or 0))])

    @property
    def affine(self) -> np.ndarray | None:
        """From (row, column, step along the normal) to RAS mm."""
        position = np.array(self.get("ImagePositionPatient") or (), float)
        cosines = np.array(self.get("ImageOrientationPatient") or (), float)
        is_mosaic = "MOSAIC" in (self.header.get("ImageType") or ())  # Siemens' sheet of slices is no plane in space
        if position.shape != (3,) or cosines.shape != (6,) or (spacing := self.spacing) is None or is_mosaic:
            return None
        along_row, along_column = cosines.reshape(2, 3)
        normal = np.cross(along_row, along_column)
        if offsets := self.header.get("GridFrameOffsetVector"):
            steps = np.atleast_1d(np.array(offsets, float))
            position = position + (steps[self.number] - steps[0]) * normal
        elif self.number and self.holder("ImagePositionPatient") is self.header:
            return None  # only the first frame has a place
        return patient_affine(np.array([along_column, along_row, normal]), spacing, position)
