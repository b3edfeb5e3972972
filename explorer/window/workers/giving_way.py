"""Work that nobody asked for, such as a preview, lets a run that was waiting for the same scene go first."""

from PySide6.QtCore import QObject, QTimer

from explorer.window.workers.worker import Worker

PATIENCE_MS = 3000  # a longer run is hardly delayed, and the user may want the preview meanwhile


class GivingWay(QObject):
    """Holds each job of `worker` before its first step, until `run` is idle or has had its time."""

    def __init__(self, worker: Worker, run: Worker) -> None:
        super().__init__(worker)
        self._worker, self._run = worker, run
        self._patience = QTimer(self, singleShot=True, interval=PATIENCE_MS)
        self._patience.timeout.connect(worker.resume)
        # In a later turn: a run begins only once its scene is in place, and one may follow on another.
        self._check = QTimer(self, singleShot=True, interval=0)
        self._check.timeout.connect(self._go_unless_running)
        worker.starting.connect(self._hold)
        run.changed.connect(self._check.start)

    def _hold(self) -> None:
        self._worker.pause()
        self._patience.start()
        self._check.start()

    def _go_unless_running(self) -> None:
        if self._run.paused or not self._run.busy:
            self._patience.stop()
            self._worker.resume()
