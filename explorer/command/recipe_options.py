"""The options that say what was measured: from them to a `Recipe`, and back."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from engine.errors import InputError
from engine.files.batches import NOISE, files_in
from engine.models import model_named
from engine.models.protocol import MODELS
from engine.reading.builders import spec_help
from engine.reading.sources import Pattern
from engine.scene import Recipe
from engine.settings import Settings
from explorer.command.fields import Spelling, add_field, flag, given, number, option_fields, spelled

# The option that chooses a forward model without --model. Among those that share one, the data decide.
SHORTHANDS = {"blur": "kernel", "mri": "mri", "noncartesian": "mri"}


def add_recipe(parser: ArgumentParser) -> None:
    add = parser.add_argument_group(
        "what was measured", "By default a blurred image, whose kernel is estimated."
    ).add_argument
    add("--mri", action="store_true", help="the input is k-space: Cartesian, or along a trajectory")
    add("--model", choices=list(MODELS), help="the forward model; by default --kernel or --mri tells it")
    patterns = {pattern.role: pattern for pattern in _patterns().values()}
    for name, field in option_fields(Recipe).items():
        if name in patterns:
            add_field(add, Recipe, name, help=f"{field.metadata['help']}: {_pattern_help(patterns[name])}")
        else:
            add_field(add, Recipe, name)
    add("--simulate", action="store_true", help="the input is sharp: degrade it, and score the result against it")
    add("--noise", type=number, metavar="S", help=f"the simulated noise, as a fraction of white (default: {NOISE})")
    add("--noise-seed", type=int, metavar="N", help="the seed of the simulated noise (default: --seed)")

    add = parser.add_argument_group("when a file can be read in several ways").add_argument
    for key, metavar, meaning in (
        ("array", "NAME", "the input's array"),
        ("slice", "N", "restore this one slice or page (default: all of them)"),
        ("axes", "READING", "what the input's axes mean"),
    ):
        add(f"--{key}", dest="choices", action="append", type=_choice_of(key), metavar=metavar, help=meaning)
    meaning = "any choice that the command's notes name, such as kernel-array=kernel2; may be repeated"
    add("--choose", dest="choices", action="append", type=_choice, metavar="KEY=VALUE", help=meaning)


def recipe_from(arguments: Namespace, source: str) -> Recipe:
    values = given(arguments, Recipe)
    kind = _fittest(_kinds_from(arguments), values, source)
    _refuse_other_models_data(kind, values)
    if not arguments.simulate and (arguments.noise is not None or arguments.noise_seed is not None):
        raise InputError("--noise and --noise-seed need --simulate; --sigma gives the noise of a measurement")
    recipe = Recipe(source, kind=kind, choices=dict(arguments.choices or ()), **values)
    if not arguments.simulate:
        return recipe
    noise = NOISE if arguments.noise is None else arguments.noise
    seed = arguments.noise_seed
    if seed is None:
        seed = given(arguments, Settings).get("seed", Settings.seed)
    return replace(recipe, mode="simulate", noise=noise, seed=seed)


def spell_recipe(recipe: Recipe, settings_seed: int) -> Spelling:
    """Everything but the source."""
    options: Spelling = []
    if (shorthand := SHORTHANDS.get(recipe.kind)) is None:
        options.append(("--model", recipe.kind))
    elif shorthand not in option_fields(Recipe):  # a field is spelled with its value, below
        options.append((flag(shorthand), True))
    options += spelled(recipe, without=_unread_by(recipe.kind))
    if recipe.mode == "simulate":
        options += [("--simulate", True), ("--noise", recipe.noise)]
        options.append(("--noise-seed", None if recipe.seed == settings_seed else recipe.seed))
    options.append(("--truth", recipe.truth))
    return options + [("--choose", f"{key}={value}") for key, value in recipe.choices.items()]


def add_patterns(parser: ArgumentParser, **keywords: Any) -> None:
    """For the commands that simulate: a kernel, a mask or the like, which also chooses the forward model."""
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    for kind, pattern in _patterns().items():
        meaning = f"for {MODELS[kind].label}: {_pattern_help(pattern)}"
        add(flag(pattern.role), metavar="FILE|SPEC", help=meaning, **keywords)


def pattern_from(arguments: Namespace) -> tuple[str, Any]:
    """The forward model's kind, and the value of the one option of `add_patterns` that was given."""
    values = {kind: getattr(arguments, pattern.role) for kind, pattern in _patterns().items()}
    return next((kind, value) for kind, value in values.items() if value)


def _patterns() -> dict[str, Pattern]:
    """By kind. Of the models that share a role, the first stands for it."""
    patterns: dict[str, Pattern] = {}
    for kind, model in MODELS.items():
        if model.pattern and all(model.pattern.role != other.role for other in patterns.values()):
            patterns[kind] = model.pattern
    return patterns


def _pattern_help(pattern: Pattern) -> str:
    return f"a file, or one of: {spec_help(pattern.builders)}"


def _selector(kind: str) -> str:
    return flag(SHORTHANDS[kind]) if kind in SHORTHANDS else f"--model {kind}"


def _kinds_from(arguments: Namespace) -> list[str]:
    """The forward models that the words allow."""
    kinds = [kind for kind, name in SHORTHANDS.items() if getattr(arguments, name)]
    if chosen := arguments.model:  # it may itself read a shorthand's field, such as a kernel
        own = SHORTHANDS.get(chosen), *model_named(chosen).options
        kinds = [chosen, *(kind for kind in kinds if SHORTHANDS[kind] not in own)]
    if not kinds:
        return list(MODELS)
    first, *others = dict.fromkeys(map(_selector, kinds))
    if others:
        raise InputError(f"argument {others[0]}: not allowed with argument {first}")
    return kinds


def _fittest(kinds: list[str], values: dict[str, Any], source: str) -> str:
    """One that reads every option given; of several, the most particular that recognises the data, or the first."""
    usual, *particular = [kind for kind in kinds if not values.keys() & _unread_data(kind)] or kinds[:1]
    with suppress(InputError):  # loading will tell of it, in its turn
        path = files_in(source)[0] if Path(source).is_dir() else source
        return next((kind for kind in reversed(particular) if MODELS[kind].recognises(path)), usual)
    return usual


def _unread_by(kind: str) -> set[str]:
    """The fields that belong to other forward models."""
    return {name for model in MODELS.values() for name in model.options} - set(MODELS[kind].options)


def _unread_data(kind: str) -> set[str]:
    """A file or a spec that would not be read is a mistake. An option with a default merely has no effect."""
    return {name for name in _unread_by(kind) & option_fields(Recipe).keys() if _names_data(name)}


def _names_data(name: str) -> bool:
    return getattr(Recipe, name) is None and option_fields(Recipe)[name].metadata["metavar"] is not None


def _refuse_other_models_data(kind: str, values: dict[str, Any]) -> None:
    for owner, model in MODELS.items():
        names = [name for name in model.options if name in _unread_data(kind)]
        if (stray := sorted(values.keys() & names)) and _selector(owner) == _selector(kind):
            own = [flag(name) for name in MODELS[kind].options if name in values and name not in model.options]
            raise InputError(f"argument {flag(stray[0])}: not allowed with argument {(own or ['--model'])[0]}")
        if stray:
            verb = "need" if len(names) > 1 else "needs"
            raise InputError(f"{' and '.join(map(flag, names))} {verb} {_selector(owner)}")


def _choice(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"expected KEY=VALUE, not {text!r}")
    return key, value


def _choice_of(key: str) -> Callable[[str], tuple[str, str]]:
    return lambda value: (key, value)
