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
from engine.reading.sources import ROLES
from engine.scene import Recipe
from engine.settings import LABELS, Method, Parameters, Settings
from explorer.window.views.images.panes import Component

SUFFIX = ".toml"
MAX_BYTES = 1_000_000
PANES = ("truth", "measured", "difference", "residual", "removed")

StepAction = Literal["nothing", "tune", "frames", "learn"]
Page = Literal["choice", "filters", "signals"]  # of the Tikhonov tab


@dataclass(frozen=True)
class LessonStep:
    label: str
    text: str
    recipe: Recipe
    settings: Settings
    run: StepAction
    show: tuple[str, str]  # the method, and the name of its pick
    compare: tuple[str, str] | str | None
    component: Component
    page: Page
    manual: Parameters | None  # tried once the tuning has ended

    @property
    def view(self) -> Method:
        return self.settings.method


@dataclass(frozen=True)
class Lesson:
    title: str
    text: str
    equation: str
    task: str
    steps: tuple[LessonStep, ...]


@dataclass(frozen=True)
class _WrittenStep:
    label: str
    text: str = ""
    run: StepAction = "tune"
    show: str = "result"
    compare: str | None = None
    component: Component = "magnitude"
    page: Page = "choice"
    manual: Parameters | None = None
    problem: dict[str, Any] | None = None
    settings: dict[str, Any] | None = None


@dataclass(frozen=True)
class _WrittenLesson:
    title: str
    text: str
    steps: list[_WrittenStep]
    equation: str = ""
    task: str = ""
    problem: dict[str, Any] | None = None
    settings: dict[str, Any] | None = None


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
    return Lesson(written.title, _reflowed(written.text), written.equation.strip(), _reflowed(written.task), steps)


def _step(lesson: _WrittenLesson, step: _WrittenStep, folder: Path) -> LessonStep:
    """What a step says about the problem or the settings overrides what its lesson says."""
    try:
        recipe = _structured((lesson.problem or {}) | (step.problem or {}), Recipe, "problem")
        settings = _structured((lesson.settings or {}) | (step.settings or {}), Settings, "settings")
        compare = step.compare if step.compare is None or step.compare in PANES else _pick(step.compare, settings)
        show, recipe = _pick(step.show, settings), _beside(recipe, folder)
        if step.manual and step.manual.method != settings.method:
            raise InputError(f"the manual parameters are not those of the method {settings.method}")
        text = _reflowed(step.text)
        return LessonStep(
            step.label, text, recipe, settings, step.run, show, compare, step.component, step.page, step.manual
        )
    except InputError as error:
        raise InputError(f"in the step {step.label!r}: {error}") from error


def _pick(name: str, settings: Settings) -> tuple[str, str]:
    if name not in LABELS or name in ("auto", "ssim", "psnr"):
        raise InputError(
            f"{name!r} is not a pick: use result, oracle or a criterion; to compare, also {', '.join(PANES)}"
        )
    return settings.method, name


def _beside(recipe: Recipe, folder: Path) -> Recipe:
    """Files are named from the lesson's own folder, so that the two can be handed out together."""
    files: dict[str, Any] = {}
    for role in ROLES:
        if (name := getattr(recipe, role)) and not name.startswith(SAMPLE) and not is_any_spec(name):
            if not (folder / name).is_file():
                raise InputError(f"the {role} {name!r} is not a file beside the lesson, a sample or a spec")
            files[role] = str(folder / name)
    return replace(recipe, **files)


def _structured(table: dict[str, Any], kind: Any, name: str) -> Any:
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


def _parameter_type(table: dict[str, Any]) -> type[Parameters]:
    """A lesson does not name the method of its parameters: their keys tell it."""
    return max(PARAMETER_TYPES.values(), key=lambda each: sum(field.name in table for field in fields(each)))


def _reflowed(text: str) -> str:
    return " ".join(text.split())
