"""What jobs over many files have in common."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engine.errors import InputError
from engine.reading.endings import INPUT_ENDINGS, SECOND_HALVES, TEXT_ENDINGS, ending

Row = dict[str, Any]
NOISE = 0.03  # what a simulation adds unless told otherwise: the paper's level
# In a folder, text is notes or a kernel, and one file of a pair stands for both.
_ENDINGS = set(INPUT_ENDINGS) - {*SECOND_HALVES, *TEXT_ENDINGS}


@dataclass(frozen=True)
class Progress:
    activity: str
    fraction: float  # of the whole batch, 0 to 1
    rows: tuple[Row, ...] = ()  # what this step added to the batch's table
    table: Path | None = None  # where that table has just been written


def files_in(folder: str | Path) -> list[Path]:
    """The files directly in `folder` that may be images or k-space, by name."""
    try:
        visible = sorted(path for path in Path(folder).iterdir() if path.is_file() and not path.name.startswith("."))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    # A scanner's DICOM files have no ending; among pictures, such a file is a README.
    found = [path for path in visible if ending(path) in _ENDINGS] or [path for path in visible if not ending(path)]
    if not found:
        raise InputError(f"{folder}: this folder holds no image or k-space file")
    return found


def gather(paths: Iterable[str | Path]) -> list[str]:
    """Files as they are and folders by their contents, each once."""
    return list(
        dict.fromkeys(str(file) for path in paths for file in (files_in(path) if Path(path).is_dir() else [path]))
    )


def make_folder(path: str | Path) -> Path:
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be used as a folder: {error.strerror}") from error
    return Path(path)
