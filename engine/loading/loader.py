"""Reads the files of a recipe, each once, and collects the notes on them."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from engine.errors import InputError
from engine.files.entries import Loaded, Reading
from engine.files.images import grey, read_image
from engine.files.kspace import read_mri
from engine.files.reading import naming
from engine.operators.builders import Builder, is_spec
from engine.operators.coils import root_sum_of_squares
from engine.operators.fourier import to_image
from engine.problem import nominal_white, size_text
from engine.recipe import DRAWN, Recipe, role_of
from engine.scans.coverage import is_fully_sampled


@dataclass
class Loader:
    recipe: Recipe
    known: dict[str, Loaded]
    drawn: np.ndarray | None
    inputs: dict[str, Loaded] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def read(self, role: str, reader: Callable[[str, Reading], Loaded]) -> Loaded:
        file = str(getattr(self.recipe, role))
        given = {key: str(value) for key, value in self.recipe.choices.items() if role_of(key) == role}
        # The other files of a scan follow the source's slice, and a mask is fitted to its shape.
        source = None if role == "kernel" else self.inputs.get("source")
        places = {choice.key: choice.chosen for choice in source.choices if choice.chosen.isdigit()} if source else {}
        request = json.dumps([file, self.recipe.kind, given, places, source and source.array.shape], sort_keys=True)
        loaded = self.known.get(role)
        if loaded is None or loaded.request != request:
            reading = Reading(given, role, defaults=places)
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
        return loaded

    def operator(
        self,
        role: str,
        builders: Mapping[str, Builder],
        build: Callable[[str], np.ndarray],
        reader: Callable[[str, Reading], Loaded],
    ) -> np.ndarray:
        """A kernel or a mask: drawn, built or read."""
        text = getattr(self.recipe, role)
        if text == DRAWN:
            loaded = self.known.get(role) if self.drawn is None else Loaded(np.array(self.drawn), request=DRAWN)
            if loaded is None or loaded.request != DRAWN:
                raise InputError(f"no {role} has been drawn")
            self.inputs[role] = loaded
            return loaded.array
        is_misspelt = not Path(text).suffix[1:2].isalpha() and not os.path.exists(text)
        return build(text) if is_spec(text, builders) or is_misspelt else self.read(role, reader).array

    def truth(self, shape: tuple[int, ...], white: float) -> np.ndarray:
        loaded = self.read("truth", read_image if self.recipe.kind == "blur" else read_mri)
        truth = loaded.array
        with naming(str(self.recipe.truth)):
            if np.iscomplexobj(truth):
                if not is_fully_sampled(loaded.extras["acquired"]):
                    raise InputError("this k-space is not fully sampled, so it cannot be a truth")
                truth = root_sum_of_squares(to_image(truth))
            if truth.shape[:2] == shape and (truth == truth[..., :1]).all():
                truth = grey(truth)  # a grey picture saved as RGB
            if truth.shape != shape:
                raise InputError(f"the truth is {size_text(truth.shape)} but the image is {size_text(shape)}")
        if not white / 8 < nominal_white(peak_of(truth)) < 8 * white:
            self.notes.append("The truth and the measurement seem to be in different units, which spoils the scores")
        return truth


def white_of(image: Loaded) -> float:
    """A dark 8-bit picture is dark; a dark 16-bit one is data that do not fill their type."""
    return 1.0 if image.full_scale == 255 else nominal_white(peak_of(image.array))


def peak_of(array: np.ndarray) -> float:
    return float(max(array.max(), -array.min()))
