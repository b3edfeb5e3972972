"""The header of a multi-frame secondary capture (DICOM PS3.3, A.8.4 and A.8.5)."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from pydicom import Dataset, uid
from pydicom.tag import Tag
from pydicom.valuerep import DSfloat

from engine.files.volume import Volume
from engine.reading.formats.geometry import LPS_TO_RAS
from engine.reading.origin import Units

GREY, COLOUR = (
    uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
)
# These must be there, if only empty.
_OF_THE_STUDY = (
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex", "PatientOrientation"),
    *("StudyDate", "StudyTime", "StudyID", "AccessionNumber", "ReferringPhysicianName"),
    *("SeriesNumber", "SeriesDescription"),
)


def blank_capture(volume: Volume, source: Dataset, rescale: Units) -> Dataset:
    """Without pixels. It belongs to the study of `source`, if that is not empty."""
    dataset = _item(SpecificCharacterSet="ISO_IR 192", **{name: str(source.get(name) or "") for name in _OF_THE_STUDY})
    dataset.SOPClassUID = COLOUR if volume.is_colour else GREY
    dataset.StudyInstanceUID = source.get("StudyInstanceUID") or uid.generate_uid()
    dataset.Modality, dataset.ConversionType, dataset.InstanceNumber = source.get("Modality") or "OT", "WSD", 1
    dataset.BurnedInAnnotation = source.get("BurnedInAnnotation") or "NO"
    if not volume.is_colour:
        dataset.RescaleSlope, dataset.RescaleIntercept = decimals(rescale)
        dataset.RescaleType, dataset.PresentationLUTShape = "US", "IDENTITY"

    affines = [plane.affine for plane in volume.planes()]
    if len(affines) > 1:
        dataset.FrameIncrementPointer, dataset.PageNumberVector = Tag("PageNumberVector"), [*range(1, len(affines) + 1)]
    if volume.spacing is not None:
        dataset.PixelSpacing = decimals(volume.spacing[:2])
    if all(affine is not None for affine in affines):
        dataset.FrameOfReferenceUID = source.get("FrameOfReferenceUID") or uid.generate_uid()
        dataset.SharedFunctionalGroupsSequence = [Dataset()]
        dataset.PerFrameFunctionalGroupsSequence = [_placing(affine) for affine in affines if affine is not None]
    return dataset


def decimals(values: Iterable[float]) -> list[DSfloat]:
    """Cut to the 16 characters that DICOM allows."""
    return [DSfloat(float(value), auto_format=True) for value in values]


def _placing(affine: np.ndarray) -> Dataset:
    down, across, through, corner = (LPS_TO_RAS @ affine)[:3].T
    height, width, depth = np.linalg.norm([down, across, through], axis=1)
    return _item(
        PlanePositionSequence=[_item(ImagePositionPatient=decimals(corner))],
        PlaneOrientationSequence=[_item(ImageOrientationPatient=decimals([*across / width, *down / height]))],
        PixelMeasuresSequence=[_item(PixelSpacing=decimals([height, width]), SliceThickness=decimals([depth]))],
    )


def _item(**elements: Any) -> Dataset:
    item = Dataset()
    for keyword, value in elements.items():
        setattr(item, keyword, value)
    return item
