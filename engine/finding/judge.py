"""Hidden pixels compare accounts of a blur: each gets the same short run, with the same blocks hidden."""

from collections.abc import Generator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from engine.denoisers.denoiser import Denoiser
from engine.finding.picture import Picture
from engine.methods.pnp.trial import trial
from engine.methods.steps import relayed
from engine.models.blur.kernels import NO_BLUR
from engine.models.blur.tuning import HIDDEN_BLOCK, HIDDEN_SPACING, hidden_blocks
from engine.problem import Light
from engine.records import Update

CELL = HIDDEN_BLOCK * HIDDEN_SPACING  # pixels a side, with one hidden block's worth of them


class Score(NamedTuple):
    cells: np.ndarray  # each one's part of the error
    image: np.ndarray

    @property
    def error(self) -> float:
        return float(self.cells.sum())


class Judge:
    def __init__(self, picture: Picture, denoiser: Denoiser, seed: int) -> None:
        self.picture, self.denoiser = picture, denoiser
        self.hold_out = hidden_blocks(picture.blurred_by(NO_BLUR, "stored").exact & ~picture.glare, seed)

    def score(self, kernel: np.ndarray, light: Light, waiting: Update) -> Generator[Update, None, Score]:
        model = self.picture.blurred_by(kernel, light)
        steps = trial(model, self.denoiser, self.hold_out, self.picture.sigma)
        errors, image = yield from relayed(steps, lambda passes: replace(waiting, passes=passes))
        cells = self.hold_out.weights * np.nan_to_num(np.abs(errors), nan=1e30)
        for axis in (0, 1):
            cells = np.add.reduceat(cells, range(0, cells.shape[axis], CELL), axis)
        return Score(cells, image)


def lead(cells: np.ndarray, rival: np.ndarray) -> float:
    """By how many standard errors one score's cells lie under another's. Each cell has one vote, however strong."""
    total = cells + rival
    gains = (rival - cells)[total > 0] / total[total > 0]
    return float(gains.mean() / gains.std() * (len(gains) - 1) ** 0.5) if len(gains) > 1 and gains.std() > 0 else 0.0
