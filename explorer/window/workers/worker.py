"""Steps a generator off the GUI thread and hands what it yields to the GUI thread in batches."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from PySide6.QtCore import QObject, QThread, QTimer, Signal, Slot

from engine.errors import message_for

DELIVERY_MS = 33

Work = Callable[[], Iterable[object]]
Then = Callable[[], object]
Saved = TypeVar("Saved")

# Dropping a running QThread aborts the process, so each is held here until it has ended.
_threads: set["_JobThread"] = set()


def running_threads() -> list[QThread]:
    _threads.difference_update([thread for thread in _threads if thread.isFinished()])
    return list(_threads)


def end_all_threads() -> None:
    """Cancel every job and wait for its current step. Call before the application exits."""
    for thread in _threads:
        thread.cancel()
    for thread in _threads:
        thread.wait()
    _threads.clear()


class _JobThread(QThread):
    """One job. Its items wait in its own queue, so those of a dropped job can never reach the window."""

    def __init__(self, work: Work, after: "_JobThread | None") -> None:
        super().__init__()
        self.items: deque[object] = deque()
        self.error: str | None = None
        self.ended = False
        self.unpaused = threading.Event()
        self.unpaused.set()
        self._cancelled = False
        self._pending = [(work, after)]  # popped by the thread, so that neither outlives the job

    def cancel(self) -> None:
        self._cancelled = True
        self.unpaused.set()

    def run(self) -> None:
        try:
            self._step(*self._pending.pop())
        except Exception as error:
            self.error = message_for(error)
        self.ended = True

    def _step(self, work: Work, after: "_JobThread | None") -> None:
        if after is not None:
            after.wait()
        self.unpaused.wait()
        if self._cancelled:
            return
        for item in work():
            self.items.append(item)
            self.unpaused.wait()
            if self._cancelled:
                return


class Worker(QObject):
    """Runs one job at a time. Every signal is emitted on the GUI thread, and only for the current job."""

    starting = Signal()  # a job that is paused now waits before its first step
    delivered = Signal(object)  # the list of items yielded since the last delivery
    succeeded = Signal()  # the generator ran to its end, and everything has been delivered
    failed = Signal(str)
    dropped = Signal()  # the job was stopped or discarded before its end
    changed = Signal()  # `busy` or `paused`

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._thread: _JobThread | None = None
        self._last: _JobThread | None = None
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._deliver)

    @property
    def busy(self) -> bool:
        return self._thread is not None

    @property
    def paused(self) -> bool:
        return self._thread is not None and not self._thread.unpaused.is_set()

    def start(self, work: Work) -> None:
        """Call `work` on another thread and step what it returns, after dropping the current job.

        `work` may import heavy modules. For a single value, pass `lambda: [compute()]`.
        """
        if self._thread is not None:
            self._thread.cancel()
        running_threads()
        self._thread = self._last = thread = _JobThread(work, self._last)
        _threads.add(thread)
        thread.finished.connect(self._deliver_soon)
        self.starting.emit()
        thread.start()
        self._timer.start(DELIVERY_MS)
        self.changed.emit()

    def deliver_every(self, milliseconds: int) -> None:
        """Change the pace for the rest of this job. Its end is still delivered at once."""
        self._timer.setInterval(milliseconds)

    def pause(self) -> None:
        if self._thread is not None:
            self._thread.unpaused.clear()
            self.changed.emit()

    def resume(self) -> None:
        if self._thread is not None:
            self._thread.unpaused.set()
            self.changed.emit()

    def stop(self) -> None:
        """Deliver what has been yielded so far and end the job, without waiting for its current step."""
        if (thread := self._thread) is not None:
            self._hand_over(thread)
            if thread is self._thread:
                self.discard()

    def discard(self) -> None:
        """End the job and drop whatever has not been delivered."""
        if self._thread is not None:
            self._release(self._thread)
            self.dropped.emit()

    def close(self) -> None:
        """Discard the job and wait for its thread. Call when the owner closes."""
        self.discard()
        if self._last is not None:
            self._last.wait()
            self._last = None

    def _release(self, thread: _JobThread) -> None:
        thread.cancel()
        self._thread = None
        self._timer.stop()
        self.changed.emit()

    def _hand_over(self, thread: _JobThread) -> None:
        if items := [thread.items.popleft() for _ in range(len(thread.items))]:
            self.delivered.emit(items)

    @Slot()
    def _deliver_soon(self) -> None:
        """In a turn of its own: a quick job's end would join the painting of whatever started it."""
        QTimer.singleShot(1, self, self._deliver)

    @Slot()
    def _deliver(self) -> None:
        if (thread := self._thread) is None:
            return
        ended = thread.ended  # read first: an item may be appended while we deliver
        self._hand_over(thread)
        if ended and thread is self._thread:
            self._release(thread)
            if thread.error is None:
                self.succeeded.emit()
            else:
                self.failed.emit(thread.error)


class CallbackWorker(Worker):
    """A worker whose jobs each bring their own receiver."""

    def __init__(self, parent: QObject, complain: Callable[[str], None]) -> None:
        super().__init__(parent)
        self._receive: Callable[[list[Any]], object] | None = None
        self._then: Then | None = None
        self._otherwise: Then | None = None
        self.dropped.connect(self._give_up)
        self.failed.connect(self._forget)
        self.delivered.connect(self._pass_on)
        self.succeeded.connect(self._conclude)
        self.failed.connect(complain)

    def run(
        self,
        work: Work,
        receive: Callable[[list[Any]], object] | None = None,
        then: Then | None = None,
        otherwise: Then | None = None,
    ) -> None:
        """`receive` gets each batch. `then` is called if the job reaches its end, and `otherwise` if it is dropped."""
        self._give_up()
        self._receive, self._then, self._otherwise = receive, then, otherwise
        self.start(work)

    def _pass_on(self, items: list[Any]) -> None:
        if self._receive is not None:
            self._receive(items)

    def _give_up(self) -> None:
        otherwise, self._otherwise = self._otherwise, None
        if otherwise is not None:
            otherwise()

    def _forget(self) -> None:
        self._otherwise = None

    def _conclude(self) -> None:
        self._forget()
        then, self._then, self._receive = self._then, None, None
        if then is not None:
            then()


class Writer(CallbackWorker):
    """Saves files one after another: a later save must not drop an earlier one, nor the news that it failed."""

    def __init__(self, parent: QObject, complain: Callable[[str], None]) -> None:
        super().__init__(parent, complain)
        self._queue: deque[tuple[Callable[[], Any], Callable[[Any], object]]] = deque()
        self.succeeded.connect(self._take_next)
        self.failed.connect(self._take_next)

    def write(self, save: Callable[[], Saved], then: Callable[[Saved], object]) -> None:
        self._queue.append((save, then))
        self._take_next()

    def finish(self) -> None:
        """Wait for every save."""
        while self._thread is not None:
            self._thread.wait()
            self._deliver()

    def _take_next(self) -> None:
        if self._queue and not self.busy:
            save, then = self._queue.popleft()
            self.run(lambda: [save()], lambda items: then(items[0]))
