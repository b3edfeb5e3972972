"""Every criterion's ingredients, exactly, from the coefficients of one measurement."""

import math
from collections.abc import Sequence

import numpy as np

from engine.methods.tikhonov.search import Fit
from engine.operators.bands import bands
from engine.operators.bases import REACH, Basis, Convolution, Svd, as_image
from engine.settings import Span

BLOCK = REACH + 1  # a held-out block's side; its rim is not scored, since that shares noise with its neighbours

_rows, _columns = np.divmod(np.arange(BLOCK**2), BLOCK)
_LAG = tuple(np.subtract.outer(axis, axis) + REACH for axis in (_rows, _columns))
_INNER = np.eye(BLOCK**2)[:, np.pad(np.ones((BLOCK - 2, BLOCK - 2), bool), 1).ravel()]


class Spectrum:
    """A measurement `y`, (channels, ...), in a basis. The hat matrix H, with A x = H y, is P diag(phi) P'."""

    sweep = Span(1e-5, 1e2, 22)
    tolerance = 0.01

    def __init__(self, basis: Basis, y: np.ndarray) -> None:
        self.basis, self.y = basis, y
        self.beta = basis.coefficients(y)
        self.energy = np.empty(self.beta.shape[1:])
        for band in bands(self.energy.shape):
            self.energy[band] = np.square(np.abs(self.beta[:, band]), dtype=float).sum(axis=0)
        self._weights = np.asarray(basis.weights, float)
        self._weighted = self.energy * self._weights
        self._count = len(y) * float(self._weights.sum())
        self._gains = basis
        if isinstance(basis, Convolution):
            self._periodogram = self._weighted / (self._weights.sum() * np.outer(*basis.shares))
        elif not (measured := self._weights > 0).all():  # most of a scan's coefficients add nothing to any sum
            self._gains = basis.only(measured)
            self._weights, self._weighted = self._weights[measured], self._weighted[measured]
        self._blind = self._gains.c2 == 0

    def solve(self, lambdas: Sequence[float]) -> np.ndarray:
        return self.basis.synthesise(self.beta * self.basis.inverse(lambdas, self.y))

    def image(self, lambdas: Sequence[float]) -> np.ndarray:
        """The solution, in the measurement's precision."""
        return as_image(self.solve(lambdas)).astype(np.result_type(self.y, np.float32))

    def fit(self, lambdas: Sequence[float]) -> Fit:
        sums = np.zeros(4)
        for band in bands(self._blind.shape):
            lost = self._lost(lambdas, band)
            squared = lost * lost
            # The sums of (1 - phi)^k |beta|^2 for k = 1, 2, 3, and that of 1 - phi.
            sums[:3] += [np.vdot(part, self._weighted[band]) for part in (lost, squared, squared * lost)]
            sums[3] += np.vdot(lost, self._weights[band])
        once, twice, thrice, freedom = sums.tolist()
        return Fit(twice, len(self.y) * freedom, self._count, penalty=once - twice, slope=twice - thrice)

    def held_out(self, lambdas: Sequence[float]) -> float:
        """The mean squared error of predicting a block from all other pixels, over every position of the block.

        That error is (I - H)_BB^-1 r_B. The small matrix is the same wherever the block B lies, and the mean of
        r_B r_B' is the residual's autocovariance, so both come from a few lags of a spectrum.
        """
        if not isinstance(self.basis, Convolution) or not any(lambdas):
            return math.nan
        lost = self._lost(lambdas)
        block, covariance = (self.basis.lags(spectrum)[_LAG] for spectrum in (lost, lost * lost * self._periodogram))
        errors = np.linalg.solve(block + 1e-14 * block[0, 0] * np.eye(BLOCK**2), _INNER)
        return float(np.vdot(errors, covariance @ errors)) / (_INNER.shape[1] * len(self.y))

    def _lost(self, lambdas: Sequence[float], band: slice = slice(None)) -> np.ndarray:
        """1 - phi, without the cancellation."""
        penalty = self._gains.penalty(lambdas, band)
        penalty[self._blind[band]] = 1
        penalty /= penalty + self._gains.c2[band]
        return penalty


class MatrixSpectrum(Spectrum):
    """The same for an explicit A. Rows past its columns leave a part of y outside what any solution reaches."""

    def __init__(self, basis: Svd, y: np.ndarray) -> None:
        super().__init__(basis, y)
        self._left, self._shares = basis.left, basis.left**2
        self._extra = y.size - self._count
        self._outside = bool(self._extra) * (y - self.beta @ basis.left.T)
        self._beyond = bool(self._extra) * (1 - self._shares.sum(axis=1))

    def fit(self, lambdas: Sequence[float]) -> Fit:
        fit = super().fit(lambdas)
        residual = fit.residual + float(np.sum(self._outside**2))
        return fit._replace(residual=residual, freedom=fit.freedom + self._extra, size=self.y.size)

    def held_out(self, lambdas: Sequence[float]) -> float:
        """Leaving out one row at a time, whose error is r_i / (1 - H_ii)."""
        lost = self._lost(lambdas)
        with np.errstate(divide="ignore", invalid="ignore"):
            errors = (self._outside + (lost * self.beta) @ self._left.T) / (self._beyond + self._shares @ lost)
        return float(np.mean(errors**2))
