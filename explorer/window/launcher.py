"""`pnp-explorer [FILE]`."""

import os
import sys

from engine.errors import InputError


def open_window(path: str | None) -> int:
    if path is not None and not path.startswith("sample:") and not os.path.exists(path):
        raise InputError(f"{path}: no such file or command (see pnp-explorer --help)")
    # Qt would abort the process, blaming a plugin.
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise InputError("there is no display to open the window on; 'pnp-explorer tune' works without one")
    try:
        from PySide6.QtCore import qInstallMessageHandler

        from explorer.window.app import run
    except ImportError as error:
        raise InputError(f"Qt cannot start ({error}); the README lists the system libraries that it needs") from error
    qInstallMessageHandler(_relay)
    return run(path)


def _relay(kind: object, context: object, message: str) -> None:
    """Print Qt's messages, but exit where it would abort for want of a working display."""
    if "no Qt platform plugin could be initialized" not in message:
        print(message, file=sys.stderr)
        return
    advice = "check the display, and the system libraries that the README lists"
    print(f"pnp-explorer: the window cannot open: {advice}", file=sys.stderr, flush=True)
    os._exit(2)
