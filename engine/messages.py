"""What to tell the user about a failure."""

import logging
import re

from engine.errors import InputError

_NO_MEMORY = re.compile("out of memory|can't allocate memory|not enough memory")  # torch's words, by device and system


def message_for(error: BaseException) -> str:
    """One line. The traceback of a failure that nobody foresaw goes to the log."""
    if isinstance(error, InputError):
        return " ".join(str(error).splitlines())
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError) or (isinstance(error, RuntimeError) and _NO_MEMORY.search(str(error))):
        return "There is not enough memory for this."
    logging.getLogger(__name__).error("unexpected failure", exc_info=error)
    return f"Unexpected {type(error).__name__}: {' '.join(str(error).split())}"
