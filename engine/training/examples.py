"""Clean patches and noise levels on which the bundled denoisers were trained."""

import math
from collections.abc import Iterable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from engine.errors import InputError
from engine.operators.tensors import to_tensor
from engine.reading.images import grey

TILE, PATCH = 160, 128


class Examples:
    """Tiles of photographs, with one in nine a synthetic dead-leaves image, kept on the device in half precision."""

    def __init__(self, photographs: Iterable[np.ndarray], channels: int, device: torch.device) -> None:
        self.channels, self.device = channels, device
        cut = [tiles for index, photograph in enumerate(photographs) for tiles in self._tiles(photograph, index)]
        if not cut:
            raise InputError(f"training needs photographs of at least {TILE} pixels a side")
        wanted = math.ceil(sum(map(len, cut)) / 8)
        leaves = self._dead_leaves(min(wanted, 3000 if device.type == "cuda" else 8))
        self.tiles = torch.cat([*cut, leaves.repeat(wanted // len(leaves), 1, 1, 1)])

    def _uniform(self, count: int, low: float = 0.0, high: float = 1.0) -> Tensor:
        return torch.empty(count, 1, 1, 1, device=self.device).uniform_(low, high)

    def _smooth_field(self, count: int) -> Tensor:
        return F.interpolate(torch.randn(count, 1, 3, 3, device=self.device), PATCH, mode="bicubic")

    def _tiles(self, photograph: np.ndarray, index: int) -> Iterable[Tensor]:
        """Overlapping tiles at several scales. For a grey network: the luminance twice, and one colour channel."""
        rgb, luma = to_tensor(photograph, self.device).expand(3, -1, -1), to_tensor(grey(photograph), self.device)
        for turn, scale in enumerate((1.0, 1.0, 0.9, 0.8, 0.7, 0.6, 0.5, 1.5), index):
            if self.channels == 3:
                planes = torch.stack([rgb, rgb.roll(turn, 0).flip(1, 2)])
            else:
                planes = torch.stack([luma, luma.flip(1, 2), rgb[turn % 3, None].flip(1)])
            if scale * min(planes.shape[2:]) >= TILE:
                planes = F.interpolate(planes, scale_factor=scale, mode="bicubic", antialias=True)
                step = 40 if scale <= 1 else 150
                windows = planes.unfold(2, TILE, step).unfold(3, TILE, step).movedim(1, 3)
                yield windows.reshape(-1, self.channels, TILE, TILE).half()

    def _dead_leaves(self, count: int) -> Tensor:
        """Occluding ellipses, boxes and bars of power-law size: sharp edges and flat regions that photographs lack."""
        uniform, side = self._uniform, 2 * TILE
        axis = torch.arange(side, device=self.device, dtype=torch.float32)
        image = uniform(count).expand(count, 1, side, side)
        smallest, boxes, saturation = uniform(count, 3, 24), uniform(count) < 0.4, uniform(count, 0, 0.3)
        for _ in range(400):
            dx, dy = axis - uniform(count, 0, side), axis[:, None] - uniform(count, 0, side)
            angle, radius = uniform(count, 0, math.pi), smallest / uniform(count, 0.004, 1).sqrt()
            u = (dx * angle.cos() + dy * angle.sin()) / radius
            v = (dy * angle.cos() - dx * angle.sin()) / (radius * uniform(count, 0.3, 1) ** 2)
            inside = torch.where(boxes, torch.maximum(u.abs(), v.abs()), u * u + v * v) < 1
            tint = (self.channels > 1) * saturation * torch.randn(count, self.channels, 1, 1, device=self.device)
            image = torch.where(inside, (uniform(count) + tint).clamp(0, 1) + u * uniform(count, -0.1, 0.1), image)
        return F.interpolate(image, TILE, mode="bicubic", antialias=True).half()

    def draw(self, count: int) -> tuple[Tensor, Tensor]:
        """Patches and their noise levels. Some look like the real or the imaginary part of an MR slice."""

        def sometimes(chance: float, changed: Tensor, usual: Tensor) -> Tensor:
            return torch.where(self._uniform(count) < chance, changed, usual)

        top, left = torch.randint(TILE - PATCH + 1, (2, count, 1), device=self.device)
        span, which = torch.arange(PATCH, device=self.device), torch.randint(len(self.tiles), (count, 1, 1))
        x = self.tiles[which.to(self.device), :, (top + span)[:, :, None], (left + span)[:, None]].float().movedim(3, 1)
        if self.channels == 3:  # unrelated channels, as in fluorescence images
            x = sometimes(0.05, torch.stack([x[:, channel].roll(channel, 0) for channel in range(3)], 1), x)
        x = sometimes(0.5, x.flip(2), x)
        x = sometimes(0.5, x.flip(3), x)
        x = sometimes(0.5, x.mT, x)
        x = sometimes(0.15, x * (30 * (self._smooth_field(count) + 0.2)).sigmoid(), x)
        x = sometimes(0.15, x * (self._uniform(count, 0, 2 * math.pi) + self._smooth_field(count)).cos(), x)
        x = sometimes(0.15, x * self._uniform(count) ** 2, x)
        return x, sometimes(0.04, self._uniform(count, 0.25, 1.5), (0.5 + 65 * self._uniform(count) ** 1.6) / 255)
