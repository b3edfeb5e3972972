"""Hidden pixels compare accounts of a blur: each gets the same short run, with the same blocks hidden."""

from collections.abc import Generator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from engine.denoisers.denoiser import Denoiser
from engine.finding.picture import Picture
from engine.finding.support import spread_of
from engine.methods.pnp.trial import trial
from engine.methods.steps import relayed
from engine.models.blur.kernels import NO_BLUR
from engine.models.blur.tuning import hidden_blocks
from engine.models.tones import softened
from engine.problem import Light
from engine.records import Update

# The sides of a hidden block, and of the cell around it. A small picture needs small cells to have enough of them.
LATTICE, FINE_LATTICE, FINE_UNDER = (7, 18), (5, 11), 150**2
MODEL_ERROR = 0.009  # of the range: a run allows for at least this much noise, since no proposal is exact
# In linear light the denoiser sees nearly sRGB, to compare fairly with stored values. But a wider kernel carries more
# of the highlights' noise into the shadows, where so steep a curve would blow it up.
SHIFT_FOR_SPREAD, SHIFTS = 0.015, (0.02, 0.1)


class Score(NamedTuple):
    cells: np.ndarray  # each one's part of the error
    image: np.ndarray

    @property
    def error(self) -> float:
        """Roots are averaged, so that a few cells around a lamp or a passer-by do not outweigh the rest."""
        return float(np.sqrt(self.cells).sum() ** 2 / max(np.count_nonzero(self.cells), 1))


class Judge:
    def __init__(self, picture: Picture, denoiser: Denoiser, seed: int, model_error: float = MODEL_ERROR) -> None:
        self.picture, self.denoiser = picture, denoiser
        block, self.cell = FINE_LATTICE if np.prod(picture.shape) < FINE_UNDER else LATTICE
        self.hold_out = hidden_blocks(picture.blurred_by(NO_BLUR, "stored").exact, seed, block, self.cell)
        self.sigma = max(picture.sigma, model_error * float(np.ptp(picture.grey)))

    def score(self, kernel: np.ndarray, light: Light, waiting: Update) -> Generator[Update, None, Score]:
        model = self.picture.blurred_by(kernel, light)
        curve = softened(float(np.clip(SHIFT_FOR_SPREAD * spread_of(kernel), *SHIFTS)))
        steps = trial(model, self.denoiser, self.hold_out, self.sigma, curve)
        errors, image = yield from relayed(steps, lambda passes: replace(waiting, passes=passes))
        cells = self.hold_out.weights * np.nan_to_num(np.abs(errors), nan=1e30)
        for axis in (0, 1):
            cells = np.add.reduceat(cells, range(0, cells.shape[axis], self.cell), axis)
        return Score(cells, image)


def lead(cells: np.ndarray, rival: np.ndarray) -> float:
    """By how many standard errors one score's cells lie under another's. Each cell has one vote, however strong."""
    total = cells + rival
    gains = (rival - cells)[total > 0] / total[total > 0]
    return float(gains.mean() / gains.std() * (len(gains) - 1) ** 0.5) if len(gains) > 1 and gains.std() > 0 else 0.0
