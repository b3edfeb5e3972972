"""Sorts the DICOM files of a folder into volumes."""

import warnings
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from engine.reading.endings import FORMATS, ending
from engine.reading.formats.dicom_frames import Frame, frame_count, read_dataset

Series = list[list[Path]]  # by volume, then by slice


class _Image(NamedTuple):
    number: int
    path: Path
    depth: float | None  # along the normal, to a hundredth of a millimetre


def series_in(folder: Path) -> tuple[dict[str, Series], list[Path]]:
    """Each series of single frames, by a name of its own; and the other files that are named like DICOM."""
    groups: dict[tuple, list[_Image]] = defaultdict(list)
    others = []
    for path in sorted(folder.iterdir()):
        if path.is_file() and not path.name.startswith(".") and ending(path) in FORMATS["dicom"]:
            try:
                with warnings.catch_warnings(action="ignore"):
                    kind, image = _described(path)
                groups[kind].append(image)
            except Exception:  # a README, a DICOMDIR, a report, a file of many frames or a damaged one
                others.append(path)
    named: dict[str, Series] = {}
    for (number, *_), images in groups.items():
        names = (f"series {number}" + (f".{again}" if again > 1 else "") for again in range(1, len(groups) + 1))
        named[next(name for name in names if name not in named)] = _in_order(sorted(images))
    return named, others


def _described(path: Path) -> tuple[tuple, _Image]:
    """What the images of one volume share, and what orders them. A localiser's planes share only their series."""
    header = read_dataset(path)
    if frame_count(header) > 1:
        raise ValueError("a volume in itself")
    affine = Frame(header).affine
    facing = depth = None
    if affine is not None:
        directions = affine[:3, :3] / (affine[:3, :3] ** 2).sum(axis=0) ** 0.5
        facing, depth = tuple(directions.round(2).ravel()), round(float(directions[:, 2] @ affine[:3, 3]), 2)
    pixels = header.Rows, header.Columns, header.PhotometricInterpretation, header.BitsAllocated
    kind = int(header.get("SeriesNumber") or 1), header.get("SeriesInstanceUID") or path, pixels, facing
    return kind, _Image(int(header.get("InstanceNumber") or 0), path, depth)


def _in_order(images: list[_Image]) -> Series:
    """By their place in the patient. Places that all repeat alike, as in a time series, make several volumes."""
    at_depth = defaultdict(list)
    for image in images:
        at_depth[image.depth].append(image.path)
    if len(at_depth) == 1 or len(set(map(len, at_depth.values()))) > 1:
        return [[image.path for image in images]]
    columns = [paths for _, paths in sorted(at_depth.items())]
    return [list(volume) for volume in zip(*columns, strict=True)]
