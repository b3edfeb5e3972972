"""The operators L. Each is named by text, so that settings and saved files hold it whole."""

from functools import cache

import numpy as np

from engine.errors import InputError
from engine.operators.bands import bands
from engine.operators.fourier import response

STENCIL = "stencil:"
MAX_STENCIL_SIDE = 15
FEWEST_ROWS = 32  # in a band, for each of which the waves across are computed anew

# |L x|^2 is the sum, over a regulariser's stencils, of the squared norm of x convolved with each.
_STENCILS: dict[str, tuple[list[list[int]], ...]] = {
    "identity": ([[1]],),
    "gradient": ([[1, -1]], [[1], [-1]]),
    "dxx": ([[1, -2, 1]],),
    "dyy": ([[1], [-2], [1]],),
    "laplacian": ([[0, 1, 0], [1, -4, 1], [0, 1, 0]],),
}
NAMES = {
    "identity": "the image itself (standard form)",
    "gradient": "first differences in x and y",
    "dxx": "second differences in x",
    "dyy": "second differences in y",
    "laplacian": "the Laplacian",
}


def stencils(name: str) -> list[np.ndarray]:
    if name in _STENCILS:
        return [np.array(stencil, float) for stencil in _STENCILS[name]]
    if not name.startswith(STENCIL):
        raise InputError(f"{name}: a regulariser is one of {', '.join(NAMES)}, a file, or like {STENCIL}1,-2,1")
    try:
        stencil = np.array([row.split(",") for row in name.removeprefix(STENCIL).split(";")], float)
    except ValueError:
        raise InputError(f"{name}: a stencil is equally long rows of numbers, like 0,1,0;1,-4,1;0,1,0") from None
    check_stencil(stencil, name)
    return [stencil]


def check_stencil(stencil: np.ndarray, source: str) -> None:
    if max(stencil.shape) > MAX_STENCIL_SIDE or not (np.isfinite(stencil).all() and stencil.any()):
        raise InputError(f"{source}: a stencil needs finite numbers, not all zero, at most {MAX_STENCIL_SIDE} a side")


def power(name: str, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """The eigenvalues |s|^2 of L'L at these frequencies."""
    powers, parts = np.empty((len(down), len(across))), stencils(name)
    for band in bands(powers.shape, FEWEST_ROWS):
        responses = (response(stencil, down[band], across) for stencil in parts)
        powers[band] = sum(s.real**2 + s.imag**2 for s in responses)
    return powers


@cache
def norm(name: str) -> float:
    """The largest |s|, to within what a coarse grid of frequencies shows."""
    frequencies = np.linspace(-np.pi, np.pi, 33)
    return float(np.sqrt(power(name, frequencies, frequencies).max()))
