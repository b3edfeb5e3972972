"""A diagonal stand-in for any problem, for what must be instant or done many times."""

from dataclasses import replace

import numpy as np
from scipy import fft
from scipy.sparse.linalg import LinearOperator, cg

from engine.operators.fourier import to_image, to_kspace
from engine.problem import BlurProblem, MriProblem, Problem
from engine.tikhonov.bases import Fourier, as_image, is_diagonal, planes

FILL_LAMBDA = 0.05  # on first differences; the fill hardly depends on it
FILL_WORK = 2e7  # values times steps


def diagonal_stand_in(problem: Problem) -> Problem:
    """`problem` itself if it is diagonal. The stand-in's image holds the original's in its top left corner."""
    if is_diagonal(problem):
        return problem
    if isinstance(problem, BlurProblem):
        return replace(problem, measured=as_image(_extended(problem)), borders="periodic", flaws=None)
    assert problem.maps is not None
    combined = np.sum(problem.maps.conj() * to_image(problem.measured), axis=0, keepdims=True)
    return MriProblem(to_kspace(combined), np.ones_like(problem.mask))


def _extended(problem: BlurProblem) -> np.ndarray:
    """The measurement with rows and columns added that join its opposite edges as a blurred scene could.

    They start as a cross-fade, and conjugate gradients then lower the periodic problem's least cost y'(I - H) y over
    them. At its minimum the periodic solution is the one for true borders (Reeves 2005).
    """
    y = planes(problem).astype(np.float32)
    for axis, reach in zip((1, 2), problem.kernel.shape, strict=True):
        gap = fft.next_fast_len(y.shape[axis] + reach + 4, real=True) - y.shape[axis]
        fade = np.linspace(y.take(-1, axis), y.take(0, axis), gap + 2, axis=axis, dtype=np.float32)
        y = np.concatenate([y, fade.take(range(1, gap + 1), axis)], axis)
    basis = Fourier(problem.kernel, y.shape[1:], ["gradient"])
    lost = (1 - basis.filter_factors([FILL_LAMBDA])).astype(np.float32)
    added = np.ones(y.shape, bool)
    added[:, : problem.shape[0], : problem.shape[1]] = False

    def left_over(whole: np.ndarray) -> np.ndarray:
        return basis.synthesise(lost * basis.analyse(whole))[added]

    def apply(fill: np.ndarray) -> np.ndarray:
        whole = np.zeros_like(y)
        whole[added] = fill
        return left_over(whole)

    excess = left_over(y)
    steps = int(np.clip(FILL_WORK / y.size, 6, 20))
    y[added] -= cg(LinearOperator((len(excess),) * 2, apply, dtype=float), excess.astype(float), maxiter=steps)[0]
    return y
