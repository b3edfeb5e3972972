"""Where a problem comes from: files, specs and choices, as plain text and numbers."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, get_args

from engine.errors import InputError
from engine.files.entries import choice_key
from engine.files.reading import SAMPLE, ending, locate
from engine.operators.builders import is_spec
from engine.operators.kernels import KERNELS
from engine.operators.masks import MASKS
from engine.problem import Borders

Mode = Literal["restore", "simulate"]
Kind = Literal["blur", "mri"]
DRAWN = "drawn"  # in place of a kernel's or a mask's spec: the array is handed to `load_scene`
ROLES = ("source", "kernel", "mask", "maps", "truth")


@dataclass(frozen=True)
class Recipe:
    source: str = f"{SAMPLE}cameraman"
    mode: Mode = "restore"
    kind: Kind = "blur"
    kernel: str | None = None  # a spec, a file or DRAWN
    turn_kernel: bool = False
    borders: Borders = "real"
    mask: str | None = None  # a spec, a file or DRAWN; None takes it from the zeros in k-space
    maps: str | None = None  # None estimates them
    truth: str | None = None
    noise: float = 0.0  # added when simulating: its deviation, as a fraction of white
    seed: int = 0
    choices: dict[str, str] = field(default_factory=dict)  # answers to `Scene.choices`, by key

    def __post_init__(self) -> None:
        for name, allowed in (("mode", Mode), ("kind", Kind), ("borders", Borders)):
            if getattr(self, name) not in get_args(allowed):
                raise InputError(f"{name} must be one of {', '.join(get_args(allowed))}")
        if not 0 <= self.noise < math.inf or self.seed < 0:
            raise InputError("the noise level and the seed must be zero or positive, and finite")

    def choose(self, key: str, option: str) -> "Recipe":
        """Another array, or another reading of its axes, voids the choices that were made within the old one."""
        role = role_of(key)
        array = choice_key(role, "array")
        choices = self.choices
        if key in (array, choice_key(role, "axes")):
            choices = {old: value for old, value in choices.items() if role_of(old) != role or old == array}
        return replace(self, choices=choices | {key: option})

    def with_file(self, role: str, text: str | None) -> "Recipe":
        choices = {key: value for key, value in self.choices.items() if role_of(key) != role}
        if role == "maps" and text:
            choices.pop("coil", None)  # maps are for all the coils
        return replace(self, choices=choices, **{role: text})  # type: ignore[arg-type]

    @property
    def files(self) -> list[str]:
        """Every path that the recipe names, with both halves of a BART pair."""
        texts = [getattr(self, role) for role in ROLES]
        paths = [locate(text) for text in texts if text and text != DRAWN and not is_spec(text, KERNELS | MASKS)]
        pairs = [
            path.with_suffix(end) for path in paths if ending(path) in (".cfl", ".hdr") for end in (".cfl", ".hdr")
        ]
        return list(dict.fromkeys(map(str, paths + pairs)))


def role_of(key: str) -> str:
    """Which file a choice is about."""
    role = key.partition("-")[0]
    return role if role in ROLES else "source"


class Sample(NamedTuple):
    label: str
    recipe: Recipe


def _photograph(name: str, label: str, kernel: str) -> tuple[str, Sample]:
    return name, Sample(label, Recipe(SAMPLE + name, "simulate", kernel=kernel, borders="periodic", noise=0.02))


SAMPLES = dict(
    [
        _photograph("cameraman", "Cameraman", "shake:17,3"),
        _photograph("coins", "Coins", "gaussian:1.6"),
        _photograph("coffee", "Coffee", "disk:4"),
        _photograph("astronaut", "Astronaut (colour)", "motion:15,30"),
        _photograph("cat", "Cat (colour)", "shake:15,2"),
    ],
    brain=Sample("Brain (MRI)", Recipe(f"{SAMPLE}brain", "simulate", "mri", mask="radial:0.2", noise=0.02)),
)
