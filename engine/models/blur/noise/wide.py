"""The noise under a kernel with a stop band, from the spectrum's floor."""

import math

import numpy as np

from engine.estimation.compression import Compression, is_of_8_bits
from engine.estimation.levels import finest_step
from engine.estimation.patches import WHITE_UP_TO
from engine.models.blur.noise.floor import noise_colour, noise_floor
from engine.models.blur.noise.kinds import (
    COMPRESSION_BIAS,
    COMPRESSION_SHARE,
    FAINT,
    MOST_COLOUR,
    ROUNDING_BIAS,
    SILENT,
    BlurNoise,
)
from engine.models.blur.pixels import Pixels
from engine.problem import BlurProblem

CORRELATED_FROM = 2.2  # `noise_colour`; white noise stayed below 2, and JPEG, captures and smoothed noise lay above
PARTLY_WHITE, MOSTLY_WHITE = 0.5, 0.75  # the shares of the spectrum's floor that flat patches show
SEEN_FROM, PLAIN_FROM = 7, 500  # a floor's evidence; between them, an exact drawing's own spectrum can give it
UNSEEN_UP_TO = 1e-3  # of the range: a floor that the spectrum does not prove is taken for none up to this
BOUND_SHARE = 0.3  # of such a floor, which is mostly the fit's own error


def from_spectrum(
    problem: BlurProblem,
    pixels: Pixels,
    flattest: tuple[float, float] | None,
    rounding: float,
    compression: Compression,
) -> BlurNoise:
    unit = float(np.abs(problem.measured).max())
    variance, evidence = noise_floor(problem)
    is_seen = evidence > SEEN_FROM
    floor = whole_floor = (variance / max(float(pixels.exact.mean()), 0.1)) ** 0.5
    white, excess = (flattest[0] ** 0.5, flattest[1]) if flattest else (math.inf, math.inf)
    if not compression.error and pixels.clipped is not None:  # the rim of a plateau is as sharp as noise
        floor = min(floor, 2 * white)
    sigma = max(floor, rounding)
    is_rounded = is_of_8_bits(rounding * 12**0.5)
    # Neither rounding nor a gap explains this floor, so flat parts that have no noise were masked.
    is_masked = evidence > PLAIN_FROM and not is_rounded and bool(pixels.exact.all())
    is_silent = (sigma if is_masked else min(white, sigma)) < SILENT * unit
    is_unseen = not (is_seen or is_rounded) and WHITE_UP_TO < excess < math.inf and sigma < UNSEEN_UP_TO * unit
    if not compression.error and (is_silent or is_unseen) and sigma < FAINT * unit:
        if is_rounded:
            return BlurNoise(sigma, sigma, character="faint")
        if pixels.clipped is not None and is_seen:  # a drawing's white only looks clipped, and leaves no floor
            return BlurNoise(sigma := min(whole_floor, FAINT * unit), sigma, character="faint")
        # Rounding of any depth counts: to 16 bits, or to the precision that is left under a large offset.
        rounded = ROUNDING_BIAS * finest_step(pixels.problem.measured) / 12**0.5
        shown = max(white, rounded) if excess < WHITE_UP_TO else rounded
        harm = float(np.clip(shown, BOUND_SHARE * sigma, ROUNDING_BIAS * sigma))
        return BlurNoise(sigma, harm, character="none")
    is_mostly_white = MOSTLY_WHITE * sigma < white < math.inf and compression.error < sigma
    if compression.error > COMPRESSION_SHARE * sigma and not is_mostly_white:
        return BlurNoise(sigma, COMPRESSION_BIAS * math.hypot(sigma, compression.where_busy), character="compression")
    # Clipping colours the spectrum too, but leaves the noise of flat patches white.
    is_white = excess < WHITE_UP_TO and white > PARTLY_WHITE * sigma
    if not is_white and (is_masked or white > SILENT * unit) and (colour := noise_colour(problem)) >= CORRELATED_FROM:
        # Correlated noise is stronger where the image lies than at the high frequencies where sigma was read.
        return BlurNoise(sigma, sigma * math.sqrt(2 * min(colour, MOST_COLOUR)), character="correlated")
    return BlurNoise(sigma, sigma, character="white" if excess < WHITE_UP_TO else "unclear")
