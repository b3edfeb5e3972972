"""The finished parts of a long run, on disk as they come, so that memory stays flat and the same command resumes."""

import hashlib
import io
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np

from engine.files.atomic import explaining
from engine.files.migrations import VERSION
from engine.files.outputs import fitted_name
from engine.files.workspace import converter_with

T = TypeVar("T")
SUFFIX = ".partial"


class Journal:
    """Records by key. Each is a line of JSON, followed by the NPY arrays that it names."""

    def __init__(self, output: str | Path, run: object) -> None:
        """Beside `output`. `run` describes all that the records depend on: another run's journal is started afresh."""
        self.path = Path(output).with_name(fitted_name(Path(output).name, SUFFIX))
        self._title = hashlib.sha256(repr((VERSION, run)).encode()).hexdigest().encode() + b"\n"
        self._starts: dict[str, int] = {}
        self._end = 0
        if self.path.is_file():
            with explaining(self.path), self.path.open("rb") as file:
                self._find_records(file)

    def __contains__(self, key: str) -> bool:
        return key in self._starts

    def __iter__(self) -> Iterator[str]:
        return iter(self._starts)

    def add(self, key: str, record: object) -> None:
        arrays: dict[str, np.ndarray] = {}
        content = converter_with(arrays).unstructure(record)
        packed = io.BytesIO()
        for array in arrays.values():
            np.lib.format.write_array(packed, array, allow_pickle=False)
        entry = {"key": key, "content": content, "arrays": list(arrays), "bytes": packed.tell()}
        with explaining(self.path), self.path.open("ab") as file:
            file.truncate(self._end)  # whatever a kill left unfinished
            start = self._end or file.write(self._title)
            written = file.write(json.dumps(entry, default=np.generic.item).encode() + b"\n")
            written += file.write(packed.getbuffer())
        self._starts[key], self._end = start, start + written

    def get(self, key: str, record_type: type[T]) -> T:
        with self.path.open("rb") as file:
            file.seek(self._starts[key])
            entry = json.loads(file.readline())
            arrays = {name: np.lib.format.read_array(file, allow_pickle=False) for name in entry["arrays"]}
        return converter_with(arrays).structure(entry["content"], record_type)

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)

    def _find_records(self, file: IO[bytes]) -> None:
        size = os.fstat(file.fileno()).st_size
        if file.readline(len(self._title)) != self._title:
            return
        self._end = file.tell()
        while line := file.readline():
            try:
                entry = json.loads(line)
            except ValueError:
                return
            if not line.endswith(b"\n") or (end := file.seek(entry["bytes"], os.SEEK_CUR)) > size:
                return
            self._starts[entry["key"]], self._end = self._end, end


def states_of(files: Iterable[str | Path]) -> list[Any]:
    """Enough to tell that one of these files, or a file in one of these folders, has changed."""
    paths = [each for file in map(Path, files) for each in (sorted(file.iterdir()) if file.is_dir() else [file])]
    found = [path for path in paths if path.is_file() and path.suffix != SUFFIX]
    return [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in found]
