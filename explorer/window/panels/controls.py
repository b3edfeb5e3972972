"""What the user can ask of a run. The buttons under the cards and the menus share these actions."""

from collections.abc import Callable

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QPushButton, QVBoxLayout, QWidget

from explorer.window.files.exports import Exports
from explorer.window.widgets.fields import button, row
from explorer.window.workers.loader import SceneLoader


def action(
    parent: QWidget, text: str, tip: str, act: Callable[[], object], *keys: str | QKeySequence.StandardKey
) -> QAction:
    made = QAction(text, parent, toolTip=tip)
    made.setShortcuts([QKeySequence(key) for key in keys])
    made.triggered.connect(lambda: act())
    return made


class RunControls(QWidget):
    def __init__(self, loader: SceneLoader, exports: Exports) -> None:
        super().__init__()
        self.loader, self.exports, self.state, self.runner = loader, exports, exports.state, exports.views.runner
        self.tune = action(
            self, "&Tune", "Find the best parameters from the data alone", self._tune, "Ctrl+Return", "F5"
        )
        self.pause = action(
            self, "&Pause", "Hold the search, or go on with one that was held or stopped", self._pause, "F6"
        )
        self.stop = action(self, "&Stop", "End all computing, and keep what was found", self._stop, "Esc")
        self.save = action(self, "Save &result…", "Save the image in the middle pane", exports.ask_image, "Ctrl+E")
        self.buttons = {name: _button_for(getattr(self, name)) for name in ("tune", "pause", "stop", "save")}
        self.buttons["tune"].setProperty("role", "primary")
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(4)
        column.addWidget(self.buttons["tune"])
        column.addWidget(row(self.buttons["pause"], self.buttons["stop"], self.buttons["save"]))
        for changed in (self.runner.changed, loader.changed, self.state.results_changed, self.state.settings_changed):
            changed.connect(self._reflect)
        exports.views.preview_changed.connect(self._reflect)
        self._reflect()

    def _reflect(self) -> None:
        runner, state, views = self.runner, self.state, self.exports.views
        resumable = runner.main.paused or runner.interrupted
        self.tune.setText("Recons&truct" if state.settings.search == "manual" else "&Tune")
        self.tune.setEnabled(state.scene is not None or self.loader.busy)
        self.pause.setText("&Resume" if resumable else "&Pause")
        self.pause.setEnabled(resumable or runner.main.busy)
        self.stop.setEnabled(runner.active is not None or (self.loader.busy and state.scene is not None))
        self.save.setEnabled((views.shown is not None or views.sketch is not None) and not runner.main.busy)

    def _tune(self) -> None:
        if isinstance(typing_in := QApplication.focusWidget(), QAbstractSpinBox):
            typing_in.interpretText()  # a shortcut leaves the focus where it is, so nothing else would
        self.loader.when_ready(self._start)

    def _start(self) -> None:
        if self.state.message.offer:  # it was about the problem that the user has now settled on
            self.state.say("")
        if self.state.settings.search == "manual":
            self.runner.try_manual()
        else:
            self.runner.tune()

    def _pause(self) -> None:
        if self.runner.main.paused or self.runner.interrupted:
            self.runner.resume()
        else:
            self.runner.main.pause()

    def _stop(self) -> None:
        if self.loader.busy:
            self.loader.cancel()
        self.runner.stop()


def _button_for(source: QAction) -> QPushButton:
    keys = source.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    made = button("", f"{source.toolTip()} ({keys})", source.trigger)
    made.setAutoDefault(True)  # Enter presses it when it has the focus

    def follow() -> None:
        made.setText(source.text().replace("&", ""))
        made.setEnabled(source.isEnabled())

    source.changed.connect(follow)
    follow()
    return made
