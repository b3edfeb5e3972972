"""Each step of each lesson in the real window, once the engine has loaded.

    python -m tests.benchmarks.lessons

On 2 cores a step should show its first picture within 2 s, and have made its point within 20 s.
"""

import time
from functools import partial

from explorer.window import app
from explorer.window.lessons.reading import bundled
from tests.explorer.driver import User, private_application, wait_until

PICTURE_SECONDS, POINT_SECONDS = 2, 20


def timed(user, step, begin):
    images, scene, start = user.images, user.state.scene, time.perf_counter()
    begin()
    wait_until(lambda: user.state.scene is not scene and images.panes[0].picture)
    picture = time.perf_counter() - start
    user.settle()
    if step.run == "learn":
        wait_until(lambda: not user.dialog().worker.busy)
        user.dialog().reject()
    else:
        wait_until(lambda: all(pane.picture for pane in images.panes))
    assert not user.error, user.error
    return picture, time.perf_counter() - start


def main():
    user = User(app.launch())
    wait_until(lambda: user.state.scene is not None)
    user.settle()
    teaching = user.window.teaching
    print(f"{'seconds':24}{'picture':>8}{'point':>8}")
    for number, lesson in enumerate(bundled(), 1):
        for index, step in enumerate(lesson.steps):
            begin = teaching.panel.steps.button(index).click if index else partial(teaching.open, lesson)
            picture, point = timed(user, step, begin)
            verdict = "  over budget" * (picture > PICTURE_SECONDS or point > POINT_SECONDS)
            scores = " | ".join(caption.text() for caption in user.images.captions)
            print(f"{number} {step.label:22}{picture:8.2f}{point:8.2f}{verdict}  {scores}", flush=True)
    user.window.abandon()


if __name__ == "__main__":
    with private_application():
        main()
