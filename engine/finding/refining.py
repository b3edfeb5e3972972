"""Improves a kernel with the denoiser.

Plain alternation thins a kernel to dots. Here noise is added to the measurement, that is restored, and the measurement
without the added noise is regressed on the result. A good estimate's error is orthogonal to it, so the true kernel is
a fixed point.
"""

from collections.abc import Generator
from dataclasses import replace

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from engine.denoisers.denoiser import Denoiser
from engine.finding.fitting import KernelFit
from engine.finding.picture import Picture
from engine.finding.support import tidied
from engine.methods.pnp.iteration import Iteration
from engine.methods.pnp.parameters import PnpParameters
from engine.methods.pnp.scaling import Scaled
from engine.models.blur.operator import Blur
from engine.models.starts import QUIETEST
from engine.operators.conjugate_gradients import Accuracy
from engine.operators.tensors import to_array
from engine.problem import Light

ROUNDS, ITERATIONS = 8, 4
LEAST_NOISE, NOISE_FACTOR = 0.07, 1.4  # of the picture's deviation, and of its own noise
WEIGHT, FIRST_TAU, LAST_TAU = 0.2, 10, 1.5  # lambda and tau, for noise of deviation 1
DATA_STEP = Accuracy(4, 0)
RINGS, RING_SHARE = 24, 0.85  # to a cycle a pixel; and how much of a ring's common gain is put down to smoothing
CORE, GROWTH = 0.05, 2  # the kernel may spread this many pixels from where it has that share of its peak
FIT_STEPS, RIDGE, FAINT = 60, 0.002, 0.003
ROOM = 3  # pixels added around it


def refined(
    picture: Picture, kernel: np.ndarray, light: Light, denoiser: Denoiser, seed: int
) -> Generator[tuple[np.ndarray, np.ndarray, int], None, np.ndarray]:
    """Yields the kernel so far, a picture and the denoiser's passes. The kernel's centre stays where it is."""
    kernel = _squared(kernel, min(picture.shape))
    model = picture.blurred_by(kernel, light)
    scaled, random = Scaled(model, denoiser.device), np.random.default_rng([seed, 2])
    blur, y, denoise = scaled.term.operator, scaled.y, scaled.through_curve(denoiser)
    assert isinstance(blur, Blur)
    fit = KernelFit(blur, picture.is_measured & ~picture.glare, len(kernel) // 2)
    own = picture.sigma / scaled.scale
    total = max(LEAST_NOISE * float(picture.grey.std()) / scaled.scale, NOISE_FACTOR * own, QUIETEST)
    added = (total**2 - own**2) ** 0.5
    schedule = PnpParameters.falling(WEIGHT * total**2, FIRST_TAU * total, LAST_TAU * total, ITERATIONS)
    kernels: list[np.ndarray] = []
    state: Iteration | None = None
    for _ in range(ROUNDS // 2):
        drawn = blur.load(random.standard_normal(picture.shape, np.float32)) / scaled.error_gains()
        for noise in (drawn, -drawn):  # so that its traces in the kernel cancel
            term, earlier = replace(scaled.term, operator=blur, accuracy=DATA_STEP), state
            state = Iteration(term, denoise, (y + added * noise)[None], [replace(schedule, turning=True)])
            if earlier:
                state.x, state.z, state.count = earlier.x, earlier.z, earlier.count
            for _ in range(ITERATIONS):
                state.step()
                yield kernel, to_array(scaled.in_units(blur.crop(state.x[0, 0]))), denoiser.passes(state.x)
            # This copy's noise is independent of the restored one's (Pang et al. 2021).
            target = y - own**2 / added * noise
            x = _unsmoothed(blur, state.x[0, 0], target, term.observed)
            support = ndimage.binary_dilation(kernel > CORE * kernel.max(), iterations=GROWTH)
            kernel = tidied(fit.fitted(blur, kernel, x, target, FIT_STEPS, RIDGE, support), FAINT)
            blur = Blur(replace(model.problem, kernel=kernel), blur.device)
            kernels.append(kernel)
    return np.mean(kernels[ROUNDS // 2 :], 0)


def _squared(kernel: np.ndarray, most: int) -> np.ndarray:
    reach = max(min(max(kernel.shape) // 2 + ROOM, (most - 1) // 2), max(kernel.shape) // 2)
    return np.pad(kernel.clip(0), [(reach - size // 2, reach - (size - 1) // 2) for size in kernel.shape])


def _unsmoothed(blur: Blur, x: Tensor, y: Tensor, observed: Tensor) -> Tensor:
    """A gain common to a ring of frequencies is mostly the restoration's own smoothing, and would thin the kernel."""
    predicted = blur.periodic(x, blur.spectrum)
    filled = predicted.clone()
    filled[blur.window] += observed * (y - predicted[blur.window])
    predicted, filled = torch.fft.rfft2(predicted), torch.fft.rfft2(filled)
    radius = RINGS * np.hypot(np.fft.fftfreq(blur.canvas[0])[:, None], np.fft.rfftfreq(blur.canvas[1]))
    laplacian = blur.laplacian()
    shared, own = (
        np.bincount(radius.astype(int).ravel(), to_array(laplacian * (each * predicted.conj()).real).ravel())
        for each in (filled, predicted)
    )
    gains = np.interp(radius - 0.5, np.arange(len(own)), np.divide(shared, own, np.ones_like(own), where=own > 0))
    return blur.periodic(x, 1 + RING_SHARE * (blur.load(gains) - 1))
