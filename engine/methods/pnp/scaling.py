"""A problem in the units in which the iteration works: its image runs from about 0 to about 1."""

from collections.abc import Callable

import torch
from torch import Tensor

from engine.models.protocol import ForwardModel
from engine.models.tones import ToneCurve

Denoise = Callable[[Tensor, Tensor], Tensor]


class Scaled:
    """Near 1, squares stay within float32 and activations within float16. Taking off black makes an offset harmless."""

    def __init__(self, model: ForwardModel, device: torch.device, curve: ToneCurve | None = None) -> None:
        """`curve` replaces the model's `noise_curve`, if it has one."""
        self.model, self.black, self.curve = model, model.black, model.noise_curve and (curve or model.noise_curve)
        self.term = model.data_term(device).warm_started()
        y = self.term.operator.load(model.data(model.black))
        self.scale = float(self.term.start(y).abs().max()) or 1.0
        self.y = y / self.scale

    def in_units(self, images: Tensor) -> Tensor:
        return self.model.stored(self._unscaled(images))

    def error_gains(self) -> Tensor | float:
        """What an error in each measured value is multiplied by, to count alike in shadows and in highlights."""
        return 1.0 if self.curve is None else self.curve.slope(self._unscaled(self.y))

    def through_curve(self, denoise: Denoise) -> Denoise:
        """The denoiser, shown its images and tangents under the curve that makes their noise even."""
        if (curve := self.curve) is None:
            return denoise
        black = float(curve.encoded(torch.tensor(self.black)))

        def denoised(z: Tensor, tau: Tensor) -> Tensor:
            light = self._unscaled(z[:1])
            x = denoise(torch.cat([(curve.encoded(light) - black) / self.scale, curve.slope(light) * z[1:]]), tau)
            light = curve.decoded(black + self.scale * x[:1])
            return torch.cat([(light - self.black) / self.scale, x[1:] / curve.slope(light)])

        return denoised

    def _unscaled(self, images: Tensor) -> Tensor:
        return self.black + self.scale * images
