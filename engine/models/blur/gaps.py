"""Approximate inverses of U G U, where G is a periodic filter and U keeps the unobserved pixels of a canvas.

On its own, each piece of U has an exact inverse: a strip of the border by an FFT along it, which leaves a small
Toeplitz matrix for each frequency; and a hidden block by one small matrix that all blocks share. With their sum
(additive Schwarz) conjugate gradients need a third of the steps that U G^-1 U does, which serves if there are others.
"""

import weakref
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import torch
import torch.nn.functional as F
from scipy import ndimage
from torch import Tensor

if TYPE_CHECKING:
    from engine.models.blur.operator import Blur

LEAST_GAIN = 1e-6
WELL_CONDITIONED = 3e-3  # a G whose gains all exceed this needs so few steps that the inverses would not pay
STRIP_WORK = 400  # nor do they once a strip's width cubed is this many times the canvas's side times the channels
FEWEST_STEPS = 8  # nor in a solve that is allowed fewer
LARGEST_BLOCK = 7  # pixels a side

Preconditioner = Callable[[Tensor], Tensor]
Adding = Callable[[Tensor, Tensor], object]  # adds a piece's share of the inverse of a residual to a total


class Gaps:
    def __init__(self, blur: "Blur", observed: Tensor | None) -> None:
        # The blur holds its gaps. A cycle would keep each finished tile's arrays until the collector came round.
        self.blur: Blur = weakref.proxy(blur)
        self.observed = observed
        seen = torch.ones(1, *blur.shape, dtype=blur.dtype, device=blur.device) if observed is None else observed
        self.mask = 1 - F.pad(seen, blur.margins)
        self._last: tuple[Tensor, Preconditioner] | None = None

    def preconditioner(self, gains: Tensor, channels: int, most_steps: int) -> Preconditioner:
        """`gains` are G's, (1, H, W / 2 + 1), or that for each of a batch."""
        blur, (left, right, top, bottom) = self.blur, self.blur.margins
        gains = gains.clamp_min(LEAST_GAIN)
        is_narrow = max(left + right, top + bottom) ** 3 <= STRIP_WORK * channels * min(blur.canvas)
        may_pay = gains.is_cpu and is_narrow and most_steps >= FEWEST_STEPS and gains.min() < WELL_CONDITIONED
        if not may_pay or self._blocks is None:
            undo = 1 / gains
            return lambda residual: blur.periodic(residual, undo).mul_(self.mask)
        if not (self._last and self._last[0].equal(gains)):
            self._last = gains, self._sum_of_inverses(gains, self._blocks)
        return self._last[1]

    def _sum_of_inverses(self, gains: Tensor, blocks: Tensor) -> Preconditioner:
        blur, (left, right, top, bottom) = self.blur, self.blur.margins
        taps = torch.fft.irfft2(gains.double(), blur.canvas).view(-1, *blur.canvas)
        rows, columns = _strip(taps, top, bottom, blur.dtype), _strip(taps.mT, left, right, blur.dtype)
        squares, mask = _squares(taps, blocks, blur.dtype), self.mask

        def precondition(residual: Tensor) -> Tensor:
            parts = residual.reshape(-1, len(taps), *residual.shape[-3:])
            total = parts.new_zeros(parts.shape)
            rows(parts, total)
            columns(parts.mT, total.mT)
            squares(parts, total)
            return total.view(residual.shape).mul_(mask)

        return precondition

    @cached_property
    def _blocks(self) -> Tensor | None:
        """The flat indices of squares that cover the image's gaps, (n, side, side), if they are small and alike."""
        (height, width), (left, _, top, _) = self.blur.canvas, self.blur.margins
        labels, count = ndimage.label(self.blur.crop(self.mask).flatten(0, -3).any(0).numpy())
        boxes = [(down.start, across.start, down.stop, across.stop) for down, across in ndimage.find_objects(labels)]
        starts, stops = np.array(boxes, int).reshape(count, 2, 2).swapaxes(0, 1)
        sides = (stops - starts).max(1)
        side = int(sides.max(initial=1))
        if side > LARGEST_BLOCK or 2 * np.count_nonzero(sides == side) < count:
            return None
        # A block that the image's edge has cut reaches out into the border.
        corners = np.where(starts == 0, stops - side, starts) + np.array([top, left])
        rows, columns = ((corners[:, axis, None] + np.arange(side)) % size for axis, size in enumerate((height, width)))
        return torch.from_numpy(rows[:, :, None] * width + columns[:, None])


def _strip(taps: Tensor, before: int, after: int, dtype: torch.dtype) -> Adding:
    """For the first and the last rows of the canvas, which are neighbours. `taps` are G's, (batch, H, W)."""
    if not before + after:
        return lambda residual, total: None
    height, width = taps.shape[-2:]
    rows, lags = torch.arange(-after, before) % height, torch.arange(before + after)
    spectra = torch.fft.rfft(taps[:, torch.cat([lags, -lags[1:].flip(0)])]).mT.contiguous()
    inverses = _inverse(spectra[..., lags - lags[:, None]]).to(dtype.to_complex()).contiguous()

    def add(residual: Tensor, total: Tensor) -> Tensor:
        waves = torch.fft.rfft(residual[..., rows, :]).permute(1, 4, 0, 2, 3)  # rows times matrices are the fastest
        solved = (waves.flatten(2, 3).contiguous() @ inverses).view(waves.shape).permute(2, 0, 3, 4, 1)
        return total.index_add_(-2, rows, torch.fft.irfft(solved, width))

    return add


def _squares(taps: Tensor, blocks: Tensor, dtype: torch.dtype) -> Adding:
    side, indices = blocks.shape[-1], blocks.flatten()
    down, across = torch.arange(side).repeat_interleave(side), torch.arange(side).repeat(side)
    inverses = _inverse(taps[:, down[:, None] - down, across[:, None] - across]).to(dtype)[:, None]

    def add(residual: Tensor, total: Tensor) -> Tensor:
        values = residual.flatten(-2).index_select(-1, indices).unflatten(-1, (len(blocks), side**2))
        return total.flatten(-2).index_add_(-1, indices, (values @ inverses).flatten(-2))

    return add


def _inverse(matrices: Tensor) -> Tensor:
    """A run that has diverged gives NaN here, and no exception."""
    factors = torch.linalg.cholesky_ex(matrices).L
    halves = torch.linalg.solve_triangular(factors, torch.eye(factors.shape[-1], dtype=factors.dtype), upper=False)
    return halves.mH @ halves
