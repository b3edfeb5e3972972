"""What to tell the user about a failure."""

import logging

from engine.errors import InputError


def message_for(error: BaseException) -> str:
    """One line. The traceback of a failure that nobody foresaw goes to the log."""
    if isinstance(error, InputError):
        return " ".join(str(error).splitlines())
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return "There is not enough memory for this."
    logging.getLogger(__name__).error("unexpected failure", exc_info=error)
    return f"Unexpected {type(error).__name__}: {' '.join(str(error).split())}"
