"""A problem in the units in which the iteration works: its image runs from about 0 to about 1."""

import torch
from torch import Tensor

from engine.models.protocol import ForwardModel


class Scaled:
    """Near 1, squares stay within float32 and activations within float16. Taking off black makes an offset harmless."""

    def __init__(self, model: ForwardModel, device: torch.device) -> None:
        self.term, self.black = model.data_term(device).warm_started(), model.black
        y = self.term.operator.load(model.data(model.black))
        self.scale = float(self.term.start(y).abs().max()) or 1.0
        self.y = y / self.scale

    def in_units(self, images: Tensor) -> Tensor:
        return self.black + self.scale * images
