"""Decompositions that make the problem diagonal: A = P C Z^-1 and L_j = P_j S_j Z^-1, with orthonormal P and P_j.

There the solution is a filter on the coefficients beta = P' y:

    x = Z (phi beta / c)        phi = |c|^2 / (|c|^2 + sum_j lambda_j^2 |s_j|^2)

Signals fill the last axes of an array. Leading axes are colour channels or training examples.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg

from engine.errors import InputError
from engine.operators.bands import bands

REACH = 4  # of `Convolution.lags`

_OFFSETS = np.arange(-REACH, REACH + 1)
_DISTANCES, _SIGNS = np.ix_(abs(_OFFSETS), abs(_OFFSETS)), np.sign(np.outer(_OFFSETS, _OFFSETS))


class Basis(ABC):
    c: np.ndarray
    powers: list[np.ndarray]  # |s_j|^2
    weights: np.ndarray  # how many measured values each coefficient stands for
    orthonormal = True  # whether Z is, so that errors can be summed over coefficients
    precision: type[np.floating] = np.float64  # the least in which a solution is computed

    @abstractmethod
    def analyse(self, y: np.ndarray) -> np.ndarray:
        """P' y."""

    @abstractmethod
    def synthesise(self, coefficients: np.ndarray) -> np.ndarray:
        """Z coefficients."""

    def coefficients(self, y: np.ndarray) -> np.ndarray:
        """P' y, precisely enough to solve with."""
        return self.analyse(y.astype(np.result_type(y, self.precision), copy=False))

    def project(self, x: np.ndarray) -> np.ndarray:
        """Z' x."""
        return self.analyse(x)

    def predict(self, x: np.ndarray) -> np.ndarray:
        """A x."""
        return self.synthesise(self.c * self.analyse(x))

    @cached_property
    def c2(self) -> np.ndarray:
        return np.abs(self.c) ** 2

    def penalty(self, lambdas: Sequence[float], band: slice = slice(None)) -> np.ndarray:
        """sum_j lambda_j^2 |s_j|^2."""
        total = float(lambdas[0]) ** 2 * self.powers[0][band]
        for lam, power in zip(lambdas[1:], self.powers[1:], strict=True):
            total += float(lam) ** 2 * power[band]
        return total

    def only(self, kept: np.ndarray) -> Self:
        """Its gains at these coefficients, in a row. It no longer transforms."""
        part = copy(self)
        part.c2, part.powers = self.c2[kept], [power[kept] for power in self.powers]
        return part

    def reciprocal(self, lambdas: Sequence[float], band: slice = slice(None)) -> np.ndarray:
        """1 / (|c|^2 + penalty). What neither A nor L sees has c = 0, and so stays out of the solution."""
        total = self.penalty(lambdas, band)
        total += self.c2[band]
        return np.reciprocal(np.maximum(total, 1e-30, out=total), out=total)

    def inverse(self, lambdas: Sequence[float], y: np.ndarray) -> np.ndarray:
        """phi / c, which takes the coefficients of y to the solution's, and is as precise as they are."""
        gains = np.empty(self.c.shape, np.result_type(y.real, self.precision, 1j if np.iscomplexobj(self.c) else 1))
        for band in bands(gains.shape):
            gains[band] = self.c[band].conj() * self.reciprocal(lambdas, band)
        return gains

    def filter_factors(self, lambdas: Sequence[float]) -> np.ndarray:
        return self.c2 * self.reciprocal(lambdas)


class Convolution(Basis):
    """A blur, diagonal in a basis of waves with the angular frequencies `down` and `across`."""

    down: np.ndarray
    across: np.ndarray
    shares: tuple[np.ndarray, np.ndarray]  # of all frequencies, that each row and each column stands for
    is_even: bool  # whether spectra are even along each axis, and not just under a half turn

    def lags(self, spectrum: np.ndarray) -> np.ndarray:
        """The mean of spectrum(w) cos(w . d) over all frequencies, for each offset d of at most REACH each way."""
        down, across = self._waves
        products = down @ spectrum @ across.T  # cosines first, then sines
        even, odd = products[: REACH + 1, : REACH + 1], products[REACH + 1 :, REACH + 1 :]
        return even[_DISTANCES] - (0 if self.is_even else _SIGNS * odd[_DISTANCES])

    @cached_property
    def _waves(self) -> list[np.ndarray]:
        angles = [np.outer(np.arange(REACH + 1), frequencies) for frequencies in (self.down, self.across)]
        return [np.vstack([np.cos(a), np.sin(a)]) * shares for a, shares in zip(angles, self.shares, strict=True)]


class Svd(Basis):
    """Any matrix A, in standard form: A = U C V'."""

    def __init__(self, a: np.ndarray) -> None:
        self.left, c, right = linalg.svd(a, full_matrices=False)
        self.a, self.c, self.right = a, without_rounding(c), right.T
        self.powers, self.weights = [np.ones_like(c)], np.ones_like(c)

    def analyse(self, y: np.ndarray) -> np.ndarray:
        return y @ self.left

    def synthesise(self, coefficients: np.ndarray) -> np.ndarray:
        return coefficients @ self.right.T

    def project(self, x: np.ndarray) -> np.ndarray:
        return x @ self.right

    def predict(self, x: np.ndarray) -> np.ndarray:
        return x @ self.a.T


class Gsvd(Svd):
    """Any A and L with as many columns: with [A; L] = [Q_A; Q_L] R and Q_A = P C W', Z is R^-1 W."""

    orthonormal = False

    def __init__(self, a: np.ndarray, regulariser: np.ndarray) -> None:
        balance = linalg.norm(a) / linalg.norm(regulariser)  # or the smaller drowns in the larger's rounding
        q, r = linalg.qr(np.vstack([a, balance * regulariser]), mode="economic")
        if len(r) < a.shape[1] or linalg.lapack.dtrcon(r)[0] < 1e-14:
            raise InputError("A and L both ignore some signal, so the solution is not unique")
        super().__init__(q[: len(a)])
        self.powers = [np.sum((q[len(a) :] @ self.right) ** 2, axis=0) / balance**2]
        self.a, self.right = a, linalg.solve_triangular(r, self.right)


def as_planes(image: np.ndarray) -> np.ndarray:
    """(H, W) or (H, W, 3) as (channels, H, W)."""
    return np.moveaxis(np.atleast_3d(image), 2, 0)


def as_image(channels: np.ndarray) -> np.ndarray:
    """(channels, H, W) as (H, W) or (H, W, 3)."""
    return channels[0] if len(channels) == 1 else np.moveaxis(channels, 0, 2)


def without_rounding(c: np.ndarray) -> np.ndarray:
    """Zeros of the spectrum made exact, so that the naive inverse is the pseudo-inverse."""
    size = np.abs(c)
    return np.where(size > 1e-15 * size.max(), c, 0)
