"""Lessons are TOML files: a few sentences, an equation, and steps that each set up a live problem."""

import tomllib
from dataclasses import dataclass, fields, replace
from importlib import resources
from pathlib import Path
from typing import Any, Literal

from engine.errors import InputError
from engine.methods import PARAMETER_TYPES
from engine.models import is_any_spec
from engine.reading.endings import SAMPLE
from engine.reading.sources import AUTO, ROLES
from engine.scene import Recipe
from engine.settings import Parameters, Settings
from explorer.window.lessons.findings import MOST_CASES, PICKS, Finding
from explorer.window.lessons.lesson import (
    LEARNING_PLOTS,
    Case,
    Control,
    Lesson,
    LessonStep,
    PlotName,
    StepAction,
    strength_of,
    with_strength,
)
from explorer.window.views.images.panes import Component
from explorer.window.views.layout import SLOTS, Slot

SUFFIX = ".toml"
MAX_BYTES = 1_000_000
PANES = ("truth", "measured", "difference", "residual", "removed")
CASE_PICTURES = ("truth", "measured", "pattern")
PAGES: dict[str, PlotName] = {"choice": "lcurve", "filters": "filters", "signals": "signals"}
Table = dict[str, Any]


@dataclass(frozen=True)
class _WrittenFinding:
    text: str
    when: str = ""


@dataclass(frozen=True)
class _WrittenCase:
    label: str
    show: str | None = None
    problem: Table | None = None
    settings: Table | None = None


@dataclass(frozen=True)
class _WrittenStep:
    label: str
    text: str = ""
    equation: str | None = None
    run: StepAction = "tune"
    show: str = "result"
    compare: str | None = None
    component: Component = "magnitude"
    panes: tuple[Slot, ...] | None = None
    plot: PlotName | None = None
    page: Literal["choice", "filters", "signals"] | None = None  # what teachers' earlier lessons call the plot
    controls: tuple[Control, ...] | None = None
    manual: Parameters | None = None
    problem: Table | None = None
    settings: Table | None = None
    cases: tuple[_WrittenCase, ...] | None = None
    what_if: tuple[_WrittenFinding, ...] = ()


@dataclass(frozen=True)
class _WrittenLesson:
    title: str
    text: str
    steps: list[_WrittenStep]
    equation: str = ""
    task: str = ""
    controls: tuple[Control, ...] = ("noise",)
    problem: Table | None = None
    settings: Table | None = None
    cases: tuple[_WrittenCase, ...] = ()
    what_if: tuple[_WrittenFinding, ...] = ()


def bundled() -> list[Lesson]:
    return [load_lesson(path) for path in sorted(Path(str(resources.files("assets") / "lessons")).glob(f"*{SUFFIX}"))]


