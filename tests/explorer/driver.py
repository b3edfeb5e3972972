"""Works the window as a user does, by clicks and keys. The tests, the soak and the screenshots share it."""

import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, QMimeData, QPoint, QPointF, QSettings, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QFileDialog,
    QLineEdit,
    QMenu,
    QMessageBox,
    QStyle,
    QStyleOptionSlider,
)

from engine.models.blur.kernels import build_kernel
from engine.reading.images import read_image
from engine.settings import Grid, Span
from explorer.window.views.plots.figure import Figure

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
Key, Answer = Qt.Key, QMessageBox.StandardButton
TINY_GRID = Grid(Span(1e-2, 1e-1, 2), Span(1.5, 1.5, 1), Span(1e-4, 1e-3, 2), 3)


def write_case(folder, side=32, name="photo", spec="gaussian:1", seed=0):
    """A blurred crop of a bundled sample, with its kernel and its truth. Returns the three paths."""
    from scipy.signal import convolve2d

    kernel = build_kernel(spec)
    reach = len(kernel) // 2
    scene = read_image("sample:cameraman").array[40 + seed :, 90:][: side + 2 * reach, : side + 2 * reach]
    blurred = convolve2d(scene, kernel, "valid") + np.random.default_rng(seed).normal(0, 0.02, (side, side))
    paths = [folder / f"{name}{part}.npy" for part in ("", "-kernel", "-truth")]
    for path, array in zip(paths, (blurred, kernel, scene[reach:-reach, reach:-reach]), strict=True):
        np.save(path, array.astype(np.float32))
    return paths


@contextmanager
def private_application():
    """For scripts: an application, offscreen by default, whose preferences live in the scratch folder it yields."""
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QApplication([])
    application.setQuitOnLastWindowClosed(False)
    with tempfile.TemporaryDirectory() as folder:
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, folder)
        yield Path(folder)


def pause(milliseconds):
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the window never got there"
        pause(5)


class User:
    def __init__(self, window):
        self.window, self.state, self.runner = window, window.state, window.runner
        self.images, self.buttons = window.views.images, window.controls.buttons

    @property
    def results(self):
        return self.state.results[self.state.settings.method]

    @property
    def error(self):
        """The error on show, if any."""
        banner = self.window.banner
        return banner.text.text() if banner.isVisible() and banner.property("role") == "error" else ""

    @property
    def notice(self):
        return self.window.banner.text.text() if self.window.banner.isVisible() and not self.error else ""

    @property
    def picture(self):
        """The pixels of the middle pane."""
        picture = self.images.panes[1].picture
        return picture and picture.read(slice(None), slice(None))

    def loaded(self):
        wait_until(lambda: not self.window.loader.busy)
        pause(0)  # new controls are shown by the event loop

    def settle(self, background=False):
        """Wait for what was asked for, and with `background` for everything."""
        window, runner = self.window, self.runner
        workers = (window.loader, runner.main, runner.requests, runner.stacking, window.documents.writer)
        workers += (window.views.tikhonov.worker, self.images.slow)
        wait_until(lambda: not any(worker.busy for worker in workers) and (runner.idle or not background))

    def click(self, widget, at=None):
        assert widget.isVisible() and widget.isEnabled(), f"{widget} cannot be clicked"
        QTest.mouseClick(widget, LEFT, PLAIN, at or QPoint(min(widget.width() // 2, 10), widget.height() // 2))
        if isinstance(figure := widget.parent(), Figure):  # which waits to see whether a second click follows
            wait_until(lambda: not figure.click_timer.isActive())

    def double_click(self, widget, at=None):
        assert widget.isVisible()
        QTest.mouseDClick(widget, LEFT, PLAIN, at or widget.rect().center())
        pause(0)

    def show_details(self):
        """Leave a photograph's before and after for three images over the plots."""
        toolbar = self.window.views.toolbar
        self.click(toolbar.arrangements["three"])
        if not toolbar.details.isChecked():
            self.click(toolbar.details)
        pause(0)

    def press(self, keys):
        self.window.activateWindow()
        wait_until(self.window.isActiveWindow)
        QTest.keySequence(self.window.focusWidget() or self.window, QKeySequence(keys))

    def type(self, number, text, enter=True):
        assert number.isVisible() and number.isEnabled()
        number.setFocus()
        number.selectAll()
        QTest.keyClicks(number, str(text))
        if enter:
            QTest.keyClick(number, Key.Key_Return)

    def select(self, box, text):
        """Open a list, and walk to the entry that starts with `text`."""
        row = box.findText(text, Qt.MatchFlag.MatchStartsWith)
        assert row >= 0, f"{text!r} is not offered"
        self.click(box)
        for key in (Key.Key_Home, *[Key.Key_Down] * row, Key.Key_Return):
            QTest.keyClick(box.view(), key)

    def drag(self, widget, start, end):
        QTest.mousePress(widget, LEFT, PLAIN, start)
        for step in (1, 2, 3):
            QTest.mouseMove(widget, start + (end - start) * step / 3)
        QTest.mouseRelease(widget, LEFT, PLAIN, end)

    def slide(self, slider, place):
        option = QStyleOptionSlider()
        slider.initStyleOption(option)
        handle = slider.style().subControlRect(
            QStyle.ComplexControl.CC_Slider, option, QStyle.SubControl.SC_SliderHandle, slider
        )
        self.drag(slider, handle.center(), QPoint(round(place * slider.width()), handle.center().y()))

    def menu(self, *path):
        """Click through the menus; each name is the start of an entry's text."""
        holder = self.window.menuBar()
        for name in path:
            entry = next(each for each in holder.actions() if each.text().replace("&", "").startswith(name))
            assert entry.isEnabled(), f"{name} is disabled"
            below = next((menu for menu in self.window.findChildren(QMenu) if menu.menuAction() is entry), None)
            QTest.mouseClick(holder, LEFT, PLAIN, holder.actionGeometry(entry).center())
            if below is not None:
                wait_until(below.isVisible, 5)
                holder = below

    def dialog(self, kind=QDialog):
        """The dialog that is open, or None."""
        return next((each for each in reversed(self.window.findChildren(kind)) if each.isVisible()), None)

    def choose_file(self, path, replace=False):
        dialog = self.dialog(QFileDialog)
        field = dialog.findChild(QLineEdit, "fileNameEdit")
        dialog.activateWindow()
        field.setFocus()
        wait_until(field.hasFocus, 5)  # or the dialog would rewrite the text from its list's selection
        field.setText(str(path))  # as if pasted: typing would set off a completion at every letter
        if replace:  # Qt asks about that in an event loop of its own
            QTimer.singleShot(0, lambda: self.answer(Answer.Yes))
        QTest.keyClick(field, Key.Key_Return)
        assert not dialog.isVisible()

    def answer(self, answer):
        self.click(self.dialog(QMessageBox).button(answer))

    def drop(self, *paths, on=None):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        on = on or self.images
        at = on.mapTo(self.window, on.rect().center())
        QApplication.sendEvent(self.window, QDragEnterEvent(QPointF(at), Qt.DropAction.CopyAction, data, LEFT, PLAIN))
        QApplication.sendEvent(self.window, QDropEvent(QPointF(at), Qt.DropAction.CopyAction, data, LEFT, PLAIN))

    def start_long_run(self):
        """Start the paper's grid, which no test waits out, and wait for its first picture."""
        self.select(self.window.method.search, "The paper")
        self.click(self.buttons["tune"])
        wait_until(lambda: self.state.pick(("pnp", "result")))

    def tune(self):
        self.click(self.buttons["tune"])
        self.settle()
        assert not self.error
        return self.results
