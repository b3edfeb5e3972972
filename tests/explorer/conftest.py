import gc

import pytest
from PySide6.QtCore import QEvent, QSettings
from PySide6.QtWidgets import QApplication

from explorer.window.main_window import Window
from explorer.window.widgets import theme
from explorer.window.workers.worker import end_all_threads, running_threads
from tests.explorer.driver import TINY_GRID, User, write_case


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


@pytest.fixture
def launch(qapp, no_leaks, monkeypatch):
    """Opens windows, each on a file or on the first sample, and returns their users."""
    if not qapp.styleSheet():
        theme.apply(dark=False)
    monkeypatch.setattr("explorer.window.workers.runner.CALM_MS", 30)
    monkeypatch.setattr("explorer.window.workers.runner.WAITING_MS", 20)
    monkeypatch.setattr("explorer.window.workers.runner.BACKGROUND_DELAY_MS", 30)
    monkeypatch.setattr("explorer.window.views.plots.figure.SECOND_CLICK_MS", 10)
    windows = []

    def launched(path=None):
        windows.append(window := Window())
        window.show()
        window.begin(path)
        user = User(window)
        user.loaded()
        return user

    yield launched
    for window in windows:
        if window.isVisible():
            window.abandon()
        window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    if theme.current() != theme.LIGHT:
        theme.apply(dark=False)


@pytest.fixture
def case(tmp_path):
    """The paths of a small blurred photograph, its kernel and its truth."""
    return write_case(tmp_path)


@pytest.fixture
def user(launch, case):
    """At a window on that photograph and its kernel, set to search a tiny grid."""
    user = launch(case[0])
    user.drop(case[1], on=user.window.operator)
    user.loaded()
    user.show_details()
    user.state.configure(search="grid", grid=TINY_GRID)
    return user


@pytest.fixture
def passes(monkeypatch):
    """Grows by the number of images that the denoiser's network is given, at every call after its warm-up."""
    from engine.denoisers.denoiser import Denoiser
    from engine.denoisers.network import Network

    counts, forward = [], Network.forward

    def counted(network, images, *others):
        counts.append(len(images))
        return forward(network, images, *others)

    monkeypatch.setattr(Denoiser, "warm_up", lambda _: None)
    monkeypatch.setattr(Network, "forward", counted)
    return counts
