"""The forward models. Each subclass of `ForwardModel` lists itself in `MODELS` as it is defined."""

from weakref import WeakValueDictionary

from engine.errors import InputError
from engine.models.blur import model as _blur  # noqa: F401
from engine.models.cartesian import model as _cartesian  # noqa: F401
from engine.models.noncartesian import model as _noncartesian  # noqa: F401
from engine.models.protocol import MODELS, ForwardModel
from engine.problem import Problem
from engine.reading.builders import is_spec

_in_use: WeakValueDictionary[Problem, ForwardModel] = WeakValueDictionary()


def model_named(kind: str) -> type[ForwardModel]:
    if kind not in MODELS:
        raise InputError(f"there is no forward model named {kind!r}; this program has {', '.join(MODELS)}")
    return MODELS[kind]


def model_of(problem: Problem) -> ForwardModel:
    """One for all who ask, for as long as any of them holds it: so what it has computed is shared, and then freed."""
    return _in_use.get(problem) or _in_use.setdefault(problem, model_named(problem.kind)(problem))


def is_any_spec(text: str) -> bool:
    """Whether some model builds its pattern from this text, which then names no file."""
    return any(is_spec(text, model.pattern.builders) for model in MODELS.values() if model.pattern)
