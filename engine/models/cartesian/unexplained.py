"""Signal that one set of coil maps cannot explain, such as fold-over from outside the field, told from noise.

At each pixel the coils' residual r is split into a s, along the maps s, and a rest at right angles to them:

    |result|^2 = |x + g a|^2 + sum_j g_j |rest_j|^2 / |s|^2        g = max(0, 1 - (MARGIN noise / local power)^2)

With every g = 1 this is the root-sum-of-squares of the completed k-space, and with every g = 0 it is x. The j count
the rest's principal components, which gather a second image's signal into a few.
"""

import math

import torch
from torch import Tensor
from torch.fft import ifft2
from torch.nn.functional import avg_pool2d, pad

WINDOW = 7  # pixels a side, over which power is averaged
MARGIN = 1.5  # the mean of that many pixels of noise seldom exceeds its expectation by more
OUTER_SHARE = 0.2  # of the samples, from which the noise is measured
MOST_SAMPLES = 20_000  # of those: a median needs no more


def with_unexplained(x: Tensor, residual: Tensor, maps: Tensor, sampled: Tensor) -> Tensor:
    """x, (..., 1, H, W), with what stands above the noise in its residual, which is plain k-space where `sampled`."""
    sensitivity = _power(maps).sum(0)
    inverse = torch.where(sensitivity > 0, 1 / sensitivity, 0)
    rest = ifft2(residual, norm="ortho")
    along = (maps.conj() * rest).sum(-3, keepdim=True) * inverse
    rest -= maps * along

    components = _principal_components(rest.flatten(-2))
    # Noise fills k-space evenly, and signal does not. The median of |complex noise|^2 is ln 2 times its mean.
    outer = components @ residual.flatten(-2)[..., _outermost(sampled)]
    noise = (_power(outer).median(-1).values * sampled.mean() / math.log(2))[..., None, None]

    def mixed(coils: Tensor, row: int) -> Tensor:
        return (components[..., row : row + 1, :] @ coils.flatten(-2)).unflatten(-1, sampled.shape)

    extra, noise_along = torch.zeros_like(along.real), torch.zeros_like(along.real)
    for row in range(len(maps)):  # one at a time, which bounds the memory
        power, level = _power(mixed(rest, row)), noise[..., row : row + 1, :, :]
        extra += _gain(power, level) * power
        noise_along += level * _power(mixed(maps, row))
    along *= _gain(_power(along), noise_along * inverse**2)
    return torch.polar((_power(x + along) + extra * inverse).sqrt(), x.angle())


def _power(values: Tensor) -> Tensor:
    return values.real.square() + values.imag.square()


def _gain(power: Tensor, noise: Tensor) -> Tensor:
    planes = pad(power.reshape(-1, 1, *power.shape[-2:]), [WINDOW // 2] * 4, mode="circular")
    local = avg_pool2d(avg_pool2d(planes, (WINDOW, 1), 1), (1, WINDOW), 1).view(power.shape)
    return torch.where(local > MARGIN * noise, 1 - (MARGIN * noise / local) ** 2, 0)


def _principal_components(coils: Tensor) -> Tensor:
    """The unitary mixing of (..., coils, pixels) whose rows are uncorrelated. A run that diverged gets any."""
    covariance = (coils @ coils.mH).cpu()  # small, and not every device has eigh
    scaled = covariance / covariance.abs().amax((-2, -1), keepdim=True)
    return torch.linalg.eigh(torch.where(scaled.isfinite(), scaled, 0)).eigenvectors.mH.resolve_conj().to(coils.device)


def _outermost(sampled: Tensor) -> Tensor:
    """Their flat indices."""
    rows, columns = (torch.fft.fftfreq(side, device=sampled.device) for side in sampled.shape)
    radius = (sampled * torch.hypot(rows[:, None], columns)).flatten()
    count = min(math.ceil(OUTER_SHARE * float(sampled.sum())), MOST_SAMPLES)
    return radius.topk(max(count, 1), sorted=False).indices
