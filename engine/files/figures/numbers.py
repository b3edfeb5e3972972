"""Numbers as they are printed in figures and tables."""

import math
from collections.abc import Sequence

import numpy as np

MOST_DECIMALS = 8


def number(value: float, digits: int = 3) -> str:
    """As TeX mathematics, without its dollar signs: 0.0123 as it is, and 0.000123 as 1.23 x 10^-4."""
    if value == 0 or 1e-3 <= abs(value) < 1e4:
        return f"{float(f'{value:.{digits}g}'):g}"
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    factor = "" if float(mantissa) == 1 else rf"{float(mantissa):g}{{\times}}"
    return f"{factor}10^{{{int(exponent)}}}"


def common_power(values: Sequence[float]) -> int:
    """The power of ten to take out of an axis's numbers; 0 if they read well as they are."""
    power = math.floor(math.log10(max(map(abs, values)) or 1))
    return 0 if -2 <= power < 4 else power


def with_power(label: str, power: int) -> str:
    return rf"{label} ($\times 10^{{{power}}}$)" if power else label


def alike(values: Sequence[float], power: int) -> list[str]:
    """In units of that power of ten, all with as few decimals as the longest needs."""
    scaled = np.divide(values, 10.0**power)
    exact = (count for count in range(MOST_DECIMALS) if np.allclose(scaled.round(count), scaled, 1e-10, 1e-12))
    decimals = next(exact, MOST_DECIMALS)
    return [f"{each:z.{decimals}f}".replace("-", "−") for each in scaled]
