"""Tikhonov written out in dense float64 matrices, from SciPy's convolutions alone."""

import numpy as np
from scipy import ndimage

from engine.problem import BlurProblem, MriProblem

STENCILS = {
    "identity": [[[1]]],
    "gradient": [[[0, 1, -1]], [[0], [1], [-1]]],
    "dxx": [[[1, -2, 1]]],
    "dyy": [[[1], [-2], [1]]],
    "laplacian": [[[0, 1, 0], [1, -4, 1], [0, 1, 0]]],
    "stencil:1,0,2;0,-3,0;0,1,0": [[[1, 0, 2], [0, -3, 0], [0, 1, 0]]],
}
MODES = {"periodic": "wrap", "reflexive": "reflect"}
SYMMETRIC = np.outer([1, 3, 1], [1, 2, 4, 2, 1]) / 50
LOPSIDED = np.array([[1, 2, 0, 1], [0, 6, 2, 1], [1, 0, 3, 1]]) / 18


def matrix_of(linear, shape):
    return np.array([linear(unit.reshape(shape)).ravel() for unit in np.eye(np.prod(shape))]).T


def convolution(stencil, shape, mode):
    return matrix_of(lambda x: ndimage.convolve(x, np.array(stencil, float), mode=mode), shape)


def penalty(names, lambdas, shape, mode="wrap"):
    """The stacked lambda_j L_j."""
    pairs = zip(names, lambdas, strict=True)
    return np.vstack([lam * convolution(each, shape, mode) for name, lam in pairs for each in STENCILS[name]])


def sampling(problem):
    maps = 1 if problem.maps is None else problem.maps

    def measure(x):
        coils = np.fft.ifftshift(maps * x[None], (1, 2))
        return np.fft.fftshift(np.fft.fft2(coils, norm="ortho"), (1, 2))[:, problem.mask]

    return matrix_of(measure, problem.shape)


def system(problem, names, lambdas):
    """A, the stacked L and y."""
    if isinstance(problem, MriProblem):
        return sampling(problem), penalty(names, lambdas, problem.shape), problem.measured[:, problem.mask].ravel()
    mode = MODES[problem.borders]
    a = convolution(problem.kernel, problem.shape, mode)
    return a, penalty(names, lambdas, problem.shape, mode), problem.measured.ravel()


def least_squares(a, stacked, y):
    return np.linalg.lstsq(np.vstack([a, stacked]), np.concatenate([y, np.zeros(len(stacked))]))[0]


def hat(a, stacked):
    return a @ np.linalg.solve(a.conj().T @ a + stacked.T @ stacked, a.conj().T)


def random_blur(borders, kernel, shape=(9, 10)):
    return BlurProblem(np.random.default_rng(0).random(shape), kernel, borders)


def random_mri(coils=1, shape=(9, 10)):
    random = np.random.default_rng(1)
    mask = random.random(shape) < 0.6
    mask[shape[0] // 2, shape[1] // 2] = True
    measured, maps = random.standard_normal((2, coils, *shape, 2)) @ [1, 1j]
    return MriProblem(mask * measured, mask, maps / np.linalg.norm(maps, axis=0) if coils > 1 else None)


def scene(side=48, seed=0):
    """Flat patches with soft shading, from 0.1 to 0.9."""
    smooth = ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal((side, side)), 3, mode="wrap")
    image = (smooth > 0) + 8 * smooth
    return (0.1 + 0.8 * (image - image.min()) / np.ptp(image)).astype(np.float32)
