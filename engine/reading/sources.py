"""The files and specs of one problem, each read once, and the notes on them."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from engine.errors import InputError
from engine.problem import check_truth, size_text, white_level
from engine.reading.arrays import naming
from engine.reading.builders import Builder, is_spec
from engine.reading.entries import Loaded, OpenFiles, Reading, choice_key
from engine.reading.images import grey, read_image
from engine.records import Finding, Questions

DRAWN = "drawn"  # in place of a kernel's or a mask's spec: the array is handed over
AUTO = "auto"  # likewise: it is to be found from the data
ROLES = ("source", "kernel", "mask", "trajectory", "maps", "truth")
OTHER_UNITS = 8  # the factor between two whites from which their units seem to differ

Reader = Callable[[str, Reading], Loaded]


class Simulation(NamedTuple):
    noise: float  # its deviation, as a fraction of white
    seed: int


class Pattern(NamedTuple):
    """The array that shapes a measurement, such as a kernel or a mask. It is built from a spec, read or drawn."""

    role: str  # its field in the recipe and in the problem
    builders: Mapping[str, Builder]
    example: str  # a spec to simulate with


class Answers(NamedTuple):
    """What was found for an earlier scene."""

    questions: Questions
    finding: Finding
    is_shared: bool  # whether it also holds for another image


@dataclass
class Sources:
    """What a forward model loads its problem from."""

    kind: str
    options: Mapping[str, Any]  # "source", "truth" and the model's own fields of the recipe
    choices: Mapping[str, str]
    simulation: Simulation | None  # if the source is sharp, and is to be degraded
    known: dict[str, Loaded]
    drawn: np.ndarray | None
    open_files: OpenFiles | None = None  # given while the slices of one stack are read, after the `known` one
    inputs: dict[str, Loaded] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    earlier: Answers | None = None
    questions: Questions | None = None
    finding: Finding | None = None

    def ask(self, questions: Questions) -> Finding | None:
        """Leave these to the data. Their answer, if it is known already."""
        self.questions = questions
        if self.earlier and self.earlier.questions.equals(questions):
            is_same_image = self.inputs["source"] is self.known.get("source")
            self.finding = self.earlier.finding if is_same_image or self.earlier.is_shared else None
        return self.finding

    def read(self, role: str, reader: Reader) -> Loaded:
        file = str(self.options[role])
        given = {key: str(value) for key, value in self.choices.items() if role_of(key) == role}
        # The other files of a scan follow the source's slice, and a mask is fitted to its shape.
        source = None if role == "kernel" else self.inputs.get("source")
        followed = source.places if source else ()
        places = {choice.key: choice.chosen for choice in followed}
        request = json.dumps([file, self.kind, given, places, source and source.array.shape], sort_keys=True)
        loaded = self.known.get(role)
        if loaded is None or loaded.request != request:
            defaults = {choice_key(role, key): chosen for key, chosen in places.items()}
            if loaded and self.open_files is not None:
                # A slice of mere noise cannot tell where k-space has its centre: all are read as the first was.
                defaults |= {choice.key: choice.chosen for choice in loaded.choices if not choice.is_place}
            reading = Reading(given, role, defaults=defaults, follows=followed, open_files=self.open_files)
            loaded = reader(file, reading)
            unused = sorted(given.keys() - {choice.key for choice in reading.choices})
            notes = [
                *reading.notes,
                *(f"it has no {key} to choose, so {key}={given[key]} is ignored" for key in unused),
            ]
            named = tuple(f"{Path(file).name}: {note}" for note in notes)
            loaded = replace(loaded, choices=tuple(reading.choices), notes=named, request=request)
        self.inputs[role] = loaded
        self.notes += loaded.notes
        if role == "source" and self.simulation:  # each slice has noise of its own
            self.simulation = self.simulation._replace(seed=self.simulation.seed + _flat_place(loaded))
        return loaded

    def pattern(self, pattern: Pattern, build: Callable[[str], np.ndarray], reader: Reader) -> np.ndarray:
        role, text = pattern.role, self.options[pattern.role]
        if text == DRAWN:
            loaded = self.known.get(role) if self.drawn is None else Loaded(np.array(self.drawn), request=DRAWN)
            if loaded is None or loaded.request != DRAWN:
                raise InputError(f"no {role} has been drawn")
            self.inputs[role] = loaded
            return loaded.array
        is_misspelt = not Path(text).suffix[1:2].isalpha() and not os.path.exists(text)
        return build(text) if is_spec(text, pattern.builders) or is_misspelt else self.read(role, reader).array

    def truth(self, shape: tuple[int, ...], white: float, reader: Reader = read_image) -> np.ndarray | None:
        if not self.options["truth"]:
            return None
        loaded = self.read("truth", reader)
        truth = self.inputs["source"].units.working(loaded.units.own(loaded.array))
        if not _is_alike(truth, white):  # such as 8 bits beside 16: both then stand for 0 to 1
            truth = loaded.array
        if not _is_alike(truth, white):
            self.notes.append("The truth and the measurement seem to be in different units, which spoils the scores")
        if "target" in loaded.extras:
            truth = self.on_centre(truth, shape)
        if truth.shape[:2] == shape and (truth == truth[..., :1]).all():
            truth = grey(truth)  # a grey picture saved as RGB
        with naming(self.options["truth"]):
            check_truth(truth, shape)
        return truth

    def on_centre(self, crop: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """A truth that covers only the middle of the image, as fastMRI's does, with NaN around it."""
        spare = np.subtract(shape[:2], crop.shape[:2])
        if (spare < 0).any() or not spare.any():
            return crop
        self.notes.append(f"Scores cover the central {size_text(crop.shape)}, as fastMRI's do")
        return np.pad(crop, [(each // 2, each - each // 2) for each in spare], constant_values=np.nan)


def _is_alike(truth: np.ndarray, white: float) -> bool:
    return white / OTHER_UNITS < white_level(truth) < OTHER_UNITS * white


def _flat_place(source: Loaded) -> int:
    flat = 0
    for place in source.places:
        flat = flat * len(place.options) + int(place.chosen)
    return flat


def role_of(key: str) -> str:
    """Which file a choice is about."""
    role = key.partition("-")[0]
    return role if role in ROLES else "source"
