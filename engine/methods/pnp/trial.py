"""A short untuned run with data hidden, by which one forward model is compared with another."""

from collections.abc import Generator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from engine.denoisers.denoiser import Denoiser
from engine.judging.holdout import HoldOut
from engine.methods.pnp.iteration import Iteration
from engine.methods.pnp.parameters import PnpParameters
from engine.methods.pnp.scaling import Scaled
from engine.models.protocol import ForwardModel
from engine.models.tones import ToneCurve
from engine.operators.conjugate_gradients import Accuracy
from engine.operators.tensors import to_array

ITERATIONS = 8
WEIGHT = 0.25  # lambda / sigma^2
FIRST_TAU, LEAST_SIGMA = 0.2, 0.007  # of the image's range
LAST_TAU = 1.5  # noise deviations
DATA_STEP = Accuracy(12, 1e-2)


class Trial(NamedTuple):
    errors: np.ndarray  # of predicting each measured value, in the measurement's units
    image: np.ndarray


def trial(
    model: ForwardModel, denoiser: Denoiser, hold_out: HoldOut, sigma: float, curve: ToneCurve | None = None
) -> Generator[int, None, Trial]:
    """Yields the denoiser's passes at each step. `curve` is as for `Scaled`."""
    scaled = Scaled(model, denoiser.device, curve)
    measured = scaled.in_units(scaled.y)
    span = float(measured.max() - measured.min()) or 1.0
    sigma = max(sigma, LEAST_SIGMA * span)
    first_tau = max(FIRST_TAU * span, 2 * LAST_TAU * sigma)
    schedule = PnpParameters.falling(WEIGHT * sigma**2, first_tau, LAST_TAU * sigma, ITERATIONS)
    term = replace(scaled.term.hiding(hold_out.hidden), accuracy=DATA_STEP)
    denoise = scaled.through_curve(denoiser)
    state = Iteration(term, denoise, scaled.y[None], [replace(schedule, turning=True)], scaled.scale)
    for _ in range(ITERATIONS):
        state.step()
        yield denoiser.passes(state.x)
    # One more data step puts back what the denoiser smoothed away, which is no fault of the model's.
    x, z = state.x[0, 0], term.solve(state.data, state.x, float(state.mu), state.z)[0, 0]
    errors = measured - scaled.in_units(term.operator.forward(z))
    return Trial(term.operator.unload(errors), to_array(scaled.in_units(term.operator.crop(x))))
