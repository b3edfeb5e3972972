"""The finished tiles of the large images that are being restored, and where the user would see the next."""

from collections.abc import Iterable
from functools import partial

from PySide6.QtCore import QObject, Signal

from engine.records import Tile, Update
from explorer.window.state import PickKey
from explorer.window.workers.worker import Worker


class Mosaics(QObject):
    """Each lasts as long as the job that makes it."""

    changed = Signal(object)  # the tiles of each pick

    def __init__(self, parent: QObject, workers: Iterable[Worker]) -> None:
        super().__init__(parent)
        self._laid: dict[Worker, tuple[PickKey, tuple[Tile, ...]]] = {}
        self._point = 0.0, 0.0
        for worker in workers:
            for ended in (worker.starting, worker.succeeded, worker.failed, worker.dropped):
                ended.connect(partial(self._forget, worker))

    def look_at(self, row: float, column: float) -> None:
        self._point = row, column

    def focus(self) -> tuple[float, float]:
        """A job calls this from its own thread."""
        return self._point

    def lay(self, worker: Worker, key: PickKey, updates: list[Update]) -> None:
        if tiles := [update.tile for update in updates if update.tile]:
            _, earlier = self._laid.get(worker, (key, ()))
            self._laid[worker] = key, (*earlier, *tiles)
            self.changed.emit(dict(self._laid.values()))

    def _forget(self, worker: Worker, *_: object) -> None:
        if self._laid.pop(worker, None):
            self.changed.emit(dict(self._laid.values()))
