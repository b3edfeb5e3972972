"""What the dialogs for long jobs share: a form, progress, start and stop, and an output folder."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices, QShowEvent
from PySide6.QtWidgets import (
    QDialog,
    QFileDialog,
    QHBoxLayout,
    QLineEdit,
    QProgressBar,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from engine.errors import InputError
from engine.files.batches import Progress, Row
from explorer.window.widgets.fields import Form, button, label
from explorer.window.widgets.preferences import recall
from explorer.window.workers.worker import Work, Worker


def ask_folder(parent: QWidget, title: str, then: Callable[[str], object]) -> None:
    dialog = QFileDialog(parent.window(), title, recall("folder", ""))
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    dialog.fileSelected.connect(then)
    dialog.open()


class FolderField(QWidget):
    """A folder's path, typed or browsed for. Left empty, it stands for its `fallback`."""

    changed = Signal()

    def __init__(self, tip: str) -> None:
        super().__init__()
        self.line = QLineEdit()
        self.line.setToolTip(tip)
        self.line.textChanged.connect(self.changed)
        self.browse = button("Browse…", tip, lambda: ask_folder(self, tip, self.line.setText))
        self.setFocusProxy(self.line)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.line, 1)
        layout.addWidget(self.browse)

    def set_fallback(self, path: Path | None) -> None:
        self.line.setPlaceholderText(str(path or ""))

    @property
    def typed(self) -> Path | None:
        text = self.line.text().strip()
        return Path(text).expanduser() if text else None

    @property
    def path(self) -> Path | None:
        text = self.line.text().strip() or self.line.placeholderText()
        return Path(text).expanduser() if text else None


class JobDialog(QDialog):
    """A subclass fills `form`, puts what shows the results into `body`, and says in `job` what to run."""

    def __init__(self, title: str, parent: QWidget | None) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.controls = QWidget()
        self.form = Form(self.controls)
        self.bar = QProgressBar(maximum=1000, textVisible=False)
        self.bar.setFixedHeight(8)
        self.status = label()
        self.start_button = button("Start", "Start, or stop and keep what is finished", self.start_or_stop, "primary")
        self.dismiss = button("Close", "Stop, keep what is finished, and close", self.reject)

        self.body = QHBoxLayout()
        self.body.addWidget(self.controls)
        self.footer = QHBoxLayout()
        self.footer.addWidget(self.status, 1)
        self.footer.addWidget(self.dismiss)
        self.footer.addWidget(self.start_button)
        layout = QVBoxLayout(self)
        layout.addLayout(self.body, 1)
        layout.addWidget(self.bar)
        layout.addLayout(self.footer)
        self.start_button.setDefault(True)

        self._started = 0.0
        self.worker = Worker(self)
        self.worker.delivered.connect(self._advance)
        self.worker.changed.connect(self._follow_worker)
        self.worker.succeeded.connect(self._finish)
        self.worker.failed.connect(self._complain)

    def job(self) -> Work:
        """What the form describes, for another thread to run: steps with an `activity` and a `fraction`."""
        raise NotImplementedError

    def absorb(self, steps: Sequence[Any]) -> None:
        raise NotImplementedError

    def outcome(self) -> str:
        raise NotImplementedError

    def start_or_stop(self) -> None:
        if self.worker.busy:
            self.worker.stop()
            self.say("Stopped. What was finished is kept.")
            return
        try:
            work = self.job()
        except InputError as error:
            self._complain(str(error))
            return
        self.bar.setValue(0)
        self.say("Starting…")
        self._started = time.monotonic()
        self.worker.start(work)

    def say(self, text: str, role: str = "") -> None:
        self.status.setText(text)
        if role != self.status.property("role"):
            self.status.setProperty("role", role)
            self.status.setStyleSheet(f"/* {role} */")  # Qt reads the role again only when the sheet changes

    def showEvent(self, event: QShowEvent) -> None:
        for each in self.controls.findChildren(QPushButton):
            each.setAutoDefault(False)  # Enter in the form starts the job
        super().showEvent(event)

    def done(self, result: int) -> None:
        self.worker.close()
        super().done(result)

    def _advance(self, steps: Sequence[Any]) -> None:
        last, elapsed = steps[-1], time.monotonic() - self._started
        self.bar.setValue(round(last.fraction * self.bar.maximum()))
        minutes = round(elapsed * (1 / last.fraction - 1) / 60) if last.fraction > 0.02 else 0
        self.say(last.activity + (f" · about {minutes} min left" if minutes else ""))
        self.absorb(steps)

    def _follow_worker(self) -> None:
        self.start_button.setText("Stop" if self.worker.busy else "Start")
        self.controls.setEnabled(not self.worker.busy)

    def _finish(self) -> None:
        self.say(self.outcome())

    def _complain(self, message: str) -> None:
        self.say(message, "error")


class BatchDialog(JobDialog):
    """A job that writes into a folder and yields the rows of a table."""

    def __init__(self, title: str, parent: QWidget | None) -> None:
        super().__init__(title, parent)
        self.rows: list[Row] = []
        self.table_name = ""  # of the file in which the job lists them
        self.out = FolderField("The folder for the results")
        self.reveal = button("Open folder", "Show the results in the file manager", self._reveal)
        self.reveal.setEnabled(False)
        self.footer.insertWidget(1, self.reveal)

    def batch(self, out: Path) -> Work:
        raise NotImplementedError

    def show_rows(self) -> None:
        raise NotImplementedError

    def job(self) -> Work:
        if (out := self.out.path) is None:
            raise InputError("Choose the folders first.")
        work = self.batch(out)
        self.rows = []
        self.show_rows()
        return work

    def absorb(self, steps: Sequence[Progress]) -> None:
        if new := [row for step in steps for row in step.rows]:
            self.rows += new
            self.table_name = next((step.table.name for step in reversed(steps) if step.table), self.table_name)
            self.reveal.setEnabled(True)
            self.show_rows()

    def _reveal(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self.out.path)))
