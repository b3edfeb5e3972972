"""Writing a file so that a failure or a kill leaves the old one whole."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from engine.errors import InputError


def check_writable(path: str | Path) -> None:
    """Raise InputError now, before a long run, if the file could not be written after it."""
    path = Path(path)
    with _explaining(path):
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: cannot be written: it is a folder or a device, not a file")
        if not path.parent.is_dir():
            raise InputError(f"{path}: cannot be written: the folder {path.parent} does not exist")
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"{path}: cannot be written: it is read-only")
        tempfile.TemporaryFile(dir=path.parent).close()


@contextmanager
def atomic_write(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path with the same ending, which replaces `path` if the block succeeds."""
    check_writable(path)
    target = Path(path).resolve()
    scratch = target.with_name(f".{secrets.token_hex(4)}-{Path(path).name[-40:]}")
    try:
        with _explaining(path):
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def _explaining(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from error
