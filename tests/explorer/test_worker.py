import itertools
import threading
import time

import pytest

from engine.errors import InputError
from explorer.window.workers.worker import Worker, running_threads


@pytest.fixture
def worker(qtbot):
    worker = Worker()
    worker.seen, worker.batches = [], []
    worker.delivered.connect(worker.seen.extend)
    worker.delivered.connect(worker.batches.append)
    yield worker
    worker.close()


def endless(tag, made):
    for number in itertools.count():
        time.sleep(0.001)
        made.append(number)
        yield tag, number


def test_items_arrive_in_order_in_batches_from_another_thread(qtbot, worker):
    with qtbot.waitSignal(worker.succeeded):
        worker.start(lambda: ((number, threading.get_ident()) for number in range(5000)))
    assert [number for number, _ in worker.seen] == list(range(5000))
    assert threading.get_ident() not in {thread for _, thread in worker.seen}
    assert len(worker.batches) < 500 and not worker.busy


def test_pause_holds_the_generator_and_stop_keeps_what_was_found(qtbot, worker):
    made = []
    worker.start(lambda: endless("a", made))
    qtbot.waitUntil(lambda: len(worker.seen) > 0)
    worker.pause()
    held = len(made) + 1  # the step under way may still finish
    qtbot.wait(80)
    assert worker.paused and len(made) <= held
    worker.resume()
    qtbot.waitUntil(lambda: len(made) > held + 2)
    with qtbot.assertNotEmitted(worker.succeeded, wait=50):
        worker.stop()
    assert len(worker.seen) > held and not worker.busy


def test_a_replaced_job_delivers_nothing_more_even_when_paused(qtbot, worker):
    made = []
    worker.start(lambda: endless("old", made))
    while not made:  # items pile up undelivered, because no events are processed
        time.sleep(0.001)
    worker.pause()
    with qtbot.waitSignal(worker.succeeded):
        worker.start(lambda: ["new"])
    assert worker.seen == ["new"]
    worker.close()
    assert not running_threads()


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (InputError("a.png: is empty"), "a.png: is empty"),
        (PermissionError(13, "Permission denied", "b.png"), "b.png: Permission denied"),
        (RuntimeError("shapes\ndiffer"), "Unexpected RuntimeError: shapes differ"),
    ],
)
def test_a_failure_is_one_line_after_the_items_before_it(qtbot, worker, error, message):
    def failing():
        yield 1
        raise error

    with qtbot.waitSignal(worker.failed) as failure:
        worker.start(failing)
    assert (failure.args, worker.seen, worker.busy) == ([message], [1], False)
