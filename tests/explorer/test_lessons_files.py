"""Reading lesson files, and the sentences that answer a "What if?"."""

import re
from pathlib import Path

import pytest

from engine.errors import InputError
from explorer.window.lessons.findings import Finding, sentence
from explorer.window.lessons.reading import load_lesson

SMALLEST = 'title = "T"\ntext = "Why"\n[problem]\nkernel = "disk:2"\n[[steps]]\nlabel = "One"\n'


def test_the_lesson_in_the_manual_loads_as_notepad_saves_it(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "teaching.md").read_text(encoding="utf-8")
    path = tmp_path / "mine.toml"
    path.write_text(re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1], encoding="utf-8-sig", newline="\r\n")
    quiet, noisy = load_lesson(path).steps
    assert (quiet.recipe.noise, noisy.recipe.noise, noisy.recipe.kernel) == (0.005, 0.05, "disk:3")
    assert (noisy.show, noisy.compare) == ("result", "difference")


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
        (SMALLEST + 'problem.kernel = "disk:0"', "radius must be"),
        (SMALLEST + 'plot = "pie"', "plot"),
        (SMALLEST + 'plot = "errors"', 'needs run = "learn"'),
        (SMALLEST + 'run = "learn"', "method tikhonov"),
        (SMALLEST + "panes = []", "neither panes nor a plot"),
        (SMALLEST + 'panes = ["result", "result"]', "twice"),
        (SMALLEST + 'show = "pattern"', "not a pick"),
        (SMALLEST + 'cases = [{ label = "A", problem.nosie = 1 }]', "nosie"),
        (SMALLEST + "cases = [" + '{ label = "A" },' * 5 + "]", "at most 4"),
        (SMALLEST + 'what_if = [{ text = "{nosie}" }]', "'nosie' is not a fact"),
        (SMALLEST + 'what_if = [{ text = "", when = "noise = 1" }]', "not a comparison"),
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


def test_a_page_of_the_tikhonov_tab_still_names_a_plot(tmp_path):
    (tmp_path / "mine.toml").write_text(SMALLEST + 'page = "filters"\nsettings.method = "tikhonov"')
    assert load_lesson(tmp_path / "mine.toml").steps[0].plot == "filters"


@pytest.mark.parametrize(
    ("facts", "said"),
    [
        ({"noise": 1e-6, "shown": 30.04, "measured": 20}, "0.0001% gives 30.0\N{NO-BREAK SPACE}dB"),
        ({"noise": 0.2, "shown": 30, "measured": 20, "lambda": 3.5e-5, "gcv.lambda": 1}, "λ = 3.5·10⁻⁵"),
        ({"noise": 0.01, "shown": 22, "measured": 20, "lambda": 0.6, "gcv.lambda": 1}, "The image on show scores"),
        ({"noise": 0.01}, "Reset brings it back"),
    ],
)
def test_the_first_sentence_whose_facts_are_known_and_hold_is_said(facts, said):
    findings = [
        Finding.parse("{noise} gives {shown}", "shown > measured + 3 and noise < 1e-1"),
        Finding.parse("λ = {lambda}", "lambda < 0.5 * gcv.lambda"),
    ]
    assert said in sentence(findings, facts)
