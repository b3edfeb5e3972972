"""The operators L. Each is named by text, so that settings and saved files hold it whole."""

from functools import cache
from pathlib import Path

import numpy as np

from engine.errors import InputError

STENCIL = "stencil:"
MAX_STENCIL_SIDE = 15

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


def is_file(text: str) -> bool:
    return not text.startswith(STENCIL) and bool(Path(text).suffix)


def regulariser(text: str) -> str:
    """The checked name of what a user gave: one of NAMES, "stencil:0,1,0;1,-4,1;0,1,0", or a file with a stencil."""
    if is_file(text):
        from engine.files.images import read_matrix

        rows = read_matrix(text)
        _check(rows, text)
        text = STENCIL + ";".join(",".join(f"{value:.12g}" for value in row) for row in rows)
    stencils(text)
    return text


def stencils(name: str) -> list[np.ndarray]:
    if name in _STENCILS:
        return [np.array(stencil, float) for stencil in _STENCILS[name]]
    if not name.startswith(STENCIL):
        raise InputError(f"{name}: a regulariser is one of {', '.join(NAMES)}, a file, or like {STENCIL}1,-2,1")
    try:
        stencil = np.array([row.split(",") for row in name.removeprefix(STENCIL).split(";")], float)
    except ValueError:
        raise InputError(f"{name}: a stencil is equally long rows of numbers, like 0,1,0;1,-4,1;0,1,0") from None
    _check(stencil, name)
    return [stencil]


def _check(stencil: np.ndarray, source: str) -> None:
    if max(stencil.shape) > MAX_STENCIL_SIDE or not (np.isfinite(stencil).all() and stencil.any()):
        raise InputError(f"{source}: a stencil needs finite numbers, not all zero, at most {MAX_STENCIL_SIDE} a side")


def response(stencil: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """What convolving with `stencil`, centred at `size // 2`, multiplies each pair of angular frequencies by."""
    rows, columns = (np.arange(size) - size // 2 for size in stencil.shape)
    return np.exp(-1j * np.outer(down, rows)) @ (stencil @ np.exp(-1j * np.outer(columns, across)))


def power(name: str, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """The eigenvalues |s|^2 of L'L at these frequencies."""
    responses = (response(stencil, down, across) for stencil in stencils(name))
    return np.asarray(sum(s.real**2 + s.imag**2 for s in responses))


@cache
def norm(name: str) -> float:
    """The largest |s|, to within what a coarse grid of frequencies shows."""
    frequencies = np.linspace(-np.pi, np.pi, 33)
    return float(np.sqrt(power(name, frequencies, frequencies).max()))
