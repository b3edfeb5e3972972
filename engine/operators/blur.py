"""Convolution with periodic, real or reflexive borders."""

from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from engine.operators.base import Operator, centred_at_origin, conjugate_gradients, dot, to_array, to_tensor
from engine.operators.narrowness import is_narrow
from engine.problem import RIPPLE, BlurProblem

WEIGHT_FLOOR = 0.02  # in W = 1 / (|H|^2 + floor)
# Blocks are hidden on a lattice and scored without their rim, so noise shared with neighbours cannot be predicted.
# A narrow kernel does not reach across a block, so under it single pixels are hidden.
HIDDEN_BLOCK, HIDDEN_SPACING = 5, 3  # pixels; blocks


class Blur(Operator):
    """A periodic convolution on a canvas, of which a window is observed.

    With periodic borders the canvas is the image. With real borders it is larger by the kernel's reach, so nothing
    that is observed has wrapped around.
    """

    steps, tolerance = 60, 1e-3
    error_power = 1  # a few blocks on edges, which no candidate predicts, would outweigh the rest if squared

    def __init__(self, problem: BlurProblem, device: torch.device | str, dtype: torch.dtype = torch.float32) -> None:
        self.device, self.dtype, self.shape = device, dtype, problem.shape
        self.canvas, (top, left) = self._layout(problem)
        self.margins = (left, self.canvas[1] - self.shape[1] - left, top, self.canvas[0] - self.shape[0] - top)
        self.window = (..., slice(top, top + self.shape[0]), slice(left, left + self.shape[1]))
        self.spectrum = self._transform(problem.kernel)
        self.gain = self.spectrum.abs().square()
        self.observed = self.load(problem.exact)
        self.clipped = None if problem.clipped is None else self.load(problem.clipped)
        self.has_gaps = not problem.exact.all()
        self.block = 1 if is_narrow(problem.kernel) else HIDDEN_BLOCK
        self.hidden: Tensor | None = None

    def _layout(self, problem: BlurProblem) -> tuple[tuple[int, int], tuple[int, int]]:
        """The canvas, and where the image's corner lies on it."""
        if problem.borders == "periodic":
            return self.shape, (0, 0)
        height, width = (
            _fast_size(side + size - 1) for side, size in zip(self.shape, problem.kernel.shape, strict=True)
        )
        return (height, width), ((height - self.shape[0]) // 2, (width - self.shape[1]) // 2)

    def _transform(self, stencil: np.ndarray) -> Tensor:
        return torch.fft.rfft2(self.load(centred_at_origin(stencil, self.canvas)))

    def _filter(self, x: Tensor, response: Tensor) -> Tensor:
        return torch.fft.irfft2(torch.fft.rfft2(x) * response, self.canvas)

    def load(self, measured: np.ndarray) -> Tensor:
        return to_tensor(measured, self.device, self.dtype)

    def unload(self, y: Tensor) -> np.ndarray:
        return to_array(y)

    def crop(self, x: Tensor) -> Tensor:
        return x[self.window]

    def predict(self, x: Tensor) -> Tensor:
        return self._filter(x, self.spectrum)[self.window]

    def adjoint(self, y: Tensor) -> Tensor:
        return self._filter(F.pad(self.observed * y, self.margins), self.spectrum.conj())

    def power(self, stencil: np.ndarray) -> Tensor:
        return self._transform(stencil).abs().square()

    def start(self, y: Tensor) -> Tensor:
        return F.pad(self._filled(y).reshape(-1, *y.shape[-3:]), self.margins, "replicate").view(
            *y.shape[:-2], *self.canvas
        )

    def _filled(self, y: Tensor) -> Tensor:
        """y with each hidden pixel replaced by the mean of the visible ones around it."""
        if self.hidden is None:
            return y
        visible, reach = 1 - self.hidden, self.block // 2 + 1
        total, count = (
            F.avg_pool2d(part.reshape(-1, *y.shape[-2:]), 2 * reach + 1, 1, reach).view(part.shape)
            for part in (visible * y, visible)
        )
        return torch.where(visible > 0, y, total / count.clamp_min(1e-6))

    @property
    def _sees_everything(self) -> bool:
        return self.hidden is None and not self.has_gaps

    def solve(self, y: Tensor, x: Tensor, penalty: Tensor | float, guess: Tensor | None = None) -> Tensor:
        denominator = (self.gain + penalty).clamp_min(torch.finfo(self.dtype).tiny ** 0.5)
        inverse = self.spectrum.conj() / denominator
        if self.canvas == self.shape and self._sees_everything:
            # z = (H'y + P x) / (|H|^2 + P)
            return torch.fft.irfft2(
                inverse * torch.fft.rfft2(y) + penalty / denominator * torch.fft.rfft2(x), self.canvas
            )
        # The answer is the periodic one for data whose unobserved part is filled in so as to leave no residual there:
        # z = x + H' r / (|H|^2 + P) with U G r = 0, where G = P / (|H|^2 + P) and U keeps the unobserved pixels.
        # Conjugate gradients find the fill, with U G^-1 U standing in for the inverse of U G U.
        unobserved, leftover = 1 - F.pad(self.observed, self.margins), penalty / denominator
        blurred = self._filter(x, self.spectrum)
        fill = blurred if guess is None else self._filter(guess, self.spectrum)
        residual = torch.where(unobserved > 0, fill, F.pad(y, self.margins)) - blurred

        left = self._filter(residual, leftover)
        undo = 1 / leftover.clamp_min(1e-6)
        correction = conjugate_gradients(
            lambda r: self._filter(r, leftover).mul_(unobserved),
            unobserved * left,
            dot(residual, left),
            self.steps,
            self.tolerance,
            lambda r: self._filter(r, undo).mul_(unobserved),
        )
        return x + self._filter(residual - correction, inverse)

    def tightened(self, y: Tensor, x: Tensor) -> Self:
        # A clipped pixel says only "at least this bright", so it binds only where the prediction falls short.
        if self.clipped is None:
            return self
        return self.changed(observed=self.observed + self.clipped * (self.predict(x) < (1 - RIPPLE) * y))

    def hiding(self, seed: int, lines: bool = False) -> tuple[Self, Tensor]:
        random = np.random.default_rng(seed)
        block, period, rim = self.block, HIDDEN_SPACING * self.block, int(self.block > 2)
        rows, columns = ((np.arange(side) - random.integers(min(period, side - block))) % period for side in self.shape)
        hidden = self.load(np.outer(rows < block, columns < block))
        inner = self.load(np.outer(*((place >= rim) & (place < block - rim) for place in (rows, columns))))
        scored = inner * self.observed
        clipped = None if self.clipped is None else self.clipped * (1 - hidden)
        partial = self.changed(observed=self.observed * (1 - hidden), hidden=hidden, clipped=clipped)
        partial.penalty_share = 1 - 1 / HIDDEN_SPACING**2
        return partial, scored / scored.sum().clamp_min(1)

    def weighted_product(self, a: Tensor, b: Tensor) -> Tensor:
        return dot(a, self._filter(F.pad(b, self.margins), 1 / (self.gain + WEIGHT_FLOOR))[self.window])

    def weighted_count(self) -> Tensor:
        diagonal = torch.fft.irfft2(1 / (self.gain + WEIGHT_FLOOR), self.canvas)[0, 0, 0]
        return diagonal * self.observed.sum()


class ReflexiveBlur(Blur):
    """The scene is the image mirrored at its edges: a periodic convolution of four mirrored copies."""

    def __init__(self, problem: BlurProblem, device: torch.device | str, dtype: torch.dtype = torch.float32) -> None:
        super().__init__(problem, device, dtype)
        # Averaged over both mirror images, |H|^2 is what the DCT diagonalises; for a symmetric kernel it is A'A.
        self.mirrored_gain = self.power(problem.kernel)

    def _layout(self, problem: BlurProblem) -> tuple[tuple[int, int], tuple[int, int]]:
        return (2 * self.shape[0], 2 * self.shape[1]), (0, 0)

    def _filter_mirrored(self, x: Tensor, response: Tensor) -> Tensor:
        for axis in (-2, -1):
            x = torch.cat([x, x.flip(axis)], axis)
        return self._filter(x, response)[self.window]

    def predict(self, x: Tensor) -> Tensor:
        return self._filter_mirrored(x, self.spectrum)

    def adjoint(self, y: Tensor) -> Tensor:
        x = super().adjoint(y)
        for axis in (-2, -1):
            near, far = x.chunk(2, axis)
            x = near + far.flip(axis)
        return x

    def power(self, stencil: np.ndarray) -> Tensor:
        return (super().power(stencil) + super().power(stencil[::-1])) / 2

    def start(self, y: Tensor) -> Tensor:
        return self._filled(y)

    def solve(self, y: Tensor, x: Tensor, penalty: Tensor | float, guess: Tensor | None = None) -> Tensor:
        weights = torch.as_tensor(penalty, dtype=self.dtype, device=self.device)
        is_scalar = weights.shape[-1:].numel() == 1
        inverse = 1 / (self.mirrored_gain + weights)

        def penalise(v: Tensor) -> Tensor:
            return weights * v if is_scalar else self._filter_mirrored(v, weights)

        return self._solve_normal(
            y, x, x if guess is None else guess, penalise, lambda r: self._filter_mirrored(r, inverse)
        )


def _fast_size(least: int) -> int:
    """The next multiple of 8, which the denoiser takes as it is, that has only the small factors an FFT likes."""
    eighth = -(-least // 8)
    while (2 * 3 * 5 * 7) ** 16 % eighth:
        eighth += 1
    return 8 * eighth