def load_lesson(path: Path | str) -> Lesson:
    path = Path(path)
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise InputError("this is not a lesson file" if path.exists() else "there is no such file")
        written = _structured(tomllib.loads(path.read_text(encoding="utf-8-sig")), _WrittenLesson, "lesson")
        if not written.steps:
            raise InputError("a lesson needs at least one [[steps]] table")
        steps = tuple(_step(written, step, path.resolve().parent) for step in written.steps)
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: a lesson must be saved as UTF-8 text") from error
    except (OSError, tomllib.TOMLDecodeError, InputError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error
    return Lesson(written.title, _reflowed(written.text), _reflowed(written.task), steps)


def _step(lesson: _WrittenLesson, step: _WrittenStep, folder: Path) -> LessonStep:
    """What a step says overrides what its lesson says."""
    problem, options = (lesson.problem or {}) | (step.problem or {}), (lesson.settings or {}) | (step.settings or {})
    cases = lesson.cases if step.cases is None else step.cases

    def case(written: _WrittenCase) -> Case:
        own_recipe = _recipe(problem | (written.problem or {}), folder)
        own_settings = _structured(options | (written.settings or {}), Settings, "settings")
        return Case(
            written.label,
            _picture(written.show or step.show, CASE_PICTURES),
            {name: getattr(own_recipe, name) for name in written.problem or ()},
            {name: getattr(own_settings, name) for name in written.settings or ()},
        )

    try:
        recipe, settings = _recipe(problem, folder), _structured(options, Settings, "settings")
        if step.manual and step.manual.method != settings.method:
            raise InputError(f"the manual parameters are not those of the method {settings.method}")
        if len(cases) > MOST_CASES:
            raise InputError(f"at most {MOST_CASES} cases fit side by side")
        plot = _plot(step, settings)
        if step.panes == () and not plot:
            raise InputError("it has neither panes nor a plot to show")
        if step.panes and len(set(step.panes)) < len(step.panes):
            raise InputError("a pane is named twice")
        return LessonStep(
            label=step.label,
            text=_reflowed(step.text),
            equation=(lesson.equation if step.equation is None else step.equation).strip(),
            findings=tuple(Finding.parse(_reflowed(each.text), each.when) for each in step.what_if + lesson.what_if),
            recipe=recipe,
            settings=settings,
            run=step.run,
            manual=step.manual,
            show=_picture(step.show, CASE_PICTURES if cases else ()),
            compare=step.compare and _picture(step.compare, PANES),
            component=step.component,
            panes=step.panes if step.panes is not None else ("result",) if plot else SLOTS,
            plot=plot,
            controls=lesson.controls if step.controls is None else step.controls,
            cases=tuple(map(case, cases)),
        )
    except InputError as error:
        raise InputError(f"in the step {step.label!r}: {error}") from error


def _picture(name: str, others: tuple[str, ...]) -> str:
    if name not in (*PICKS, *others):
        raise InputError(f"{name!r} is not a pick: use {', '.join(('result', 'oracle', *others))} or a criterion")
    return name


def _plot(step: _WrittenStep, settings: Settings) -> PlotName | None:
    plot = step.plot or (PAGES[step.page] if step.page and settings.method == "tikhonov" else None)
    if step.run == "learn":
        if settings.method != "tikhonov":
            raise InputError("λ is learned for the method tikhonov")
        return plot or (None if step.show == "learned" else "errors")
    if plot in LEARNING_PLOTS or "learned" in (step.show, step.compare):
        raise InputError('what it shows needs run = "learn"')
    return plot


def _recipe(table: Table, folder: Path) -> Recipe:
    recipe = _beside(_structured(table, Recipe, "problem"), folder)
    return with_strength(recipe, strength_of(recipe))  # which checks its spec, and writes it as the controls do


def _beside(recipe: Recipe, folder: Path) -> Recipe:
    """Files are named from the lesson's own folder, so that the two can be handed out together."""
    files: dict[str, Any] = {}
    for role in ROLES:
        name = getattr(recipe, role)
        if name and not (name.startswith(SAMPLE) or is_any_spec(name) or name == AUTO):
            if not (folder / name).is_file():
                raise InputError(f"the {role} {name!r} is not a file beside the lesson, a sample or a spec")
            files[role] = str(folder / name)
    return replace(recipe, **files)


def _structured(table: Table, kind: Any, name: str) -> Any:
    from cattrs import BaseValidationError, Converter, transform_error
    from cattrs.v import format_exception

    def exactly(value: object, wanted: type) -> object:
        if type(value) is not wanted:  # left to itself, cattrs reads "false" as true and 2.5 as 2
            raise TypeError
        return value

    def wording(error: BaseException, wanted: type | None) -> str:
        return str(error) if isinstance(error, InputError) else format_exception(error, wanted).replace("typing.", "")

    converter = Converter(forbid_extra_keys=True)
    for plain in (bool, int):
        converter.register_structure_hook(plain, exactly)
    converter.register_structure_hook_func(
        lambda declared: declared is Parameters, lambda table, _: converter.structure(table, _parameter_type(table))
    )
    try:
        return converter.structure(table, kind)
    except BaseValidationError as error:
        raise InputError(transform_error(error, name, wording)[0].replace(" @ ", ", at ")) from error


def _parameter_type(table: Table) -> type[Parameters]:
    """A lesson does not name the method of its parameters: their keys tell it."""
    return max(PARAMETER_TYPES.values(), key=lambda each: sum(field.name in table for field in fields(each)))


def _reflowed(text: str) -> str:
    return " ".join(text.split())
