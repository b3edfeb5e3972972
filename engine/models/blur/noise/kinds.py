"""The kinds of noise in a blurred image, and the measures by which they are told apart."""

from dataclasses import dataclass
from typing import Literal

from engine.models.noise import Noise

MOST_COLOUR = 15
ROUNDING_BIAS = 1.3  # rounding that no noise dithers does as much harm as this many times its deviation
COMPRESSION_SHARE = 0.6  # of sigma, from which the noise counts as compression's
COMPRESSION_BIAS = 1.5  # its error lies at the picture's own frequencies, where it does more harm
SILENT, FAINT, GRAIN, STRONG = 5e-5, 4e-3, 0.012, 0.04  # of the range

Character = Literal["white", "unclear", "hidden", "correlated", "compression", "terraces", "faint", "none", "kernel"]


@dataclass(frozen=True, eq=False)
class BlurNoise(Noise):
    """Its `character` is what the evidence shows.

    white: flat patches have a flat spectrum. unclear: they have not.
    hidden: they have not, and with hardly any blur the noise lies somewhere under the finest detail.
    terraces: there is none but rounding's, which a faint and smooth picture shows as steps.
    faint: flat patches have no noise at all; the rest has that of rounding, or none that is sure.
    none: nothing shows any noise, so `sigma` is only a bound.
    kernel: it is fainter than the error of an estimated kernel, which takes its place.
    """

    character: Character = "white"

    @property
    def is_correlated(self) -> bool:
        return self.character in ("correlated", "compression", "terraces", "kernel")
