"""Problems given as explicit matrices: one-dimensional deconvolution, or the user's own A and L."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import linalg

from engine.errors import InputError
from engine.methods.steps import finish
from engine.methods.tikhonov.parameters import is_file
from engine.methods.tikhonov.search import CRITERIA, Fit, Lambdas, LambdaSearch
from engine.methods.tikhonov.spectrum import MatrixSpectrum
from engine.operators.bases import Gsvd, Svd
from engine.operators.regularisers import stencils
from engine.problem import size_text
from engine.reading.images import read_matrix
from engine.settings import Span

MAX_MATRIX_VALUES = 4096**2
SIGNAL_SIZE = 256


def blur_matrix(kernel: np.ndarray, size: int) -> np.ndarray:
    """Convolution of a signal that is zero beyond its ends. A 2-D kernel acts as it would down a column."""
    _check_size("A", size * size)
    profile = kernel.ravel() if kernel.size == max(kernel.shape) else kernel.sum(axis=1)
    return linalg.convolution_matrix(profile, size)[len(profile) // 2 :][:size]


def regulariser_matrix(name: str, size: int) -> np.ndarray:
    """L for signals, from a name or a file. Differences see zeros beyond the ends, as in the talk."""
    if is_file(name):
        return read_matrix(name)
    _check_size("L", size * size)
    stencil = stencils("dxx" if name == "laplacian" else name)[0]
    if min(stencil.shape) > 1:
        raise InputError(f"{name}: a stencil for signals is one row or one column")
    return linalg.convolution_matrix(stencil.ravel(), size)


def _check_size(name: str, values: int) -> None:
    if values > MAX_MATRIX_VALUES:
        raise InputError(f"{name} would have {values:,} values, past the limit of {MAX_MATRIX_VALUES:,}")


def decompose(a: np.ndarray, regulariser: np.ndarray) -> Svd:
    is_standard = regulariser.shape == (a.shape[1],) * 2 and np.array_equal(regulariser, np.eye(a.shape[1]))
    return Svd(a) if is_standard else Gsvd(a, regulariser)


class Deconvolution:
    """A signal blurred, made noisy and restored, in standard form by SVD and on first differences by GSVD."""

    def __init__(self, kernel: np.ndarray, size: int, sigma: float) -> None:
        a = blur_matrix(kernel, size)
        self._bases = {"SVD": Svd(a), "GSVD": Gsvd(a, regulariser_matrix("gradient", size))}
        self._noise = sigma * np.random.default_rng(0).standard_normal(size)

    def run(self, sharp: np.ndarray, lam: float) -> dict[str, np.ndarray]:
        y = self._bases["SVD"].predict(sharp) + self._noise
        restored = {name: MatrixSpectrum(basis, y[None]).solve([lam])[0] for name, basis in self._bases.items()}
        return {"sharp": sharp, "measured": y, **restored}


def row_as_signal(row: np.ndarray, kernel: np.ndarray, sigma: float, lam: float) -> dict[str, np.ndarray]:
    """The middle of a sharp row as a problem of its own, under the kernel's horizontal blur."""
    sharp = row[max(len(row) - SIGNAL_SIZE, 0) // 2 :][:SIGNAL_SIZE]
    return _deconvolution(tuple(kernel.sum(axis=0)), len(sharp), sigma).run(sharp, lam)


@lru_cache(1)
def _deconvolution(profile: tuple[float, ...], size: int, sigma: float) -> Deconvolution:
    return Deconvolution(np.array(profile), size, sigma)


class Matrices:
    """min |A x - y|^2 + sum_j lambda_j^2 |L_j x|^2.

    Several L share no decomposition, so each ratio of their lambdas takes a GSVD of A and the stacked lambda_j L_j.
    """

    sweep = Span(1e-8, 1e5, 53)
    tolerance = 0.01

    def __init__(self, a: np.ndarray, regularisers: Sequence[np.ndarray], y: np.ndarray) -> None:
        for name, matrix in (("A", a), *(("L", each) for each in regularisers)):
            _check_size(name, matrix.size)
            if not (np.isfinite(matrix).all() and matrix.any()):
                raise InputError(f"{name} must be finite and not all zero")
            if matrix.shape[1] != a.shape[1]:
                raise InputError(f"A is {size_text(a.shape)} but L is {size_text(matrix.shape)}: their columns differ")
        if y.shape != a.shape[:1] or not np.isfinite(y).all():
            raise InputError(
                f"A has {len(a)} rows, so the data must be {len(a)} finite values, not {size_text(y.shape)}"
            )
        self.a, self.regularisers, self.y = a, regularisers, y
        self.scales = [float(linalg.norm(a, np.inf) / linalg.norm(each, np.inf)) for each in regularisers]
        self._spectrum = lru_cache(2)(self._decomposed)

    def fit(self, lambdas: Sequence[float]) -> Fit:
        return self.spectrum(lambdas).fit([max(lambdas)])

    def held_out(self, lambdas: Sequence[float]) -> float:
        return self.spectrum(lambdas).held_out([max(lambdas)])

    def solve(self, lambdas: Sequence[float]) -> np.ndarray:
        return self.spectrum(lambdas).solve([max(lambdas)])[0]

    def spectrum(self, lambdas: Sequence[float]) -> MatrixSpectrum:
        """The problem with one lambda, the largest."""
        return self._spectrum(tuple(float(f"{lam / max(lambdas):.12g}") if max(lambdas) else 1 for lam in lambdas))

    def _decomposed(self, ratios: Lambdas) -> MatrixSpectrum:
        stacked = np.vstack([ratio * each for ratio, each in zip(ratios, self.regularisers, strict=True)])
        return MatrixSpectrum(decompose(self.a, stacked), self.y[None])


class Choices(NamedTuple):
    picks: dict[str, Lambdas]  # by criterion, "auto" among them
    reason: str  # for "auto"
    sigma: float


def choose(problem: Matrices, sigma: float | None = None) -> Choices:
    """Every criterion's lambdas. Unless it is given, the noise level is read off the residual at the automatic pick."""
    search = LambdaSearch(problem, problem.scales)
    choice = finish(search.safe_pick())
    search.variance = choice.variance if sigma is None else sigma**2
    picks = {name: finish(search.minimise(name)) for name in CRITERIA}
    return Choices({"auto": choice.lambdas, **picks}, choice.reason, search.variance**0.5)
