"""Writing a file so that a failure or a kill leaves the old one whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from engine.errors import InputError

_PROBE_BYTES = 1 << 16


def check_writable(path: str | Path) -> None:
    """Raise InputError now, before a long run, if the file could not be written after it."""
    path = Path(path)
    with explaining(path):
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: cannot be written: it is a folder or a device, not a file")
        if not path.parent.is_dir():
            raise InputError(f"{path}: cannot be written: the folder {path.parent} does not exist")
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"{path}: cannot be written: it is read-only")
        # Not `tempfile`: on Windows it takes a refusal for a name in use, and tries again almost for ever.
        with _scratch_beside(path) as scratch:
            scratch.touch(exist_ok=False)


@contextmanager
def atomic_write(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path with the same ending, which replaces `path` if the block succeeds."""
    check_writable(path)
    target = Path(path).resolve()
    with explaining(path), _scratch_beside(target.with_name(Path(path).name)) as scratch:
        try:
            yield scratch
        except OSError as error:
            if error.errno is None:  # NumPy only counts the bytes that it wrote; the system will say why
                with scratch.open("ab") as file:
                    file.write(bytes(_PROBE_BYTES))
            raise
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)


@contextmanager
def explaining(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        is_locked = isinstance(error, PermissionError) and os.access(path, os.W_OK)
        advice = "; if another program has it open, close it there" if is_locked else ""
        raise InputError(f"{path}: cannot be written: {error.strerror or error}{advice}") from error


@contextmanager
def _scratch_beside(path: Path) -> Iterator[Path]:
    scratch = path.with_name(f".{secrets.token_hex(4)}-{path.name[-40:]}")
    try:
        yield scratch
    finally:
        scratch.unlink(missing_ok=True)
