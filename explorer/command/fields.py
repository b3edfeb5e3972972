"""Options from the fields of a dataclass, and back. A field is an option if its metadata has a `help`."""

from argparse import ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable, Collection
from dataclasses import Field, fields
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

Spelling = list[tuple[str, object]]  # options with their values: True is a bare flag; None and False are left out
LARGEST = 1e30  # the engine works in single precision


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@cache
def option_fields(record_type: Any) -> dict[str, Field[Any]]:
    return {each.name: each for each in fields(record_type) if "help" in each.metadata}


def add_field(add: Callable[..., object], record_type: type, name: str, **overrides: Any) -> None:
    """An option that is left out reads as None, so that `given` can tell it from one that names the default."""
    field = option_fields(record_type)[name]
    meaning = field.metadata["help"]
    if field.default is not None and not isinstance(field.default, bool):
        meaning += f" (default: {as_word(field.default)})"
    keywords = {"default": None, "help": meaning.replace("%", "%%"), **_reading(_hints(record_type)[name], field)}
    add(flag(name), **keywords | overrides)


def given(arguments: Namespace, record_type: type, without: Collection[str] = ()) -> dict[str, Any]:
    """The fields whose options were typed."""
    values = {name: getattr(arguments, name, None) for name in option_fields(record_type) if name not in without}
    return {name: value for name, value in values.items() if value is not None}


def spelled(record: Any, without: Collection[str] = ()) -> Spelling:
    """The options for the fields that differ from their defaults."""
    options: Spelling = []
    for name, field in option_fields(record.__class__).items():
        value = getattr(record, name)
        if name not in without and value != field.default:
            options.append((flag(f"no_{name}"), True) if value is False else (flag(name), value))
    return options


def as_word(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, tuple) else str(value)


def number(text: str) -> float:
    if abs(value := float(text)) > LARGEST:
        raise ArgumentTypeError(f"{text} is too large")
    return value


def numbers(tuple_type: Any) -> Callable[[str], Any]:
    """Reads a named tuple, or a tuple of fixed length, from numbers with commas between."""
    is_plain = get_origin(tuple_type) is tuple
    kinds = get_args(tuple_type) if is_plain else tuple(_hints(tuple_type).values())

    def parse(text: str) -> Any:
        try:
            values = [kind(word) for kind, word in zip(kinds, text.split(","), strict=True)]
        except ValueError:
            raise ArgumentTypeError(f"expected {len(kinds)} numbers with commas between, not {text!r}") from None
        return tuple(values) if is_plain else tuple_type(*values)

    return parse


@cache
def _hints(record_type: Any) -> dict[str, Any]:
    return get_type_hints(record_type)


def _reading(hint: Any, field: Field[Any]) -> dict[str, Any]:
    """How argparse reads a value of this type."""
    if get_origin(hint) in (Union, UnionType):
        (hint,) = set(get_args(hint)) - {NoneType}
    if hint is bool:
        return {"action": "store_true" if field.default is False else BooleanOptionalAction}
    if get_origin(hint) is Literal:
        return {"choices": get_args(hint), "metavar": field.metadata["metavar"]}
    readers: dict[Any, Callable[[str], Any]] = {str: str, int: int, float: number}
    return {"type": readers.get(hint) or numbers(hint), "metavar": field.metadata["metavar"]}
