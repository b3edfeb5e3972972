"""The non-uniform FFT of plain arrays, by FINUFFT (Barnett, Magland and af Klinteberg 2019).

    forward    y(k) = sum_p x(p) exp(-2 pi i k . p) / sqrt(H W)

The points k, (..., 2), are in cycles a pixel, and the pixels p are counted from `size // 2`.
"""

import math
from typing import Any

import numpy as np

# By the precision of the arrays. FINUFFT itself always works in double: in single its error grows with the image's
# side, and it refuses what it cannot reach. The least oversampling that will do makes the fastest transform.
_OPTIONS: dict[str, dict[str, Any]] = {
    "complex64": {"eps": 1e-6, "upsampfac": 1.25},
    "complex128": {"eps": 1e-11, "upsampfac": 2.0},
}


def forward(images: np.ndarray, points: np.ndarray) -> np.ndarray:
    """From (..., H, W) to (..., *points.shape[:-1]), in the images' precision."""
    import finufft

    shape, dtype = images.shape[-2:], np.result_type(images, np.complex64)
    stack = np.ascontiguousarray(images.reshape(-1, *shape), complex)
    down, across = _angles(points)
    values = finufft.nufft2d2(down, across, stack, isign=-1, **_OPTIONS[dtype.name])
    values /= math.sqrt(math.prod(shape))
    return values.reshape(*images.shape[:-2], *points.shape[:-1]).astype(dtype)


def adjoint(values: np.ndarray, points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """From (..., *points.shape[:-1]) to (..., H, W), in the values' precision."""
    import finufft

    batch, dtype = values.shape[: values.ndim - points.ndim + 1], np.result_type(values, np.complex64)
    stack = np.ascontiguousarray(values.reshape(math.prod(batch), -1), complex)
    down, across = _angles(points)
    # Several threads would add the samples up in another order each time, and a seed would not fix the result.
    images = finufft.nufft2d1(down, across, stack, shape, isign=1, nthreads=1, **_OPTIONS[dtype.name])
    images /= math.sqrt(math.prod(shape))
    return images.reshape(*batch, *shape).astype(dtype)


def _angles(points: np.ndarray) -> np.ndarray:
    return 2 * np.pi * np.ascontiguousarray(points.reshape(-1, 2).T, float)
