"""Minimising the mean loss of x_k - x_true_k over training examples, by Gauss-Newton.

Every filter is a real `gain` on u = conj(c) beta, so that x = Z (gain u) and phi = |c|^2 gain. Tikhonov's is
1 / (|c|^2 + sum_j alpha_j |s_j|^2) with alpha = lambda^2, whose derivative by alpha_j is -|s_j|^2 gain^2.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize

from engine.methods.steps import Steps
from engine.methods.tikhonov.search import Lambdas
from engine.operators.bases import Basis
from engine.tikhonov.losses import Loss, Norm

CHUNK_VALUES = 1 << 17
MOST_STEPS, MOST_HALVINGS = 60, 12
LAMBDA_TOLERANCE, FILTER_TOLERANCE = 1e-6, 1e-4  # the relative gain in loss that is no longer worth a step


class Expansion(NamedTuple):
    """The mean loss, with its gradient and Gauss-Newton Hessian along some changes of the gain."""

    value: float
    gradient: np.ndarray
    hessian: np.ndarray


class Training:
    """Examples in one basis. `sharp` may cover just the top left corner of what `measured` does."""

    def __init__(self, basis: Basis, measured: np.ndarray, sharp: np.ndarray, loss: Loss) -> None:
        self.basis, self.sharp, self.loss = basis, sharp, loss
        self.u = basis.analyse(measured) * basis.c.conj()
        self._margins = [(0, 0)] * sharp.ndim
        if sharp.ndim > 2:
            self._margins = [(0, whole - part) for whole, part in zip(measured.shape, sharp.shape, strict=True)]
        self._is_quadratic = loss == Norm(2) and basis.orthonormal and not np.any(self._margins)

    def restored(self, gain: np.ndarray, examples: slice) -> np.ndarray:
        return self.basis.synthesise(gain * self.u[examples])[:, *map(slice, self.sharp.shape[1:])]

    def relative_errors(self, gain: np.ndarray) -> Steps[np.ndarray]:
        """Each example's loss over that of its sharp signal: under the 2-norm, the squared relative error."""
        errors = np.empty(len(self.sharp))
        for chunk in self._chunks():
            yield
            sharp = self.sharp[chunk]
            error, whole = (self.loss.rho(np.abs(x)) for x in (self.restored(gain, chunk) - sharp, sharp))
            errors[chunk] = error.reshape(len(sharp), -1).sum(1) / whole.reshape(len(sharp), -1).sum(1)
        return errors

    def expand(self, gain: np.ndarray, changes: Sequence[np.ndarray] = ()) -> Steps[Expansion]:
        count, size = len(self.sharp), len(changes)
        if self._is_quadratic:
            yield
            a, b, constant = (term.ravel() for term in self._quadratic)
            jacobian, slack = np.reshape(changes, (size, gain.size)), a * gain.ravel() - b
            value = float((slack - b) @ gain.ravel() + constant[0])
            return Expansion(value, 2 * jacobian @ slack, 2 * (jacobian * a) @ jacobian.T)
        value, gradient, hessian = 0.0, np.zeros(size), np.zeros((size, size))
        for chunk in self._chunks():
            yield
            error = (self.restored(gain, chunk) - self.sharp[chunk]).ravel()
            value += float(self.loss.rho(np.abs(error)).sum())
            if size:
                slope, curvature = self.loss.weights(np.abs(error))
                jacobian = np.array([self.restored(change, chunk).ravel() for change in changes])
                gradient += (jacobian.conj() @ (slope * error)).real
                hessian += ((jacobian.conj() * curvature) @ jacobian.T).real
        return Expansion(value / count, gradient / count, hessian / count)

    def expand_alphas(self, alphas: np.ndarray) -> Steps[Expansion]:
        gain = self.basis.reciprocal(np.sqrt(alphas))
        seen = np.where(self.basis.c2 > 0, gain, 0)
        return self.expand(gain, [-power * seen**2 for power in self.basis.powers])

    def best_of(self, candidates: Sequence[Lambdas]) -> Steps[Lambdas]:
        values = []
        for lambdas in candidates:
            values.append((yield from self.expand(self.basis.reciprocal(lambdas))).value)
        return candidates[int(np.argmin(values))]

    def learn_lambdas(self, start: Lambdas) -> Steps[Lambdas]:
        """Descend from `start`. Working in alpha >= 0, not log(lambda), lets a regulariser leave and come back."""
        alphas = np.square(start)
        for _ in range(MOST_STEPS):
            value, gradient, hessian = yield from self.expand_alphas(alphas)
            step = _nonnegative_newton(alphas, gradient, hessian) - alphas
            if -gradient @ step <= LAMBDA_TOLERANCE * value:
                break

            def gain_at(length: float, alphas: np.ndarray = alphas, step: np.ndarray = step) -> np.ndarray:
                return self.basis.reciprocal(np.sqrt(alphas + length * step))

            if not (length := (yield from self._backtrack(gain_at, value))):
                break
            alphas = alphas + length * step
        return tuple(np.sqrt(alphas).tolist())

    def learn_filter(self, start: np.ndarray) -> Steps[np.ndarray]:
        """The best gain of all, each of its values being free (Chung, Chung and O'Leary 2011).

        A step is Newton's in the plane of the last step and the gradient, preconditioned by the 2-norm's Hessian.
        Under the 2-norm the first is therefore exact.
        """
        gain, last = np.where(self.basis.c2 > 0, start, 0), list[np.ndarray]()
        precondition = self._inverse_normal()
        for _ in range(MOST_STEPS):
            changes = [precondition((yield from self.gain_gradient(gain))), *last]
            value, gradient, hessian = yield from self.expand(gain, changes)
            scale = _balancing(hessian)
            shares = -scale * linalg.lstsq(hessian * np.outer(scale, scale), gradient * scale, cond=1e-10)[0]
            if -gradient @ shares <= FILTER_TOLERANCE * value:
                break
            step = np.tensordot(shares, changes, 1)

            def gain_at(length: float, gain: np.ndarray = gain, step: np.ndarray = step) -> np.ndarray:
                return gain + length * step

            if not (length := (yield from self._backtrack(gain_at, value))):
                break
            gain, last = gain_at(length), [step]
        return gain

    def gain_gradient(self, gain: np.ndarray) -> Steps[np.ndarray]:
        """The mean loss's derivative by each value of the gain."""
        total = np.zeros(gain.shape)
        for chunk in self._chunks():
            yield
            error = self.restored(gain, chunk) - self.sharp[chunk]
            pull = np.pad(self.loss.weights(np.abs(error))[0] * error, self._margins)
            total += (self.u[chunk].conj() * self.basis.project(pull)).real.sum(0)
        return total * self.basis.weights / len(self.sharp)

    def _chunks(self) -> Iterator[slice]:
        size = max(CHUNK_VALUES // math.prod(self.sharp.shape[1:]), 1)
        return (slice(first, first + size) for first in range(0, len(self.sharp), size))

    @cached_property
    def _energy(self) -> np.ndarray:
        return self.basis.weights * np.mean(np.abs(self.u) ** 2, axis=0)

    @cached_property
    def _quadratic(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """By Parseval the mean squared error is sum(a gain^2 - 2 b gain) + constant, for any number of examples."""
        overlap = np.mean((self.u.conj() * self.basis.project(self.sharp)).real, axis=0)
        return self._energy, self.basis.weights * overlap, np.vdot(self.sharp, self.sharp).real / len(self.sharp)

    def _inverse_normal(self) -> Callable[[np.ndarray], np.ndarray]:
        if self.basis.orthonormal:
            return lambda gradient: gradient / np.where(self._energy > 0, self._energy, np.inf)
        columns = self.basis.synthesise(np.eye(self.basis.c.size))
        normal = (columns @ columns.T) * (self.u.T @ self.u)
        scale = _balancing(normal)
        inverse = linalg.pinvh(normal * np.outer(scale, scale))
        return lambda gradient: scale * (inverse @ (scale * gradient))

    def _backtrack(self, gain_at: Callable[[float], np.ndarray], value: float) -> Steps[float]:
        """The first of 1, 1/2, 1/4 ... that lowers the loss, or 0."""
        for halvings in range(MOST_HALVINGS):
            if (yield from self.expand(gain_at(0.5**halvings))).value < value:
                return 0.5**halvings
        return 0.0


def _balancing(matrix: np.ndarray) -> np.ndarray:
    """The scaling that gives a positive semi-definite matrix a diagonal of ones."""
    diagonal = np.diag(matrix)
    return 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1))


def _nonnegative_newton(point: np.ndarray, gradient: np.ndarray, hessian: np.ndarray) -> np.ndarray:
    """argmin over new >= 0 of g'd + d'H d / 2, with d = new - point."""
    scale = _balancing(hessian)
    root = linalg.cholesky(hessian * np.outer(scale, scale) + 1e-10 * np.eye(len(point)))
    target = root @ (point / scale) - linalg.solve_triangular(root, gradient * scale, trans="T")
    return scale * optimize.nnls(root, target)[0]
