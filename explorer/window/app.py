"""Starts the window."""

import gc
import signal
import sys
from functools import cache
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication

# isort: split
from pyqtgraph.util.garbage_collector import GarbageCollector

from engine.errors import message_for
from explorer.window.main_window import Window
from explorer.window.widgets.appearance import apply_theme
from explorer.window.workers.worker import end_all_threads

ONCE = Qt.ConnectionType.SingleShotConnection
TITLE_BAR = 32  # pixels; the true height is not known until the window has been mapped
COLLECTION_SECONDS = 0.2  # this timer is also Python's chance to notice Ctrl-C
SWITCH_SECONDS = 0.001  # how long a worker may keep the interpreter from the window; the default is 0.005


@cache
def _collector() -> GarbageCollector:
    """Left to itself, Python collects on any thread, and may destroy a widget there."""
    return GarbageCollector(COLLECTION_SECONDS)


@cache
def _freeze_once() -> None:
    """Walking all the objects of a loaded torch would stall the window at each full collection."""
    gc.freeze()


def launch(path: str | Path | None = None) -> Window:
    """Show the window in the running application."""
    _collector()
    apply_theme()
    window = Window()
    window.loader.warmed.connect(lambda: _freeze_once())
    sys.setswitchinterval(SWITCH_SECONDS)
    window.painted.connect(lambda: QTimer.singleShot(0, window, lambda: window.begin(path)), ONCE)
    window.show()
    return window


def run(path: str | Path | None) -> int:
    application = QApplication(sys.argv[:1])
    application.setApplicationName("PnP Explorer")
    window = launch(path)
    room = window.screen().availableSize()
    if window.width() > room.width() or window.height() + TITLE_BAR > room.height():
        window.showMaximized()  # or the progress bar would lie below a projector's edge

    def leave(number: int) -> None:
        application.setQuitOnLastWindowClosed(False)  # which would exit with 0
        window.abandon()
        application.exit(128 + number)

    sys.excepthook = lambda _, error, __: window.state.complain(message_for(error))
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, lambda number, _: QTimer.singleShot(0, lambda: leave(number)))
    status = application.exec()
    end_all_threads()
    return status
