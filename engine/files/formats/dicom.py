"""DICOM, as a new series that is marked as derived: one file, or a folder with a file for each of the source's.

The source's headers are read again here. They name the patient, so a scene, and so a workspace, never holds them.
"""

import warnings
from datetime import datetime
from pathlib import Path

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid

from engine.errors import InputError
from engine.files.atomic import atomic_write
from engine.files.batches import make_folder
from engine.files.formats.dicom_capture import COLOUR, GREY, blank_capture, decimals
from engine.files.outputs import fitted_name
from engine.files.volume import Volume
from engine.reading.endings import ending, stem
from engine.reading.formats.dicom_frames import Frame, frame_count, read_dataset
from engine.reading.formats.dicom_series import series_in
from engine.reading.formats.geometry import LPS_TO_RAS
from engine.reading.origin import Units
from engine.stacks.slices import Plane

DERIVATION = "Restored by PnP Explorer"
SERIES_OFFSET = 1000  # added to the source's series number, as scanners do for what they derive
# These described the source's own pixels.
_STALE = (
    *("SmallestImagePixelValue", "LargestImagePixelValue", "SmallestPixelValueInSeries", "LargestPixelValueInSeries"),
    *("IconImageSequence", "ModalityLUTSequence", "ExtendedOffsetTable", "ExtendedOffsetTableLengths"),
    *("PlanarConfiguration", "DigitalSignaturesSequence"),
)
_PALETTE = slice(0x00281100, 0x00281300)
_OVERLAYS = slice(0x60000000, 0x61000000)
_PER_FRAME = ("GridFrameOffsetVector", "FrameTimeVector")


def write(path: Path, volume: Volume) -> None:
    with warnings.catch_warnings(action="ignore"):  # of the source's small departures from the standard
        sources, series = _sources(volume), uid.generate_uid()
        if not ending(path):
            make_folder(path)
            for plane in volume.planes():
                source = _source_of(plane, sources)
                dataset = _derived(read_dataset(source), volume, [plane], series)
                _save(path / fitted_name(stem(source), ".dcm"), dataset)
            return
        header = read_dataset(_source_of(volume.first, sources)) if sources else Dataset()
        has_one_source = not (volume.sizes and Path(volume.scene.recipe.source).is_dir())
        if has_one_source and "PixelRepresentation" in header:  # which a map of floating-point values lacks
            _save(path, _derived(header, volume, None, series))
        else:
            _save(path, _captured(volume, header, series))


def _sources(volume: Volume) -> list[list[Path]]:
    if volume.header.format != "dicom":
        return []
    source = Path(volume.scene.recipe.source)
    found = series_in(source)[0].get(volume.origin.array) if source.is_dir() else source.is_file() and [[source]]
    if not found:
        raise InputError(f"{source}: a DICOM result takes its header from this source, which is no longer there")
    return found


def _source_of(plane: Plane, sources: list[list[Path]]) -> Path:
    files = sources[plane.place.get("volume", 0)]
    return files[plane.place.get("slice", 0) if len(files) > 1 else 0]


def _derived(dataset: Dataset, volume: Volume, planes: list[Plane] | None, series: str) -> Dataset:
    """The source's own kind of image, with its rescale. `planes` are its frames, unless all of the volume's are."""
    count, dtype = frame_count(dataset), _type_for(dataset, volume)
    frames, numbers = [], []
    for plane in planes or volume.planes():
        frame = Frame(dataset, plane.place.get("slice", 0) if count > 1 else 0)
        frames.append(_stored(volume, plane, frame.rescale, dtype))
        numbers.append(frame.number)
        holder = frame.holder("ImagePositionPatient")
        speaks_for_it = holder is not dataset or len(frames) == 1  # the top level has the first frame's position
        if plane.affine is not None and speaks_for_it and (any(plane.corner) or frame.number >= len(frames)):
            holder.ImagePositionPatient = decimals((LPS_TO_RAS @ plane.affine)[:3, 3])
    if len(numbers) < count:
        _keep_frame(dataset, numbers[0])
    if any(volume.first.corner):
        del dataset[_OVERLAYS]

    reference = Dataset()
    reference.ReferencedSOPClassUID = dataset.setdefault("SOPClassUID", uid.SecondaryCaptureImageStorage).value
    reference.ReferencedSOPInstanceUID = dataset.get("SOPInstanceUID")
    dataset.SourceImageSequence = [reference]
    pixels, bits = np.stack(frames), 8 * dtype.itemsize
    needed = max(int(pixels.max()), ~int(pixels.min())).bit_length() + dataset.PixelRepresentation
    if not volume.is_colour and needed <= dataset.BitsStored < bits:
        bits = dataset.BitsStored
    photometric = "RGB" if volume.is_colour else "MONOCHROME2"
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        photometric = "MONOCHROME1"
    _set_pixels(dataset, pixels, photometric, bits, has_frames="NumberOfFrames" in dataset)
    return _as_new_series(dataset, series)


