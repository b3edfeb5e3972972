"""The noise under a kernel without a stop band, from flat patches and the traces of compression."""

import math
from dataclasses import replace

from engine.estimation.compression import Compression
from engine.estimation.patches import WHITE_UP_TO, Patches
from engine.models.blur.narrowness import is_sharp
from engine.models.blur.noise.kinds import (
    COMPRESSION_BIAS,
    COMPRESSION_SHARE,
    GRAIN,
    ROUNDING_BIAS,
    SILENT,
    STRONG,
    BlurNoise,
)
from engine.problem import BlurProblem

PLAINLY_WHITE = 1.12  # as `WHITE_UP_TO`
BARELY_SHOWN = 1.8  # times the error of rounding: fainter noise is not worth the risk to the picture's own grain
UNAMPLIFIED = 0.6  # of the harm that compression does under a blur
EARLIER_SHARE = 1.15  # of the noise from before compression, whose surviving part the denoiser must be told of
MOST_EARLIER = 4  # times what is left of it; dense print can seem stronger still
GRAIN_KEPT = 4  # the least factor by which grain is taken to exceed the noise
CUT_RISE = 0.8  # about how much stronger whole noise is, for each share of it that was cut off at black


def under_narrow_kernel(
    problem: BlurProblem, patches: Patches, compression: Compression, unit: float, rounding: float
) -> tuple[BlurNoise, bool]:
    """Also whether it was lowered to spare the picture's grain, and so is settled."""
    variance, excess = patches.flattest() or (0.0, 1.0)
    is_unblurred, is_compressed = is_sharp(problem.kernel), compression.is_certain
    if is_unblurred and is_compressed:  # what is not white beside JPEG's error is the picture's grain
        is_starry = patches.flattest_have_edges() and patches.has_points()  # crowded stars are as white as noise
        variance = 0.0 if is_starry else variance / max(excess, 1) ** 4
    noise = from_patches(variance, excess, rounding, compression if is_compressed else Compression())
    if is_compressed and noise.character == "unclear" and noise.sigma > STRONG * unit:
        return noise, False  # that has allowed for the grain, and any blur would amplify the rest
    keeps_grain = problem.is_estimated or (not is_compressed and patches.flattest_have_edges())
    lowered = _without_blur(noise, excess, unit, rounding, keeps_grain) if is_unblurred else None
    if noise.character == "white":  # no criterion sees that its brighter parts, which were not cut, break up
        noise = replace(noise, strongest=noise.strongest * (1 + CUT_RISE * min(patches.cut_share, 0.5)))
    noise = lowered or noise
    if noise.character != "hidden" and compression.earlier_noise < MOST_EARLIER * noise.sigma:
        noise = replace(noise, strongest=max(noise.strongest, EARLIER_SHARE * compression.earlier_noise))
    return noise, lowered is not None


def from_patches(variance: float, excess: float, rounding: float, compression: Compression) -> BlurNoise:
    """For a kernel without a stop band, under which a spectrum cannot tell noise from detail."""
    white = variance**0.5
    if white > compression.error and excess < WHITE_UP_TO:  # under strong noise its error is white too, and in `white`
        compression = Compression()
    sigma = max(math.hypot(white, compression.error), rounding)
    if compression.error > COMPRESSION_SHARE * sigma or white < rounding:
        harm = max(math.hypot(white, compression.where_busy), ROUNDING_BIAS * rounding)
        return BlurNoise(sigma, harm * (COMPRESSION_BIAS if compression.error else 1), character="compression")
    return BlurNoise(sigma, sigma, character="white" if excess < WHITE_UP_TO else "unclear")


def _without_blur(noise: BlurNoise, excess: float, unit: float, rounding: float, keeps_grain: bool) -> BlurNoise | None:
    """With hardly any blur, noise that is not plainly white may be the picture's own grain, which must stay.

    So may faint white noise, where it lies on edges, or in a photograph that was to be sharpened and proved sharp.
    """
    is_barely_shown = noise.sigma < BARELY_SHOWN * rounding
    if noise.character == "compression" and not is_barely_shown:
        # With nothing amplified, too strong a prior costs more than too weak a one.
        return replace(noise, strongest=UNAMPLIFIED * noise.strongest)
    is_grain = is_barely_shown or (noise.sigma < GRAIN * unit and (keeps_grain or excess > PLAINLY_WHITE))
    if not (is_grain or noise.character == "unclear" or noise.sigma < SILENT * unit):
        return None
    sigma = noise.sigma / max(excess**2, GRAIN_KEPT if is_grain else 1)  # the spectrum may fall on as steeply
    return BlurNoise(sigma, sigma, character="hidden")
