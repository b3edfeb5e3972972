"""The options that say how to tune: from them to `Settings`, and back."""

from argparse import ArgumentParser, Namespace
from collections.abc import Collection
from dataclasses import replace
from typing import Any, get_args

from engine.errors import InputError
from engine.settings import METHODS, Criterion, Search, Settings
from explorer.command.fields import Spelling, add_field, given, number, option_fields, spelled
from explorer.command.methods import SYNTAX

CHOOSING = ("criterion", "metric", "sigma", "region")  # which a study decides for itself
CRITERION_ALIASES = {"upre": "sure"}


def add_method(parser: ArgumentParser, searches: tuple[Search, ...] = get_args(Search)) -> None:
    add = parser.add_argument_group("method").add_argument
    meaning = f"{option_fields(Settings)['search'].metadata['help']} (default: {searches[0]})"
    overrides: dict[str, dict[str, Any]] = {"search": {"choices": searches, "help": meaning}}
    for name in option_fields(Settings):
        if name not in CHOOSING:
            add_field(add, Settings, name, **overrides.get(name, {}))
    for syntax in SYNTAX.values():
        syntax.add_settings(parser)


def add_choice(parser: ArgumentParser, without: Collection[str] = ()) -> None:
    """How one set of parameters is arrived at: by a criterion, or by hand."""
    add = parser.add_argument_group("choosing the parameters").add_argument
    criteria = {"choices": (*get_args(Criterion), *CRITERION_ALIASES), "type": criterion_named}
    for name in CHOOSING:
        if name not in without:
            add_field(add, Settings, name, **(criteria if name == "criterion" else {}))

    note = "They are in the units of --sigma. For PnP, --search manual alone is DPIR's schedule."
    add = parser.add_argument_group("fixed parameters, instead of a search", note).add_argument
    for syntax in SYNTAX.values():
        syntax.add_parameters(add)
    meaning = "the prior's weight; for Tikhonov, one for each --regulariser"
    add("--lambda", dest="lambdas", type=number, action="append", metavar="LAMBDA", help=meaning)
    add("--learned", metavar="FILE", help="Tikhonov parameters saved by 'learn'")
    add("--parameters-from", metavar="WORKSPACE", help="the method, parameters and denoiser of a workspace's result")


def criterion_named(word: str) -> str:
    return CRITERION_ALIASES.get(word, word)


def method_from(arguments: Namespace) -> Settings:
    """The settings that `add_method`'s options spell."""
    settings = Settings(**given(arguments, Settings, without=CHOOSING))
    for syntax in SYNTAX.values():
        settings = syntax.read_settings(arguments, settings)
    return settings


def settings_from(arguments: Namespace) -> Settings:
    """The settings that the options of `add_method` and `add_choice` spell."""
    settings = method_from(arguments)
    if (fixed := _fixed_from(arguments, settings)) is not None:
        if arguments.search not in (None, "manual") or settings.search == "grid":
            raise InputError(f"--search {settings.search} would ignore the fixed parameters")
        settings = fixed
    # What was typed overrides what a file brought, except for the method that its parameters belong to.
    settings = replace(settings, **given(arguments, Settings, without=("method",)))
    parameters = settings.manual_parameters
    return settings if parameters is None else settings.fixing(parameters)


def setting_files(arguments: Namespace, settings: Settings) -> list[str | None]:
    """Whatever may name a file among the options of `add_method` and `add_choice`."""
    return [settings.denoiser, arguments.learned, arguments.parameters_from, *(arguments.regulariser or ())]


def spell_settings(settings: Settings) -> Spelling:
    if (parameters := settings.manual_parameters) is not None:
        settings = settings.fixing(parameters)
    method, syntax = METHODS[settings.method], SYNTAX[settings.method]
    lacks_parameters = settings.search == "manual" and parameters is None and not syntax.has_preset
    if lacks_parameters or settings.search not in method.searches:
        settings = replace(settings, search="auto")
    unread = {name for other in METHODS.values() for name in other.options} - set(method.options)
    return spelled(settings, without=unread) + syntax.spell(settings)


def _fixed_from(arguments: Namespace, settings: Settings) -> Settings | None:
    """`settings` with the parameters that were given, if any were."""
    typed = {
        name for each in SYNTAX.values() for name in each.parameter_options if getattr(arguments, name) is not None
    }
    has_numbers = bool(typed or arguments.lambdas)
    if sum(map(bool, (has_numbers, arguments.learned, arguments.parameters_from))) > 1:
        raise InputError("give the parameters once: as numbers, by --learned or by --parameters-from")
    if arguments.learned:
        from engine.tikhonov.learned import load_learned

        return settings.fixing(load_learned(arguments.learned).parameters)
    if arguments.parameters_from:
        from engine.files.workspace import load_run

        _, run = load_run(arguments.parameters_from)
        parameters = run.results.picks["result"].evaluation.parameters
        return replace(settings, denoiser=run.settings.denoiser).fixing(parameters)
    syntax = SYNTAX[settings.method]
    if has_numbers or (settings.search == "manual" and not syntax.has_preset):
        return settings.fixing(syntax.read_parameters(arguments, settings, typed))
    return None
