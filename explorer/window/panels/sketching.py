"""Tries a kernel or a mask on the image while it is being drawn, and takes it all back on Cancel."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QObject, QTimer

from explorer.window.dialogs.painter import PainterDialog
from explorer.window.workers.loader import SceneLoader

PACE_MS = 150


class Sketching(QObject):
    def __init__(self, dialog: PainterDialog, loader: SceneLoader, use: Callable[[np.ndarray], object]) -> None:
        super().__init__(dialog)
        self._dialog, self._loader, self._use, self._state = dialog, loader, use, loader.state
        self._before, self._shelved = self._state.snapshot(), self._state.shelved
        self._opening, self._was_tried = self._state.openings, False
        self._pace = QTimer(self, singleShot=True, interval=PACE_MS)
        self._pace.timeout.connect(self._try)
        dialog.sheet.changed.connect(self._try_soon)
        dialog.accepted.connect(self._keep)
        dialog.rejected.connect(self._take_back)
        self._state.scene_changed.connect(self._leave_if_replaced)

    def _try_soon(self) -> None:
        if not self._pace.isActive():
            self._pace.start()

    def _try(self) -> None:
        if self._dialog.sheet.ink.any():
            self._was_tried = True
            self._use(self._dialog.array)

    def _keep(self) -> None:
        if self._pace.isActive():
            self._pace.stop()
            self._try()

    def _take_back(self) -> None:
        self._pace.stop()
        if self._was_tried and self._state.openings == self._opening:
            self._loader.cancel()
            self._state.go_back(self._before, self._shelved)

    def _leave_if_replaced(self) -> None:
        if self._state.openings != self._opening:
            self._dialog.reject()
