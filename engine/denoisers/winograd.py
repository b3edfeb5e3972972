"""3x3 convolutions by NNPACK's F(6x6, 3x3), which gives the same numbers from a fifth of the multiplications."""

from copy import deepcopy

import torch
from torch import Tensor, nn

from engine.denoisers.network import Network

FEWEST_PIXELS = 96 * 96  # of an image; for a smaller one, transforming the weights costs more than it saves


def is_faster_on(device: torch.device) -> bool:
    """NNPACK does not use AVX-512, and on several cores its threads and torch's spin against each other."""
    is_one_core = device.type == "cpu" and torch.get_num_threads() == 1
    return is_one_core and torch.backends.cpu.get_cpu_capability() == "AVX2" and torch._nnpack_available()


def with_winograd(network: Network) -> Network:
    copy = deepcopy(network).to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    copy.layout = torch.contiguous_format
    for parent in list(copy.modules()):
        for name, child in list(parent.named_children()):
            if isinstance(child, nn.Conv2d) and child.kernel_size == (3, 3):
                setattr(parent, name, Winograd(child))
    return copy


class Winograd(nn.Module):
    def __init__(self, direct: nn.Conv2d) -> None:
        super().__init__()
        self.weight = direct.weight

    def forward(self, x: Tensor) -> Tensor:
        # NNPACK's algorithm for a batch is the slower one.
        images = [torch._nnpack_spatial_convolution(each, self.weight, None, 1) for each in x.contiguous().split(1)]
        return images[0] if len(images) == 1 else torch.cat(images)