def _type_for(dataset: Dataset, volume: Volume) -> np.dtype:
    """A palette's colours may have more bits than its indices."""
    bits = max(dataset.BitsAllocated, volume.source.full_scale.bit_length(), 8)
    return np.dtype(f"<{'i' if dataset.PixelRepresentation else 'u'}{bits // 8}")


def _stored(volume: Volume, plane: Plane, rescale: Units, dtype: np.dtype) -> np.ndarray:
    return volume.rounded(rescale.working(volume.own(plane).astype(float)), dtype)


def _keep_frame(dataset: Dataset, number: int) -> None:
    if groups := dataset.get("PerFrameFunctionalGroupsSequence"):
        dataset.PerFrameFunctionalGroupsSequence = [groups[number]]
    for keyword in _PER_FRAME:
        if keyword in dataset:
            dataset[keyword].value = 0


def _captured(volume: Volume, source: Dataset, series: str) -> Dataset:
    """A secondary capture, for frames that have no one DICOM file behind them."""
    low, high = np.inf, -np.inf
    for plane in volume.planes():
        values = np.nan_to_num(volume.own(plane))
        low, high = min(low, float(values.min())), max(high, float(values.max()))
    dtype = np.dtype(np.uint8 if volume.is_colour else np.uint16)
    if volume.is_colour:  # which has no rescale
        low, high = 0.0, abs(volume.first.white * volume.first.units.scale)
    rescale = Units((high - low) / (256**dtype.itemsize - 1) or 1.0, low)
    dataset = blank_capture(volume, source, rescale)
    pixels = np.stack([_stored(volume, each, rescale, dtype) for each in volume.planes()])
    _set_pixels(dataset, pixels, "RGB" if volume.is_colour else "MONOCHROME2", 8 * pixels.itemsize, has_frames=True)
    if volume.icc:
        dataset.ICCProfile = volume.icc
    return _as_new_series(dataset, series)


def _set_pixels(dataset: Dataset, frames: np.ndarray, photometric: str, bits: int, has_frames: bool) -> None:
    for keyword in _STALE:
        dataset.pop(keyword, None)
    del dataset[_PALETTE]
    dataset.Rows, dataset.Columns = frames.shape[1:3]
    dataset.PhotometricInterpretation, dataset.SamplesPerPixel = photometric, 3 if frames.ndim == 4 else 1
    dataset.BitsAllocated, dataset.BitsStored, dataset.HighBit = 8 * frames.itemsize, bits, bits - 1
    dataset.PixelRepresentation = int(frames.dtype.kind == "i")
    if frames.ndim == 4:
        dataset.PlanarConfiguration = 0
    if has_frames:
        dataset.NumberOfFrames = len(frames)
    dataset.add_new("PixelData", "OB" if frames.itemsize == 1 else "OW", frames.tobytes())


def _as_new_series(dataset: Dataset, series: str) -> Dataset:
    now = datetime.now()
    # An enhanced image must stay PRIMARY, and says the same of each frame.
    is_enhanced = "SharedFunctionalGroupsSequence" in dataset and dataset.SOPClassUID not in (GREY, COLOUR)
    kinds = dataset.get("ImageType") or []
    dataset.ImageType = [
        "DERIVED",
        "PRIMARY" if is_enhanced else "SECONDARY",
        *([] if isinstance(kinds, str) else kinds[2:]),
    ]
    for element in dataset.iterall() if is_enhanced else ():
        if element.keyword == "FrameType":
            element.value = ["DERIVED", *element.value[1:]]
    dataset.DerivationDescription = DERIVATION
    dataset.SOPInstanceUID, dataset.SeriesInstanceUID = uid.generate_uid(), series
    dataset.SeriesNumber = int(dataset.get("SeriesNumber") or 0) % 2**30 + SERIES_OFFSET
    dataset.SeriesDescription = f"{(dataset.get('SeriesDescription') or '')[:55]} restored".strip()
    dataset.InstanceCreationDate, dataset.InstanceCreationTime = f"{now:%Y%m%d}", f"{now:%H%M%S}"
    return dataset


def _save(path: Path, dataset: Dataset) -> None:
    fresh = Dataset({element.tag: element for element in dataset})  # free of the source's byte order and preamble
    fresh.file_meta = FileMetaDataset()
    fresh.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    with atomic_write(path) as scratch:
        fresh.save_as(scratch, enforce_file_format=True)
