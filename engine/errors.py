"""The exceptions that users are meant to read, and what to tell them about any other failure."""

import copy
import logging
import re
import sys
from typing import Self

# Only CUDA's failure has a type of its own. These are the words of torch's allocators for the CPU and for MPS.
_ALLOCATOR_FAILED = re.compile("DefaultCPUAllocator: |MPS backend out of memory")


class InputError(ValueError):
    """Something the user supplied cannot be used. The message is one line: the file, if any, and the cause."""

    def about(self, subject: object) -> Self:
        """The same error, with a file or a slice named in front."""
        named = copy.copy(self)
        named.args = (f"{subject}: {self}",)
        return named


class BlankError(InputError):
    """A slice holds nothing to restore. In a stack it is written as it is: all `value`."""

    def __init__(self, message: str, value: float = 0.0) -> None:
        super().__init__(message)
        self.value = value


class CoilError(InputError):
    """The coils cannot be used together, though any one of them could."""


def is_out_of_memory(error: BaseException) -> bool:
    types = MemoryError, getattr(sys.modules.get("torch"), "OutOfMemoryError", MemoryError)
    return isinstance(error, types) or (isinstance(error, RuntimeError) and bool(_ALLOCATOR_FAILED.search(str(error))))


def message_for(error: BaseException) -> str:
    """One line. The traceback of a failure that nobody foresaw goes to the log."""
    if isinstance(error, InputError):
        return " ".join(str(error).splitlines())
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if is_out_of_memory(error):
        return "There is not enough memory for this."
    logging.getLogger(__name__).error("unexpected failure", exc_info=error)
    return f"Unexpected {type(error).__name__}: {' '.join(str(error).split())}"
