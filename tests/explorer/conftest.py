import gc

import pytest
from PySide6.QtCore import QEvent, QSettings
from PySide6.QtWidgets import QApplication

from explorer.worker import end_all_threads, running_threads


@pytest.fixture(autouse=True)
def private_folders(tmp_path_factory, monkeypatch):
    """Keeps preferences and recovery files, which live beside them, away from the developer's own."""
    folder = tmp_path_factory.mktemp("preferences")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder))
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(folder))
    return folder


@pytest.fixture(autouse=True)
def no_leaks():
    """Fails the test that leaves a thread running. Collects garbage on the GUI thread only, as the program does."""
    gc.disable()
    yield
    leaked = [thread for thread in running_threads() if not thread.wait(2000)]
    end_all_threads()
    if QApplication.instance() is not None:
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect(0)  # with collection disabled, the youngest generation is all that this test made
    gc.enable()
    assert not leaked, "a worker thread outlived the test: call Worker.close() when its owner closes"
