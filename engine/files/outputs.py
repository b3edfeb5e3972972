"""Checks on where results will go, made before the long run."""

from collections.abc import Hashable, Iterable
from pathlib import Path

from engine.errors import InputError
from engine.files.atomic import check_writable

Paths = Iterable[str | Path | None]


def check_outputs(outputs: Paths, inputs: Paths) -> None:
    """Refuse an output that cannot be written, that is an input, or that is named twice. None is ignored."""
    read = {_identity(part) for path in inputs if path for part in _parts(path)}
    written = set()
    for path in (path for path in outputs if path is not None):
        check_writable(path)
        for identity in map(_identity, _parts(path)):
            if identity in read:
                raise InputError(f"{path}: this would overwrite an input; choose another name")
            if identity in written:
                raise InputError(f"{path}: two outputs have this name")
            written.add(identity)


def _parts(path: str | Path) -> list[Path]:
    """BART keeps one array in two files."""
    path = Path(path)
    return [path.with_suffix(".cfl"), path.with_suffix(".hdr")] if path.suffix in (".cfl", ".hdr") else [path]


def _identity(path: Path) -> Hashable:
    """The same for every name of one file: links, and spellings on a disk that ignores case."""
    try:
        status = path.stat()
    except OSError:
        return path.absolute().parent.resolve() / path.name
    return status.st_dev, status.st_ino
