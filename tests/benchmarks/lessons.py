"""Each step of each lesson in presentation mode at 1280x720, once the engine has loaded.

    python -m tests.benchmarks.lessons [FOLDER]

On 2 cores a step should show its first picture within 2 s, and have made its point within 20 s. Its subject should
take 40% of the window. A FOLDER gets a screenshot of each step.
"""

import sys
import time
from functools import partial
from pathlib import Path

from explorer.window import app
from explorer.window.lessons.reading import bundled
from explorer.window.widgets.appearance import apply_theme
from tests.explorer.classroom import LEAST_SHARE, PROJECTOR, Teacher
from tests.explorer.driver import pause, private_application, wait_until

PICTURE_SECONDS, POINT_SECONDS = 2, 20


def timed(teacher, begin):
    start = time.perf_counter()
    begin()
    wait_until(lambda: teacher.performer.is_set_up and teacher.images.panes[0].picture)
    picture = time.perf_counter() - start
    teacher.wait()
    return picture, time.perf_counter() - start


def main(folder=None):
    teacher = Teacher(app.launch())
    wait_until(lambda: teacher.state.scene is not None)
    apply_theme(presentation=True)
    teacher.window.resize(*PROJECTOR)
    teacher.settle()
    print(f"{'':24}{'picture':>8}{'point':>8}{'subject':>8}  PSNR")
    for number, lesson in enumerate(bundled(), 1):
        for index, step in enumerate(lesson.steps):
            begin = partial(teacher.press, "PgDown") if index else partial(teacher.teaching.open, lesson)
            picture, point = timed(teacher, begin)
            missed = picture > PICTURE_SECONDS or point > POINT_SECONDS or teacher.share < LEAST_SHARE
            figures = f"{picture:7.1f}s{point:7.1f}s{teacher.share:8.0%}  {teacher.scores}"
            print(f"{number} {step.label:22}{figures}{'  over budget' * missed}", flush=True)
            if folder:
                pause(500)  # plots redraw at their own pace
                teacher.window.grab().save(str(Path(folder) / f"lesson-{number}-{index + 1}.png"))
    teacher.window.abandon()


if __name__ == "__main__":
    with private_application():
        main(*sys.argv[1:])
