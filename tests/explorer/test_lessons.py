import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from engine.errors import InputError
from engine.methods.pnp.parameters import PnpParameters
from explorer.window.lessons.panel import LessonPanel
from explorer.window.lessons.reading import bundled, load_lesson
from tests.explorer.driver import wait_until

SMALLEST = 'title = "T"\ntext = "Why"\n[problem]\nkernel = "disk:2"\n[[steps]]\nlabel = "One"\n'


def taught(user, lesson, *steps):
    """Click each of the steps, and yield the PSNR that is then written under each pane."""
    user.window.teaching.open(lesson)
    for index in steps:
        user.click(user.window.teaching.panel.steps.button(index))
        user.settle()
        wait_until(lambda: all(pane.picture for pane in user.images.panes) and not user.images.slow.busy)
        assert not user.error
        yield [
            float(found[1]) if (found := re.search(r"PSNR (\S+)", each.text())) else None
            for each in user.images.captions
        ]


def test_1_the_naive_inverse_fails_only_with_noise(user):
    clean, noisy, regularised = taught(user, bundled()[0], 0, 1, 2)
    assert clean[1] > 40 and noisy[1] < noisy[0] - 10 and regularised[1] > regularised[0] + 2


def test_2_the_corner_beats_both_arms_of_the_l_curve(user):
    corner, small, large = taught(user, bundled()[1], 0, 1, 2)
    assert corner[1] > corner[0] + 1 and corner[1] > max(small[1], large[1]) + 3
    assert not user.window.views.tikhonov.choice.message


def test_3_the_denoiser_removes_what_the_data_step_lets_in(user):
    [(data_step, denoised, _)] = taught(user, bundled()[2], 0)
    assert denoised > data_step + 5
    taus = [frame.tau for frame in user.images.scrubber.frames]
    assert len(taus) == 10 and (np.diff(taus) < 0).all()


def test_4_gcv_lands_beside_the_oracle_and_sure_needs_the_right_sigma(user):
    [(_, sure, oracle)] = taught(user, bundled()[3], 2)
    assert sure < oracle - 5
    assert user.results.picks["gcv"].evaluation.values["psnr"] > oracle - 0.3


def test_5_random_samples_are_restored_better_than_regular_lines(user):
    lesson, one_run = bundled()[4], PnpParameters.falling(1e-4, 0.3, 0.01, 16, "admm")
    steps = [
        replace(step, settings=replace(step.settings, search="manual", parameters=one_run)) for step in lesson.steps
    ]
    regular, random = taught(user, replace(lesson, steps=tuple(steps)), 0, 2)
    assert regular[0] + 3 < regular[1] < random[1] - 3


@pytest.mark.parametrize("step", [0, 1])
def test_6_gcv_does_worse_than_the_measurement_and_held_out_error_better(user, step):
    [(measured, held_out, gcv)] = taught(user, bundled()[5], step)
    assert gcv + 2 < measured < held_out - 1.5


def test_7_one_learned_lambda_is_nearly_as_good_as_each_images_own(user):
    user.window.teaching.open(bundled()[6])
    wait_until(lambda: user.dialog() and user.dialog().learned and not user.dialog().worker.busy)
    outcomes = user.dialog().report.outcomes.values()
    learned = next(each for each in outcomes if each.parameters)
    assert learned.validation.mean() < 1.15 * min(each.validation.mean() for each in outcomes)


def test_the_lesson_in_the_manual_loads_as_notepad_saves_it(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "teaching.md").read_text(encoding="utf-8")
    path = tmp_path / "mine.toml"
    path.write_text(re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1], encoding="utf-8-sig", newline="\r\n")
    quiet, noisy = load_lesson(path).steps
    assert (quiet.recipe.noise, noisy.recipe.noise, noisy.recipe.kernel) == (0.005, 0.05, "disk:3")
    assert (noisy.show, noisy.compare) == (("tikhonov", "result"), "difference")


def test_files_are_found_beside_the_lesson(tmp_path):
    (tmp_path / "photo.png").touch()
    (tmp_path / "mine.toml").write_text(SMALLEST + 'problem.source = "photo.png"')
    assert load_lesson(tmp_path / "mine.toml").steps[0].recipe.source == str(tmp_path / "photo.png")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "required field missing, at lesson.title"),
        ("title = unquoted", "line 1"),
        ('title = "T"\ntext = "Why"\nsteps = []', "at least one"),
        (SMALLEST + "lable = 1", "lable"),
        (SMALLEST + 'run = "fly"', r"steps\[0\].run"),
        (SMALLEST + 'compare = "best"', "'best' is not a pick"),
        (SMALLEST + "problem.nosie = 0.1", "'One'.*nosie"),
        (SMALLEST + "problem.noise = -1", "noise level"),
        (SMALLEST + 'problem.turn_kernel = "false"', "problem.turn_kernel"),
        (SMALLEST + 'problem.source = "gone.png"', "gone.png"),
        (SMALLEST + 'settings.criterion = "lcurve"', "criterion for pnp"),
        (SMALLEST + "settings.parameters = { mu0 = 1 }", "settings.parameters"),
        (SMALLEST + "settings.grid = { mu0 = [1] }", "grid.mu0"),
        (SMALLEST + 'manual = { lambdas = [1], regularisers = ["identity"] }', "not those of the method"),
        (SMALLEST.encode("utf-16"), "UTF-8"),
        (None, "no such file"),
    ],
)
def test_a_faulty_lesson_gets_one_line_with_the_file_and_the_cause(tmp_path, content, cause):
    path = tmp_path / "mine.toml"
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(InputError, match=f"mine.toml: .*{cause}") as error:
        load_lesson(path)
    assert "\n" not in str(error.value)


def test_the_panel_shows_a_long_text_as_it_is_without_taking_the_window(qtbot):
    panel = LessonPanel()
    qtbot.addWidget(panel)
    panel.resize(900, 100)
    panel.open(replace(bundled()[0], text="<img src=x> " * 2000))
    assert panel.text.textFormat().name == "PlainText" and panel.sizeHint().height() < 220
    panel.brief.click()
    assert panel.text.text() == bundled()[0].steps[0].text
