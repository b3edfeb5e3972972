"""Arrays and scores that the image area needs but that are too slow for the GUI thread."""

from collections.abc import Callable
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from engine.models import model_of
from engine.models.cartesian.coils import root_sum_of_squares
from engine.operators.fourier import to_kspace
from engine.problem import Problem, Region
from explorer.window.workers.worker import Worker

Call = tuple[Callable[..., Any], tuple[Any, ...]]


class Derived(QObject):
    """Remembers calls by the identity of their arguments, and makes the missing ones in the background.

    Ask for everything on show with `get`, then `settle`: what was not asked for is forgotten.
    """

    ready = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.failure = ""
        self._known: dict[tuple[int, ...], tuple[Call, Any]] = {}  # holding the call keeps the identities unique
        self._asked: dict[tuple[int, ...], Call] = {}
        self._running: dict[tuple[int, ...], Call] = {}
        self._worker = Worker(self)
        self._worker.delivered.connect(self._take)
        self._worker.succeeded.connect(self.ready)
        self._worker.failed.connect(self._fail)

    @property
    def busy(self) -> bool:
        return self._worker.busy

    def get(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """`function(*arguments)`, or None until `ready`."""
        key = tuple(map(id, (function, *arguments)))
        self._asked[key] = function, arguments
        return self._known[key][1] if key in self._known else None

    def settle(self) -> None:
        asked, self._asked = self._asked, {}
        self._known = {key: found for key, found in self._known.items() if key in asked}
        if not self.busy:
            self._running = missing = {key: call for key, call in asked.items() if key not in self._known}
            if missing:
                self.failure = ""
                self._worker.start(lambda: ((key, (call, call[0](*call[1]))) for key, call in missing.items()))

    def close(self) -> None:
        self._worker.close()

    def _take(self, found: list[tuple[tuple[int, ...], tuple[Call, Any]]]) -> None:
        self._known.update(found)
        self.ready.emit()

    def _fail(self, message: str) -> None:
        self.failure = message
        self._known = {key: (call, None) for key, call in self._running.items()} | self._known
        self.ready.emit()


def first_image(problem: Problem) -> np.ndarray:
    return model_of(problem).first_image()


def residual(problem: Problem, image: np.ndarray, region: Region | None) -> np.ndarray:
    return model_of(problem).cropped(region).residual(image)


def scores(image: np.ndarray, truth: np.ndarray, region: Region | None) -> dict[str, float]:
    from engine.judging.scores import score

    return score(image, truth, region)


def log_spectrum(image: np.ndarray) -> np.ndarray:
    return log_magnitude(to_kspace(image[None]))


def log_magnitude(kspace: np.ndarray) -> np.ndarray:
    """log10 of the coils' root sum of squares; minus infinity where nothing was sampled."""
    with np.errstate(divide="ignore"):
        return np.log10(root_sum_of_squares(kspace))
