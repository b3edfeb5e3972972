"""What the window has to say: a banner for messages, and a status bar with progress, time left and the device."""

import time

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QApplication, QFrame, QHBoxLayout, QProgressBar, QStatusBar

from engine.records import Update
from explorer.window.state import State
from explorer.window.widgets.fields import button, label
from explorer.window.widgets.small import Caption
from explorer.window.workers.loader import SceneLoader
from explorer.window.workers.runner import Runner

PROGRESS_STEPS = 1000
NOTE_MS = 8000
LEAST_SECONDS_TO_JUDGE = 0.7


class Banner(QFrame):
    def __init__(self, state: State) -> None:
        super().__init__()
        self.state = state
        self.text = label()
        self.offer = button("", "Do what this message suggests", self._accept)
        self.dismiss = button("×", "Dismiss this message", lambda: state.say(""))
        self.dismiss.setAccessibleName("Dismiss")
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(8, 3, 4, 3)
        layout.addWidget(self.text, 1)
        layout.addWidget(self.offer)
        layout.addWidget(self.dismiss)
        self.hide()
        state.message_changed.connect(self._reflect)

    def _reflect(self) -> None:
        text, error, offer = self.state.message
        self.text.setText(text)
        self.offer.setText(offer[0] if offer else "")
        self.offer.setVisible(offer is not None)
        self.setProperty("role", "error" if error else "notice")
        self.style().unpolish(self)
        self.style().polish(self)
        QApplication.sendEvent(self, QEvent(QEvent.Type.StyleChange))  # or the frame keeps its old padding
        self.setVisible(bool(text))

    def _accept(self) -> None:
        if offer := self.state.message.offer:
            offer[1]()


class Forecast:
    """The time left, from the pace since a job began or was resumed."""

    def __init__(self) -> None:
        self._start: tuple[float, float] | None = None

    def reset(self) -> None:
        self._start = None

    def describe(self, fraction: float, now: float) -> str:
        if self._start is None or fraction < self._start[0]:
            self._start = fraction, now
        done, elapsed = fraction - self._start[0], now - self._start[1]
        if done <= 0 or elapsed < LEAST_SECONDS_TO_JUDGE:
            return ""
        left = (1 - fraction) * elapsed / done
        return f"about {left / 60:.0f} min left" if left > 90 else f"about {max(left, 1):.0f} s left"


class Progress(QProgressBar):
    def display(self, fraction: float | None) -> None:
        """None if it is not known."""
        self.setUpdatesEnabled(False)  # or Qt paints at once, and with it all else that has changed in the window
        self.setRange(0, 0 if fraction is None else PROGRESS_STEPS)
        self.setValue(round((fraction or 0) * PROGRESS_STEPS))
        self.setUpdatesEnabled(True)


class Status(QStatusBar):
    def __init__(self, state: State, loader: SceneLoader, runner: Runner) -> None:
        super().__init__(sizeGripEnabled=False)
        self.state, self.loader, self.runner = state, loader, runner
        self.activity = Caption()
        self.activity.setAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        self.progress = Progress(textVisible=False)
        self.progress.setToolTip("How far the present job has come")
        self.progress.setFixedSize(220, 8)
        self.time_left = label(wrap=False)
        self.device = label(role="muted", wrap=False)
        self.device.setToolTip("Where the last run was computed")
        self._forecast = Forecast()
        self._following: object = None
        self.setContentsMargins(8, 0, 8, 0)
        self.addWidget(self.activity, 1)
        for widget in (self.time_left, self.progress, self.device):
            self.addPermanentWidget(widget)
        self.messageChanged.connect(lambda note: self.activity.setHidden(bool(note)))  # Qt forgets, on a new theme
        runner.progressed.connect(self._advance)
        state.noted.connect(lambda text: self.showMessage(text, NOTE_MS))
        for changed in (runner.changed, loader.changed, state.results_changed, state.settings_changed):
            changed.connect(self._reflect)

    def _reflect(self) -> None:
        runner, results = self.runner, self.state.results.get(self.state.settings.method)
        worker = None if self.loader.busy else runner.active
        self.device.setText(results.summary.device if results and results.summary else "")
        self.progress.setVisible(bool(worker) or self.loader.busy)
        following = worker, runner.main.paused
        if worker is not None and following == self._following:
            return
        self._following = following
        self._forecast.reset()
        self.time_left.clear()
        if self.loader.busy:
            self.progress.display(None)
            self.activity.setText("Loading…")
        elif runner.main.paused:
            self.activity.setText("Paused")
        elif worker is not None:
            if worker is runner.main:
                self.clearMessage()
            self.progress.display(None)
            self.activity.setText("Working…")
        elif runner.interrupted:
            self.activity.setText("Stopped. What was found is kept, and Resume goes on from there.")
        elif results and results.finished:
            self.activity.setText("Done")
        else:
            self.activity.setText("Ready")

    def _advance(self, update: Update) -> None:
        if self.loader.busy or self.runner.main.paused:
            return
        is_behind = self.runner.active is self.runner.background
        self.activity.setText(
            f"The result is ready. In the background: {update.activity}" if is_behind else update.activity
        )
        self.progress.display(update.fraction)
        self.time_left.setText("" if is_behind else self._forecast.describe(update.fraction, time.monotonic()))
