"""Checks on where results will go, made before the long run."""

import os
import zlib
from collections.abc import Hashable, Iterable
from pathlib import Path

from engine.errors import InputError
from engine.files.atomic import check_writable
from engine.reading.endings import parts_of

LONGEST_NAME = 255  # bytes, on the usual file systems
Paths = Iterable[str | Path | None]


def check_outputs(outputs: Paths, inputs: Paths) -> None:
    """Refuse an output that cannot be written, that is an input, or that is named twice. None is ignored."""
    read = {_identity(part) for path in inputs if path for part in parts_of(Path(path))}
    written = set()
    for path in (path for path in outputs if path is not None):
        check_writable(path)
        for identity in map(_identity, parts_of(Path(path))):
            if identity in read:
                raise InputError(f"{path}: this would overwrite an input; choose another name")
            if identity in written:
                raise InputError(f"{path}: two outputs have this name")
            written.add(identity)


def fitted_name(name: str, suffix: str) -> str:
    """`name + suffix`, with the end of a name that is too long for the disk replaced by a checksum of it."""
    if len(os.fsencode(name + suffix)) <= LONGEST_NAME:
        return name + suffix
    suffix = f"~{zlib.crc32(os.fsencode(name)):08x}{suffix}"
    return os.fsencode(name)[: LONGEST_NAME - len(suffix)].decode(errors="ignore") + suffix


def _identity(path: Path) -> Hashable:
    """The same for every name of one file: links, and spellings on a disk that ignores case."""
    try:
        status = path.stat()
    except OSError:
        return path.absolute().parent.resolve() / path.name
    return status.st_dev, status.st_ino
