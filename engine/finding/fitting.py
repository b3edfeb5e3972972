"""The kernel that best takes a sharp image to a measured one."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from scipy import fft, ndimage
from torch import Tensor

from engine.models.blur.operator import Blur

RIM, FADE = 4, 2.0  # pixels of the edge that do not count, and the deviation with which the rest fades in


def gradients(x: Tensor) -> Tensor:
    """Forward differences of a periodic (1, h, w) image, down and across."""
    return torch.cat([x.roll(-1, -2) - x, x.roll(-1, -1) - x])


class KernelFit:
    """argmin over k >= 0 of |w grad(k * x - y)|^2, as a Newton step whose Hessian is x's autocorrelation.

    So the many steps that the constraint takes need only FFTs of twice the kernel's size.
    """

    def __init__(self, blur: Blur, trusted: np.ndarray, reach: int) -> None:
        """Pixels that are not `trusted` spoil the sharp image around them, as far as the kernel reaches."""
        counts = ndimage.minimum_filter(np.pad(trusted, 1), 2 * RIM + 1)[1:-1, 1:-1]
        self.usable: Tensor | float = 1.0
        if not trusted.all():
            counts &= ndimage.minimum_filter(trusted, reach + 1)
            self.usable = F.pad(blur.load(trusted), blur.margins, value=1.0)
        self.weights = F.pad(blur.load(ndimage.gaussian_filter(counts.astype(np.float32), FADE)), blur.margins)

    def fitted(
        self,
        blur: Blur,
        kernel: np.ndarray,
        x: Tensor,
        y: Tensor,
        steps: int,
        ridge: float,
        support: np.ndarray | bool = True,
    ) -> np.ndarray:
        """`blur` convolves with the square `kernel`. The `ridge` on |k|^2 is a share of the gradients' energy."""
        side = len(kernel)
        edges = torch.fft.rfft2(self.usable * gradients(x))
        misfit = torch.fft.rfft2(self.weights * gradients(blur.extend(y) - blur.periodic(x, blur.spectrum)))

        def correlation(other: Tensor, size: int) -> np.ndarray:
            lags = torch.fft.irfft2((edges.conj() * other).sum(0), blur.canvas)
            down, across = ((torch.arange(size) - size // 2) % length for length in blur.canvas)
            return lags[down[:, None], across].cpu().numpy()

        hessian, descent = correlation(edges, 2 * side - 1), correlation(misfit, side)
        return _descended(
            kernel.astype(np.float32), hessian, descent, ridge * hessian[side - 1, side - 1], steps, support
        )


def _descended(
    start: np.ndarray, hessian: np.ndarray, descent: np.ndarray, ridge: float, steps: int, support: np.ndarray | bool
) -> np.ndarray:
    """FISTA on (k - start)' hessian (k - start) / 2 - descent' k + ridge |k|^2 / 2."""
    side = len(start)
    shape = (fft.next_fast_len(2 * side - 1, real=True),) * 2
    gains = fft.rfft2(np.roll(np.pad(hessian, (0, shape[0] - len(hessian))), 1 - side, (0, 1))).real
    if not (steepest := gains.max() + ridge) > 0:
        return start
    kernel, ahead, pace = start, start, 1.0
    for _ in range(steps):
        curved = fft.irfft2(gains * fft.rfft2(ahead - start, shape), shape)[:side, :side]
        following = np.maximum(ahead - (curved - descent + ridge * ahead) / steepest, 0) * support
        next_pace = (1 + math.sqrt(1 + 4 * pace**2)) / 2
        kernel, ahead, pace = following, following + (pace - 1) / next_pace * (following - kernel), next_pace
    return kernel
