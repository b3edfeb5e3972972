"""A network applied to real, colour and complex images of any size."""

from copy import deepcopy
from functools import cached_property
from itertools import product

import torch
import torch.nn.functional as F
from torch import Tensor

from engine.denoisers import winograd
from engine.denoisers.network import Network
from engine.operators.devices import network_precision

MOST_PIXELS = 768 * 768  # a larger image goes through in tiles, which bounds the activations' memory
TILE, HALO = 416, 40


class Denoiser:
    def __init__(self, network: Network, device: torch.device, dtype: torch.dtype | None = None) -> None:
        dtype = dtype or network_precision(device)
        # A copy, since `to` converts a module in place.
        self.network = deepcopy(network).requires_grad_(False).to(device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.device, self.dtype = device, dtype
        # Freeing one large block makes glibc keep such blocks for reuse instead of mapping fresh pages for every
        # layer's output, which costs a fifth of a pass on a CPU.
        torch.empty(30 << 20, dtype=torch.uint8)

    def passes(self, z: Tensor) -> int:
        """How many real images and tangents the network sees in a call with z."""
        return z.shape[:-2].numel() * (2 if z.is_complex() else 1) // self.network.channels

    def warm_up(self) -> None:
        """A first call loads the device's libraries."""
        self(torch.zeros(2, 1, self.network.channels, 16, 16, device=self.device), torch.ones(1, device=self.device))

    def __call__(self, z: Tensor, tau: Tensor) -> Tensor:
        """D(z[0], tau) and, if there is a z[1], its derivative along z[1]. z is (1 or 2, B, C, H, W); tau is (B,)."""
        if z.is_complex():
            parts = self(torch.cat([z.real, z.imag], 2), tau)
            return torch.complex(*parts.chunk(2, 2))
        height, width = z.shape[-2:]
        if height * width > MOST_PIXELS:
            return self._in_tiles(z, tau)
        images = z.reshape(-1, self.network.channels, height, width)
        levels = tau[:, None].expand(-1, z.shape[2] // self.network.channels).flatten()
        levels = F.pad(levels, (0, len(images) - len(levels)))  # a tangent's noise map is zero
        extra = (0, -width % self.network.multiple, 0, -height % self.network.multiple)
        if any(extra):
            images = F.pad(images, extra, mode="reflect")
        may_transform = self.network.compact and self.dtype == torch.float32  # DRUNet's filters would take a gigabyte
        network = self._winograd if may_transform and winograd.is_faster(images) else self.network
        denoised = network(images, levels, len(z) == 2)
        return denoised[..., :height, :width].reshape(z.shape)

    @cached_property
    def _winograd(self) -> Network:
        return winograd.with_winograd(self.network)

    def _in_tiles(self, z: Tensor, tau: Tensor) -> Tensor:
        denoised = torch.empty_like(z)
        for top, left in product(range(0, z.shape[-2], TILE), range(0, z.shape[-1], TILE)):
            above, beside = min(top, HALO), min(left, HALO)
            tile = self(z[..., top - above : top + TILE + HALO, left - beside : left + TILE + HALO], tau)
            denoised[..., top : top + TILE, left : left + TILE] = tile[
                ..., above : above + TILE, beside : beside + TILE
            ]
        return denoised
