"""What the dialogs for jobs over many files share: a form, an output folder, progress, and start and stop."""

import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from PySide6.QtCore import Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QDialog, QFileDialog, QHBoxLayout, QLineEdit, QProgressBar, QVBoxLayout, QWidget

from engine.batch import Progress, Row
from engine.errors import InputError
from explorer.panels.fields import Form, button, label
from explorer.preferences import recall
from explorer.worker import Worker

Batch = Callable[[], Iterable[Progress]]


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
        self.browse.setAutoDefault(False)
        self.setFocusProxy(self.line)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.line, 1)
        layout.addWidget(self.browse)

    def set_fallback(self, path: Path | None) -> None:
        self.line.setPlaceholderText(str(path or ""))

    @property
    def path(self) -> Path | None:
        text = self.line.text().strip() or self.line.placeholderText()
        return Path(text).expanduser() if text else None


class BatchDialog(QDialog):
    """A subclass fills `form`, puts what shows the rows into `body`, and says in `batch` what to run."""

    def __init__(self, title: str, parent: QWidget | None) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.rows: list[Row] = []
        self.controls = QWidget()
        self.form = Form(self.controls)
        self.out = FolderField("The folder for the results")
        self.bar = QProgressBar(maximum=1000, textVisible=False)
        self.status = label()
        self.start = button("Start", "Start, or stop and keep what is finished", self._start_or_stop, role="primary")
        self.reveal = button("Open folder", "Show the results in the file manager", self._reveal)
        self.dismiss = button("Close", "Stop, keep what is finished, and close", self.reject)
        self.reveal.setEnabled(False)

        self.body = QHBoxLayout()
        self.body.addWidget(self.controls)
        footer = QHBoxLayout()
        footer.addWidget(self.status, 1)
        for each in (self.reveal, self.dismiss, self.start):
            footer.addWidget(each)
        layout = QVBoxLayout(self)
        layout.addLayout(self.body, 1)
        layout.addWidget(self.bar)
        layout.addLayout(footer)
        self.start.setDefault(True)  # only now is it the dialog's child

        self._started = 0.0
        self.worker = Worker(self)
        self.worker.delivered.connect(self._advance)
        self.worker.changed.connect(self._follow_worker)
        self.worker.succeeded.connect(self._finish)
        self.worker.failed.connect(self._complain)

    def batch(self, out: Path) -> Batch:
        """The job that the form describes, which another thread will run. InputError if the form is incomplete."""
        raise NotImplementedError

    def show_rows(self) -> None:
        raise NotImplementedError

    def outcome(self) -> str:
        raise NotImplementedError

    def done(self, result: int) -> None:
        self.worker.close()
        super().done(result)

    def _start_or_stop(self) -> None:
        if self.worker.busy:
            self.worker.stop()
            self._say("Stopped. What was finished is saved.")
            return
        try:
            if (out := self.out.path) is None:
                raise InputError("Choose the folders first.")
            batch = self.batch(out)
        except InputError as error:
            self._complain(str(error))
            return
        self.rows = []
        self.show_rows()
        self.bar.setValue(0)
        self._say("Starting…")
        self._started = time.monotonic()
        self.worker.start(batch)

    def _advance(self, steps: Sequence[Progress]) -> None:
        last, elapsed = steps[-1], time.monotonic() - self._started
        self.bar.setValue(round(last.fraction * self.bar.maximum()))
        minutes = round(elapsed * (1 / last.fraction - 1) / 60) if last.fraction > 0.02 else 0
        self._say(last.activity + (f" · about {minutes} min left" if minutes else ""))
        if new := [row for step in steps for row in step.rows]:
            self.rows += new
            self.reveal.setEnabled(True)
            self.show_rows()

    def _follow_worker(self) -> None:
        self.start.setText("Stop" if self.worker.busy else "Start")
        self.controls.setEnabled(not self.worker.busy)

    def _finish(self) -> None:
        self._say(self.outcome())

    def _complain(self, message: str) -> None:
        self._say(message, "error")

    def _say(self, text: str, role: str = "") -> None:
        self.status.setText(text)
        if role != self.status.property("role"):
            self.status.setProperty("role", role)
            self.style().unpolish(self.status)
            self.style().polish(self.status)

    def _reveal(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self.out.path)))
