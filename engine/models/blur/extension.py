"""A periodic stand-in for a blur with true borders, for what must be instant or done many times."""

import numpy as np
from scipy import fft
from scipy.sparse.linalg import LinearOperator, cg

from engine.models.blur.bases import Fourier
from engine.operators.bases import as_image, as_planes

FILL_LAMBDA = 0.05  # on first differences; the fill hardly depends on it
FILL_WORK = 2e7  # values times steps


def extended(measured: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """The measurement with rows and columns added that join its opposite edges as a blurred scene could.

    They start as a cross-fade, and conjugate gradients then lower the periodic problem's least cost y'(I - H) y over
    them. At its minimum the periodic solution is the one for true borders (Reeves 2005).
    """
    y = as_planes(measured).astype(np.float32)
    for axis, reach in zip((1, 2), kernel.shape, strict=True):
        gap = fft.next_fast_len(y.shape[axis] + reach + 4, real=True) - y.shape[axis]
        fade = np.linspace(y.take(-1, axis), y.take(0, axis), gap + 2, axis=axis, dtype=np.float32)
        y = np.concatenate([y, fade.take(range(1, gap + 1), axis)], axis)
    basis = Fourier(kernel, y.shape[1:], ["gradient"])
    lost = (1 - basis.filter_factors([FILL_LAMBDA])).astype(np.float32)
    added = np.ones(y.shape, bool)
    added[:, : measured.shape[0], : measured.shape[1]] = False

    def left_over(whole: np.ndarray) -> np.ndarray:
        return basis.synthesise(lost * basis.analyse(whole))[added]

    def apply(fill: np.ndarray) -> np.ndarray:
        whole = np.zeros_like(y)
        whole[added] = fill
        return left_over(whole)

    excess = left_over(y)
    steps = int(np.clip(FILL_WORK / y.size, 6, 20))
    y[added] -= cg(LinearOperator((len(excess),) * 2, apply, dtype=float), excess.astype(float), maxiter=steps)[0]
    return as_image(y)
