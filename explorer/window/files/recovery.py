"""Keeps a copy of unsaved work on disk, and offers it back after a crash.

Each window locks its own copy. A copy whose lock can be taken belongs to a window that is gone.
"""

import secrets
from functools import partial
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer

from engine.files.workspace import SUFFIX, Workspace, save_workspace
from explorer.window.files.documents import Documents
from explorer.window.widgets.preferences import recovery_folder
from explorer.window.widgets.prompts import Button, ask
from explorer.window.workers.worker import CallbackWorker

DELAY_MS = 3000
VALUES_PER_MS, EVALUATIONS_PER_MS = 1000, 1  # larger work is copied less often, so that copying stays a small share


class Recovery(QObject):
    def __init__(self, documents: Documents) -> None:
        super().__init__(documents)
        self.documents, self.state = documents, documents.state
        self.path = recovery_folder() / f"{secrets.token_hex(8)}{SUFFIX}"
        self._lock = _lock_of(self.path)
        self._copied: int | None = None  # the revision on disk
        self._writing = CallbackWorker(
            self, lambda cause: self.state.complain(f"No recovery copy is being kept. {cause}")
        )
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._update)
        self.state.results_changed.connect(self._schedule)

    def offer(self) -> None:
        """Ask about the newest copy that a crash left behind."""
        for path in sorted(self.path.parent.glob(f"[!.]*{SUFFIX}"), key=lambda path: -path.stat().st_mtime):
            if (lock := _lock_of(path)).tryLock(0):
                lock.unlock()
                answers = {
                    Button.Open: partial(self._recover, path),
                    Button.Discard: partial(path.unlink, missing_ok=True),
                    Button.Cancel: None,
                }
                text = "PnP Explorer ended without closing, and there was unsaved work. Open it again?"
                ask(self.documents.window, "Recover work", text, answers).button(Button.Cancel).setText("Later")
                return

    def close(self, keep: bool) -> None:
        """`keep` leaves the unsaved work for the next launch, when the user could not be asked about it."""
        self._timer.stop()
        self._writing.close()
        if keep and self.state.unsaved:
            self._copy(self.state.snapshot())
        else:
            self._copy(None)
        self._lock.unlock()

    def _recover(self, path: Path) -> None:
        def adopt() -> None:
            self._lock.tryLock(0)
            path.replace(self.path)
            self.state.say("The work was recovered. It has not been saved yet.", ("Save…", self.documents.save))

        self.documents.loader.open_workspace(path, adopt)

    def _schedule(self) -> None:
        if not self._timer.isActive() and self.state.scene is not None:
            evaluations = sum(len(results.evaluations) for results in self.state.results.values())
            values = self.state.scene.problem.measured.size
            wait = DELAY_MS + values // VALUES_PER_MS + evaluations // EVALUATIONS_PER_MS
            self._timer.start(wait if self.state.unsaved else 0)

    def _update(self) -> None:
        revision = self.state.revision if self.state.unsaved else None
        if revision != self._copied:
            self._copied = revision
            self._writing.run(partial(self._copy, self.state.snapshot() if self.state.unsaved else None))

    def _copy(self, workspace: Workspace | None) -> list[None]:
        if workspace is None:
            self.path.unlink(missing_ok=True)
        else:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._lock.tryLock(0)
            save_workspace(self.path, workspace)
        return []


def _lock_of(path: Path) -> QLockFile:
    lock = QLockFile(str(path.with_suffix(".lock")))
    lock.setStaleLockTime(0)  # stale only when its process is gone, however old
    return lock
