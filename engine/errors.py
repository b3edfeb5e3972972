"""The one exception that users are meant to read."""


class InputError(ValueError):
    """Something the user supplied cannot be used. The message is one line: the file, if any, and the cause."""
