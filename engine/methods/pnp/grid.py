"""Candidates on a lattice: a grid search, and the planes that fill in around a pick."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from engine.limits import MAX_ITERATIONS
from engine.methods.pnp.parameters import Axis, PnpParameters, Schedule
from engine.methods.pnp.planes import Pair
from engine.settings import Algorithm, Grid

Lattice = dict[Axis, list[float]]
LEVELS = ((0, -1, 1), (0, -1, 1, -0.5, 0.5), (0, -1, 1, -0.5, 0.5, -0.25, 0.25))  # shares of a plane's half width
SYMBOLS: dict[Axis, str] = {"iterations": "K", "mu0": "μ₀", "alpha": "α", "lam": "λ"}


def grid_lattice(grid: Grid, white: float) -> Lattice:
    return {
        "iterations": [grid.iterations],
        "mu0": grid.mu0.values(),
        "alpha": grid.alpha.values(),
        "lam": [lam * white**2 for lam in grid.lam.values()],
    }


def grid_candidates(lattice: Lattice, algorithm: Algorithm, likely: PnpParameters) -> list[PnpParameters]:
    """Those nearest to `likely` first, so that a search stopped early has already found something good."""
    runs = product(lattice["mu0"], lattice["alpha"], lattice["lam"])
    candidates = [PnpParameters(int(lattice["iterations"][0]), *run, algorithm) for run in runs]
    return sorted(
        candidates, key=lambda each: 2 * abs(math.log(each.lam / likely.lam)) + abs(math.log(each.mu0 / likely.mu0))
    )


def lattices_around(centre: PnpParameters) -> Iterator[Lattice]:
    """Coarse to fine, each holding the one before."""
    for shares in LEVELS:
        yield {
            "iterations": [min(max(centre.iterations * 3 // 2, centre.iterations + 4), MAX_ITERATIONS)],
            "mu0": [centre.mu0 * 16.0**share for share in shares],
            "alpha": [centre.alpha * max(centre.alpha, 1.1) ** (2.0**share - 1) for share in shares],
            "lam": [centre.lam * 4.0**share for share in shares],
        }


def plane_candidates(lattice: Lattice, centre: PnpParameters, pairs: Sequence[Pair]) -> list[PnpParameters]:
    """One run for each point of the planes, taken as far as any of them needs."""
    longest: dict[Schedule, PnpParameters] = {}
    for first, second in pairs:
        for x, y in product(lattice[first], lattice[second]):
            point = replace(centre, **{first: x, second: y})  # type: ignore[arg-type]
            if point.schedule not in longest or point.iterations > longest[point.schedule].iterations:
                longest[point.schedule] = point
    return list(longest.values())


def edge_note(lattice: Lattice, pick: PnpParameters) -> str | None:
    edges = []
    for axis, values in lattice.items():
        value = getattr(pick, axis)
        if value == values[-1] and (axis == "iterations" or len(values) > 1):
            edges.append(f"the highest {SYMBOLS[axis]}")
        elif value == values[0] and len(values) > 1:
            edges.append(f"the lowest {SYMBOLS[axis]}")
    return f"The pick has {' and '.join(edges)} of the grid, so a better one may lie outside." if edges else None
