"""One U-Net for the bundled weights and for DRUNet (Zhang et al. 2022), with its exact forward-mode derivative.

It has no biases and only ReLU, so D(c x, c s) = c D(x, s) for c > 0, and its Jacobian-vector product is the same
network run on the tangent with a zero noise map, gated wherever the image's activations were not positive.
"""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def _convolution(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)


def rectify(hidden: Tensor, paired: bool) -> Tensor:
    """ReLU in place; if `paired`, its derivative on the tangents in the batch's second half."""
    if not paired:
        return hidden.relu_()
    image, tangent = hidden.chunk(2)
    torch.ops.aten.threshold_backward(tangent, image, 0, grad_input=tangent)  # tangent[image <= 0] = 0, in one pass
    image.relu_()
    return hidden


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = _convolution(width, width), _convolution(width, width)

    def forward(self, x: Tensor, paired: bool) -> Tensor:
        return self.second(rectify(self.first(x), paired)).add_(x)


class Blocks(nn.ModuleList):
    def __init__(self, width: int, blocks: int) -> None:
        super().__init__(Block(width) for _ in range(blocks))

    def forward(self, x: Tensor, paired: bool) -> Tensor:
        for block in self:
            x = block(x, paired)
        return x


class Network(nn.Module):
    """`compact` networks work at half resolution and predict the noise; DRUNet predicts the full-size image."""

    def __init__(self, widths: tuple[int, ...], blocks: int, channels: int = 1, compact: bool = True) -> None:
        super().__init__()
        self.channels, self.compact = channels, compact
        self.multiple = 2 ** (len(widths) - 1 + compact)  # of which the height and width must be
        planes = 4 * channels if compact else channels
        self.head = _convolution(planes + 1, widths[0])
        self.encoders = nn.ModuleList(Blocks(narrow, blocks) for narrow in widths[:-1])
        self.downs = nn.ModuleList(nn.Conv2d(narrow, wide, 2, 2, bias=False) for narrow, wide in pairwise(widths))
        self.body = Blocks(widths[-1], blocks)
        self.ups = nn.ModuleList(
            nn.ConvTranspose2d(wide, narrow, 2, 2, bias=False) for narrow, wide in pairwise(widths)
        )
        self.decoders = nn.ModuleList(Blocks(narrow, blocks) for narrow in widths[:-1])
        self.tail = _convolution(widths[0], planes)

    def multiply_adds(self) -> float:
        """For each pixel of one pass, leaving out the few of the resampling layers."""
        levels = [*enumerate(self.encoders), *enumerate(self.decoders), (len(self.encoders), self.body)]
        return sum(
            weight.numel() / 4 ** (level + self.compact) for level, stage in levels for weight in stage.parameters()
        )

    def forward(self, image: Tensor, sigma: Tensor, paired: bool = False) -> Tensor:
        """Denoise (B, C, H, W) at deviations (B,). If `paired`, the batch's second half holds the first's tangents."""
        x = F.pixel_unshuffle(image, 2) if self.compact else image
        x = torch.cat([x, sigma.view(-1, 1, 1, 1).expand_as(x[:, :1])], 1)
        skips = [self.head(x.to(self.head.weight.dtype).contiguous(memory_format=torch.channels_last))]
        for encoder, down in zip(self.encoders, self.downs, strict=True):
            skips.append(down(encoder(skips[-1], paired)))
        x = self.body(skips[-1], paired)
        for up, decoder in zip(reversed(self.ups), reversed(self.decoders), strict=True):
            x = decoder(up(x.add_(skips.pop())), paired)
        output = self.tail(x.add_(skips.pop())).to(image.dtype)  # the subtraction keeps the image's precision
        return image - F.pixel_shuffle(output, 2) if self.compact else output
