"""Residual blocks by Winograd's F(6x6, 3x3) (Lavin and Gray 2016): the same numbers from a fifth of the products.

For a tile d and a filter g, the convolution is A' [(G g G') * (B' d B)] A. Activations are held as
(row in the tile, column in the tile, tile's row, tile's column, image, channel), so every step is a matrix product.
"""

import math
from copy import deepcopy

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from engine.denoisers.network import Blocks, Network, rectify

# Of an image, by the number of threads. A small one has too few tiles to fill the products, and with several cores
# the steps' results must cross between their caches.
FEWEST_PIXELS = {1: 128 * 128, 2: 448 * 448}
TILE = 6
SPAN = TILE + 2  # a tile with its halo
POINTS = (0, 1, -1, 2, -2, 0.5, -0.5)  # and infinity
BAND_BYTES = 5 << 20  # tiles are transformed in bands that stay in the cache


def is_faster(images: Tensor) -> bool:
    """With wider registers the transforms, which memory bounds, would take most of what is saved."""
    is_large = images.shape[-2:].numel() >= FEWEST_PIXELS.get(torch.get_num_threads(), math.inf)
    return is_large and images.is_cpu and torch.backends.cpu.get_cpu_capability() == "AVX2"


def with_winograd(network: Network) -> Network:
    copy = deepcopy(network)
    for parent in list(copy.modules()):
        for name, child in list(parent.named_children()):
            if isinstance(child, Blocks):
                setattr(parent, name, WinogradBlocks(child))
    return copy


def _evaluation(terms: int) -> Tensor:
    """Takes a polynomial's coefficients to its values at the points."""
    return torch.tensor(np.vstack([np.vander(POINTS, terms, increasing=True), np.eye(terms)[-1]]))


class WinogradBlocks(nn.Module):
    def __init__(self, blocks: Blocks) -> None:
        super().__init__()
        G = _evaluation(3)
        self.into, self.back = (
            _evaluation(SPAN).inverse().T.float().contiguous(),
            _evaluation(TILE).T.float().contiguous(),
        )
        self.filters = [
            torch.einsum("ai,bj,ocij->abco", G, G, weight.double()).flatten(0, 1).float().contiguous()
            for weight in blocks.parameters()
        ]

    def forward(self, x: Tensor, paired: bool) -> Tensor:
        count, channels, height, width = x.shape
        rows, columns = -(-height // TILE), -(-width // TILE)
        padded = F.pad(x, (0, -width % TILE, 0, -height % TILE)).permute(2, 3, 0, 1)
        state, hidden = x.new_empty(2, SPAN, SPAN, rows, columns, count, channels)
        state[1:-1, 1:-1] = padded.view(rows, TILE, columns, TILE, count, channels).permute(1, 3, 0, 2, 4, 5)
        for first, second in zip(self.filters[::2], self.filters[1::2], strict=True):
            self._convolve(_with_halo(state, height, width), first, hidden, adds=False)
            rectify(hidden[1:-1, 1:-1].movedim(4, 0), paired)
            self._convolve(_with_halo(hidden, height, width), second, state, adds=True)
        image = state[1:-1, 1:-1].permute(4, 2, 0, 3, 1, 5).reshape(count, TILE * rows, TILE * columns, channels)
        return image[:, :height, :width].permute(0, 3, 1, 2)

    def _convolve(self, tiles: Tensor, filters: Tensor, result: Tensor, adds: bool) -> None:
        bands = min(-(-tiles.nbytes // BAND_BYTES), tiles.shape[2])
        for source, target in zip(tiles.tensor_split(bands, 2), result.tensor_split(bands, 2), strict=True):
            spectrum = self.into @ (self.into @ source.flatten(2)).flatten(1)
            products = spectrum.view(SPAN**2, -1, filters.shape[1]) @ filters
            half = (self.back @ products.view(SPAN, -1)).view(TILE, SPAN, -1)
            target[1:-1, 1:-1].flatten(2).baddbmm_(self.back.expand(TILE, -1, -1), half, beta=int(adds))


def _with_halo(tiles: Tensor, height: int, width: int) -> Tensor:
    """In place: each tile's rim gets its neighbours' pixels, and everything beyond the image is zero."""
    for view, side in ((tiles, height), (tiles.permute(1, 0, 3, 2, 4, 5), width)):
        view[0, :, 1:], view[-1, :, :-1] = view[-2, :, :-1], view[1, :, 1:]
        view[0, :, 0] = view[2 + (side - 1) % TILE :, :, -1] = 0
    return tiles
