"""What any lesson does: it follows the controls, keeps its text true, and hands the window back."""

import time
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtWidgets import QMessageBox, QWidget

from explorer.window.lessons.panel import LessonPanel
from explorer.window.lessons.reading import bundled
from tests.explorer.classroom import Teacher
from tests.explorer.driver import Answer, wait_until

LESSON = """
title = "Mine"
text = "Look."
problem = { source = "photo-truth.npy", mode = "simulate", kernel = "box:3", borders = "periodic", noise = 0.02 }
what_if = [{ when = "noise > 0.04", text = "Noisy at {noise}." }]
[[steps]]
label = "Frames"
text = "As written."
run = "frames"
settings = { search = "manual", parameters = { iterations = 3, mu0 = 0.01, alpha = 1.5, lam = 0.0002 } }
[[steps]]
label = "Classical"
settings.method = "tikhonov"
show = "gcv"
compare = "residual"
[[steps]]
label = "Cases"
settings.method = "tikhonov"
cases = [{ label = "Box" }, { label = "Disk", problem.kernel = "disk:2", show = "gcv" }]
"""


def endless_work(*_):
    while True:
        yield time.sleep(0.005)


@pytest.fixture
def teacher(launch, case, tmp_path):
    (tmp_path / "mine.toml").write_text(LESSON)
    teacher = Teacher(launch(case[0]).window)
    teacher.own_layout = teacher.views.arranger.layout
    teacher.drop(tmp_path / "mine.toml")
    teacher.wait()
    return teacher


def test_the_cards_rerun_the_step_and_reset_undoes_it(teacher):
    scrubber, first = teacher.images.scrubber, teacher.picture
    teacher.set(teacher.window.operator.noise, 0.05)
    assert teacher.sentence == "Noisy at 5%." and teacher.knobs.noise.number.value() == pytest.approx(5)
    assert len(scrubber.frames) == 3 and list(teacher.state.results) == ["pnp"] and not teacher.notice
    assert not np.array_equal(teacher.picture, first)
    teacher.type(teacher.window.method.manual.dials["iterations"].number, 5)
    wait_until(lambda: len(scrubber.frames) == 5)
    teacher.click(teacher.panel.reset)
    teacher.wait()
    assert teacher.sentence == "As written." and np.array_equal(teacher.picture, first)
    assert not teacher.panel.reset.isEnabled() and not teacher.state.unsaved


def test_a_change_of_subject_reruns_it_without_the_lessons_claims(teacher):
    teacher.set(teacher.knobs.noise, 5)
    teacher.click(teacher.window.method.method.buttons["tikhonov"])
    teacher.wait()
    assert teacher.results.finished and np.array_equal(teacher.picture, teacher.results.image)
    assert f"The image on show scores {teacher.facts['result']:.1f} dB" in teacher.sentence


def test_a_stopped_step_says_so(teacher):
    teacher.type(teacher.window.method.manual.dials["iterations"].number, 200)
    wait_until(lambda: teacher.runner.requests.busy)
    teacher.type(teacher.knobs.noise.number, 5)
    wait_until(lambda: teacher.runner.main.busy)
    teacher.press("Esc")
    wait_until(lambda: "did not finish" in teacher.sentence)
    teacher.click(teacher.panel.reset)
    teacher.wait()
    assert teacher.sentence == "As written."


def test_escape_stops_the_cases_and_reset_computes_them(teacher, monkeypatch):
    cases = teacher.performer.cases
    with monkeypatch.context() as patch:
        patch.setattr("explorer.window.lessons.cases.jobs.fill_in", endless_work)
        teacher.click(teacher.panel.steps.button(2))
        wait_until(lambda: cases.worker.busy and teacher.window.status.progress.isVisible())
        teacher.press("Esc")
        wait_until(lambda: "did not finish" in teacher.sentence)
    assert [column.pane.message for column in cases.columns] == ["Not computed"] * 2
    teacher.click(teacher.panel.reset)
    teacher.wait()
    assert all(teacher.scores) and not teacher.sentence


def test_escape_stops_learning_and_reset_starts_it_again(teacher, monkeypatch, tmp_path):
    monkeypatch.setattr("explorer.window.lessons.learning._learn", endless_work)
    (tmp_path / "learn.toml").write_text(LESSON.replace('show = "gcv"\ncompare = "residual"', 'run = "learn"'))
    teacher.drop(tmp_path / "learn.toml")
    teacher.click(teacher.panel.steps.button(1))
    learning = teacher.performer.learning.worker
    wait_until(lambda: learning.busy and not teacher.runner.main.busy)
    teacher.press("Esc")
    wait_until(lambda: "did not finish" in teacher.sentence)
    teacher.click(teacher.panel.reset)
    wait_until(lambda: learning.busy)


def test_page_keys_stop_at_the_ends_and_going_back_computes_nothing(teacher):
    teacher.turn("PgUp")
    first = teacher.results.image
    teacher.turn()
    assert np.array_equal(teacher.picture, teacher.results.picks["gcv"].image)
    assert teacher.images.panes[2].title.startswith("Residual")
    teacher.turn("PgUp")
    assert teacher.results.image is first and len(teacher.images.scrubber.frames) == 3
    for _ in range(3):
        teacher.turn()
    assert teacher.panel.step.label == "Cases"


def test_cases_follow_a_shared_change_and_give_way_to_another_kernel(teacher):
    teacher.click(teacher.panel.steps.button(2))
    teacher.wait()
    cases, quiet = teacher.performer.cases, teacher.scores
    teacher.set(teacher.knobs.noise, 10)
    assert len(quiet) == 2 and (np.subtract(quiet, teacher.scores) > 1).all()
    teacher.double_click(cases.columns[1].canvas)
    assert len(teacher.scores) == 1
    teacher.select(teacher.window.operator.builder, "Gaussian")
    teacher.wait()
    assert not cases.isVisible() and teacher.images.isVisible() and teacher.results.finished


def test_other_work_ends_the_lesson_and_a_lesson_asks_before_replacing_work(teacher, case, tmp_path):
    teacher.click(teacher.panel.all_controls)
    assert not teacher.window.sidebar.isVisible()
    teacher.drop(case[0], case[1])
    teacher.loaded()
    wait_until(lambda: not teacher.teaching.busy)
    assert teacher.dialog(QMessageBox) is None and not teacher.panel.isVisible() and teacher.views.updatesEnabled()
    assert teacher.views.arranger.layout == teacher.own_layout and not teacher.state.results
    teacher.state.configure(method="tikhonov", search="auto")
    teacher.tune()
    teacher.menu("Lessons", "Open lesson")
    teacher.choose_file(tmp_path / "mine.toml")
    teacher.answer(Answer.Cancel)
    assert not teacher.panel.isVisible() and teacher.results.finished


def test_the_panel_shows_a_long_text_as_it_is_without_taking_the_window(qtbot):
    panel = LessonPanel(QWidget())
    qtbot.addWidget(panel)
    panel.resize(900, 100)
    panel.open(replace(bundled()[0], text="<img src=x> " * 2000))
    assert panel.text.textFormat().name == "PlainText" and panel.sizeHint().height() < 220
    panel.brief.click()
    assert panel.sentence.isVisible() and not panel.text.isVisible()


def test_the_panel_has_each_steps_equation(qtbot):
    qtbot.addWidget(panel := LessonPanel(QWidget()))
    lesson = bundled()[0]
    panel.open(replace(lesson, steps=(lesson.steps[0], replace(lesson.steps[1], equation="a = b"))))
    panel.steps.button(1).click()
    assert panel.equation.text() == "a = b"
