"""Convolution with periodic, real or reflexive borders."""

from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from engine.models.blur.gaps import Gaps
from engine.operators.conjugate_gradients import ROUND, Accuracy, conjugate_gradients
from engine.operators.fourier import frequencies, response
from engine.operators.linear import Operator, Penalty, Weights
from engine.operators.regularisers import stencils
from engine.operators.tensors import dot
from engine.problem import BlurProblem

WEIGHT_FLOOR = 0.02  # in W = 1 / (|H|^2 + floor)
SHORT_ROUND = 2  # steps: well preconditioned, most solves need no more
FILL_REACH = 3  # pixels from which a hidden one takes its first value


class Blur(Operator):
    """A periodic convolution on a canvas, of which a window is observed.

    With periodic borders the canvas is the image. With real borders it is larger by the kernel's reach, so nothing
    that is observed has wrapped around.
    """

    accuracy = Accuracy(60, 1e-3)

    def __init__(self, problem: BlurProblem, device: torch.device | str, dtype: torch.dtype | None = None) -> None:
        super().__init__(problem.shape, device, dtype)
        self.canvas, (top, left) = self._layout(problem)
        self.margins = (left, self.canvas[1] - self.shape[1] - left, top, self.canvas[0] - self.shape[0] - top)
        self.window = (..., slice(top, top + self.shape[0]), slice(left, left + self.shape[1]))
        self.spectrum = self._transform(problem.kernel)
        self._gaps: Gaps | None = None  # those of the last solve, which a run's next one shares

    @cached_property
    def gain(self) -> Tensor:
        return self.spectrum.abs().square()

    def _layout(self, problem: BlurProblem) -> tuple[tuple[int, int], tuple[int, int]]:
        """The canvas, and where the image's corner lies on it."""
        if problem.borders == "periodic":
            return self.shape, (0, 0)
        height, width = (
            _fast_size(side + size - 1) for side, size in zip(self.shape, problem.kernel.shape, strict=True)
        )
        return (height, width), ((height - self.shape[0]) // 2, (width - self.shape[1]) // 2)

    def _transform(self, stencil: np.ndarray) -> Tensor:
        spectrum = response(stencil, *frequencies(self.canvas))
        return torch.tensor(spectrum[None], dtype=self.dtype.to_complex(), device=self.device)

    def periodic(self, x: Tensor, gains: Tensor) -> Tensor:
        """A convolution on the whole canvas."""
        return torch.fft.irfft2(torch.fft.rfft2(x) * gains, self.canvas)

    def crop(self, x: Tensor) -> Tensor:
        return x[self.window]

    def forward(self, x: Tensor) -> Tensor:
        return self.periodic(x, self.spectrum)[self.window]

    def adjoint(self, y: Tensor) -> Tensor:
        return self.periodic(F.pad(y, self.margins), self.spectrum.conj())

    def power(self, stencil: np.ndarray) -> Tensor:
        return self._transform(stencil).abs().square()

    def laplacian(self) -> Tensor:
        """The gains of grad' grad."""
        return torch.stack([*map(self.power, stencils("gradient"))]).sum(0)

    def filter(self, x: Tensor, gains: Tensor) -> Tensor:
        return self.periodic(x, gains)

    def extend(self, image: Tensor) -> Tensor:
        """The edge pixels stand in for what lies beyond."""
        padded = F.pad(image.reshape(-1, *image.shape[-3:]), self.margins, "replicate")
        return padded.view(*image.shape[:-2], *self.canvas)

    def start(self, y: Tensor, observed: Tensor, hidden: Tensor | None = None) -> Tensor:
        """y, with each hidden pixel replaced by the mean of the visible ones around it."""
        if hidden is None:
            return self.extend(y)
        visible = 1 - hidden
        while visible.any() and not visible.all():  # from the rim of a wide gap inwards
            total, count = _sum_around(visible * y), _sum_around(visible)
            y, visible = torch.where(visible > 0, y, total / count.clamp_min(1e-6)), (count > 0).to(visible.dtype)
        return self.extend(y)

    def solve(
        self, y: Tensor, observed: Tensor | None, x: Tensor, penalty: Penalty, guess: Tensor, accuracy: Accuracy
    ) -> Tensor:
        denominator = (self.gain + penalty).clamp_min(torch.finfo(self.dtype).tiny ** 0.5)
        inverse = self.spectrum.conj() / denominator
        if self.canvas == self.shape and observed is None:
            # z = (H'y + P x) / (|H|^2 + P)
            return torch.fft.irfft2(
                inverse * torch.fft.rfft2(y) + penalty / denominator * torch.fft.rfft2(x), self.canvas
            )
        # The answer is the periodic one for data whose unobserved part is filled in so as to leave no residual there:
        # z = x + H' r / (|H|^2 + P) with U G r = 0, where G = P / (|H|^2 + P) and U keeps the unobserved pixels.
        # Conjugate gradients find the fill.
        if self._gaps is None or self._gaps.observed is not observed:
            self._gaps = Gaps(self, observed)
        unobserved, leftover = self._gaps.mask, penalty / denominator
        blurred = self.periodic(x, self.spectrum)
        fill = blurred if guess is x else self.periodic(guess, self.spectrum)
        residual = torch.where(unobserved > 0, fill, F.pad(y, self.margins)) - blurred

        left = self.periodic(residual, leftover)
        correction = conjugate_gradients(
            lambda r: self.periodic(r, leftover).mul_(unobserved),
            unobserved * left,
            dot(residual, left),
            accuracy,
            self._gaps.preconditioner(leftover, x.shape[-3], accuracy.steps),
            SHORT_ROUND if x.is_cpu else ROUND,
        )
        return x + self.periodic(residual - correction, inverse)


class ReflexiveBlur(Blur):
    """The scene is the image mirrored at its edges: a periodic convolution of four mirrored copies."""

    def __init__(self, problem: BlurProblem, device: torch.device | str, dtype: torch.dtype | None = None) -> None:
        super().__init__(problem, device, dtype)
        # Averaged over both mirror images, |H|^2 is what the DCT diagonalises; for a symmetric kernel it is A'A.
        self.mirrored_gain = self.power(problem.kernel)

    def _layout(self, problem: BlurProblem) -> tuple[tuple[int, int], tuple[int, int]]:
        return (2 * self.shape[0], 2 * self.shape[1]), (0, 0)

    def filter(self, x: Tensor, gains: Tensor) -> Tensor:
        for axis in (-2, -1):
            x = torch.cat([x, x.flip(axis)], axis)
        return self.periodic(x, gains)[self.window]

    def forward(self, x: Tensor) -> Tensor:
        return self.filter(x, self.spectrum)

    def adjoint(self, y: Tensor) -> Tensor:
        x = super().adjoint(y)
        for axis in (-2, -1):
            near, far = x.chunk(2, axis)
            x = near + far.flip(axis)
        return x

    def power(self, stencil: np.ndarray) -> Tensor:
        return (super().power(stencil) + super().power(stencil[::-1])) / 2

    def extend(self, image: Tensor) -> Tensor:
        return image

    def normal_gains(self, observed: Tensor | None) -> Tensor:
        return self.mirrored_gain

    solve = Operator.solve


def residual_weights(blur: Blur) -> Weights:
    """W = 1 / (|H|^2 + floor), which undoes the blur as far as that is safe."""
    gains = 1 / (blur.gain + WEIGHT_FLOOR)
    diagonal = torch.fft.irfft2(gains, blur.canvas)[0, 0, 0]
    return Weights(lambda residual: blur.crop(blur.periodic(F.pad(residual, blur.margins), gains)), diagonal)


def _sum_around(planes: Tensor) -> Tensor:
    padded, (height, width) = F.pad(planes, [FILL_REACH] * 4), planes.shape[-2:]
    return padded.unfold(-2, height, 1).sum(-3).mT.unfold(-1, width, 1).sum(-2)


def _fast_size(least: int) -> int:
    """The next multiple of 8, which the denoiser takes as it is, that has only the small factors an FFT likes."""
    eighth = -(-least // 8)
    while (2 * 3 * 5 * 7) ** 16 % eighth:
        eighth += 1
    return 8 * eighth
