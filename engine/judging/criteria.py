"""Estimates of a reconstruction's error that need no truth. They take floats, arrays or tensors alike.

With r = y - A x and `count` = M measured values:
`residual` is |r|^2, and `freedom` is d = M - trace(A dx/dy), the degrees of freedom that the fit leaves over.
Their weighted forms put a matrix W inside all three: r'W r, trace(W) and trace(W (I - A dx/dy)).
"""

from typing import Any


def gcv(residual: Any, freedom: Any, count: Any) -> Any:
    """Generalised cross-validation: M |r|^2 / d^2."""
    return count * residual / freedom**2


def sure(residual: Any, freedom: Any, count: Any, variance: Any) -> Any:
    """Stein's unbiased estimate of |A x - A x_true|^2 / M: (|r|^2 - 2 v d) / M + v.

    `variance` is that of one measured value: sigma^2, or 2 sigma^2 for complex data.
    """
    return (residual - 2 * variance * freedom) / count + variance


def noise_variance(residual: Any, freedom: Any) -> Any:
    """|r|^2 / d, which estimates the variance of one measured value near GCV's minimum."""
    return residual / freedom


def guarded(held_out: Any, weighted_gcv: Any) -> Any:
    """Held-out error, raised by a power of the factor by which weighted GCV falls short of it.

    Held-out error alone hardly notices noise that a candidate has fitted, and GCV mistakes correlated noise for
    detail. Their ratio grows just as a candidate fits such noise, and is flat where the noise is white.
    """
    return held_out * (held_out / weighted_gcv) ** 0.2
