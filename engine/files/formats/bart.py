"""BART's pair of files. Each axis keeps the dimension that it had, or takes the one that BART gives its kind."""

import json
from pathlib import Path

from engine.files.atomic import atomic_write
from engine.files.volume import Volume
from engine.reading.formats.bart import AXES

_DIMENSIONS = {"y": 0, "x": 1, "colour": 3, "page": 13} | {name: number for number, name in AXES.items()}
_SPARE = range(6, 32)
_FEWEST = 5  # dimensions in the header


def write(path: Path, volume: Volume) -> None:
    known = _DIMENSIONS
    if (stored_at := volume.native("bart")) and {"y", "x"} <= set(volume.source_axes):
        known = known | dict(zip(volume.source_axes, json.loads(stored_at), strict=True))
    names: dict[int, str] = {}
    for axis in sorted(filter(None, volume.axes()), key=lambda axis: axis not in known):
        names[next(number for number in (known.get(axis, _SPARE[0]), *_SPARE) if number not in names)] = axis
    axes = [names.get(number, "") for number in range(max(*names, _FEWEST - 1) + 1)]
    array = volume.gathered(axes[::-1], lambda plane: volume.own(plane, with_phase=True).astype("<c8"))
    with atomic_write(path) as values, atomic_write(path.with_suffix(".hdr")) as header:
        array.tofile(values)  # row-major with the axes reversed is column-major
        header.write_text(f"# Dimensions\n{' '.join(map(str, array.shape[::-1]))}\n", newline="\n")
