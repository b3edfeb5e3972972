"""What Tikhonov's search chooses, and the regularisers as a user names them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from engine.errors import InputError
from engine.operators.regularisers import STENCIL, check_stencil, stencils
from engine.reading.images import read_matrix
from engine.settings import Level, Parameters


@dataclass(frozen=True)
class TikhonovParameters(Parameters):
    """x = argmin |A x - y|^2 + sum_j lambdas[j]^2 |L_j x|^2, with L_j named by `regularisers[j]`."""

    method = "tikhonov"

    lambdas: tuple[float, ...]
    regularisers: tuple[str, ...]

    def __post_init__(self) -> None:
        if len(self.lambdas) != len(self.regularisers):
            raise InputError("Tikhonov takes one lambda for each regulariser")

    def moved(self, tuned_at: Level, level: Level) -> Self:
        """As in a Wiener filter, lambda is the noise over the signal."""
        ratio = tuned_at.signal_to_noise / level.signal_to_noise
        return replace(self, lambdas=tuple(ratio * lam for lam in self.lambdas))

    def describe(self) -> str:
        return ", ".join(f"λ = {lam:.3g} ({name})" for lam, name in zip(self.lambdas, self.regularisers, strict=True))

    def columns(self) -> dict[str, Any]:
        return {f"lambda_{name}": lam for name, lam in zip(self.regularisers, self.lambdas, strict=True)}


def is_file(text: str) -> bool:
    return not text.startswith(STENCIL) and bool(Path(text).suffix)


def regulariser(text: str) -> str:
    """The checked name of what a user gave: one of NAMES, "stencil:0,1,0;1,-4,1;0,1,0", or a file with a stencil."""
    if is_file(text):
        rows = read_matrix(text)
        check_stencil(rows, text)
        text = STENCIL + ";".join(",".join(f"{value:.12g}" for value in row) for row in rows)
    stencils(text)
    return text
