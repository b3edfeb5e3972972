"""Choosing lambda from the data alone."""

import math
import time
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple, Protocol

import numpy as np
from scipy import optimize

from engine.judging import criteria
from engine.methods.steps import Steps
from engine.settings import Span

Lambdas = tuple[float, ...]

CRITERIA = ("gcv", "heldout", "sure", "lcurve", "discrepancy")
JOINT = ("gcv", "sure", "heldout")  # these choose several lambdas at once; the others scale them together
WHY_UNDEFINED = {
    "heldout": "Tikhonov cannot predict hidden measurements at any λ, as with MRI from one coil",
    "sure": "its value is not finite at any λ",
    "lcurve": "the L-curve has no corner",
    "discrepancy": "the noise level or the residual is zero",
}
STEP_SECONDS = 0.1
SLACK = 1.03  # of the lowest held-out error
RAISE, MOST_RAISES = 2**0.5, 8  # the steps in lambda by which that slack is used up
DOUBT = 2.2  # GCV is overruled where the cautious lambda is more than this many times its own
PAST_MINIMUM, LEVELLED = 2, 0.99  # points of the sweep; and the factor by which held-out error must fall over them
COARSE = 0.1  # a solver's tolerance
UNDEFINED = 1e150  # above any cost, yet safe to square


class Fit(NamedTuple):
    """One solution x, with r = y - A x, P = sum_j lambda_j^2 L_j'L_j and the hat matrix H = A (A'A + P)^-1 A'."""

    residual: float  # |r|^2
    freedom: float  # trace(I - H)
    size: float  # M, the number of measured values
    penalty: float  # x'P x
    slope: float  # r'H r: scaling P by t changes |r|^2 at the rate 2 r'H r

    def lcurve(self) -> float:
        """Minus the curvature of (log |r|, log |L x|)."""
        rho, eta, slope = (
            value / (self.residual + self.penalty) for value in (self.residual, self.penalty, self.slope)
        )
        return 2 * rho * eta * (1 - rho * eta / (2 * slope)) / math.hypot(rho, eta) ** 3

    def discrepancy(self, variance: float) -> float:
        """Zero where the residual is as large as the noise: |r|^2 = M v."""
        return math.log(self.residual / (self.size * variance)) ** 2


class Solver(Protocol):
    sweep: Span  # of lambda |L| / |A|
    tolerance: float  # of log(lambda)

    def fit(self, lambdas: Sequence[float]) -> Fit: ...

    def held_out(self, lambdas: Sequence[float]) -> float:
        """The mean squared error of predicting measurements that the solution did not see."""


class SafePick(NamedTuple):
    criterion: str
    lambdas: Lambdas
    reason: str
    variance: float  # of the noise, as the residual there shows it


class _OutOfTime(Exception):
    pass


class LambdaSearch:
    """A sweep along which all lambdas grow together, then a minimiser from each criterion's best point on it."""

    def __init__(self, solver: Solver, scales: Sequence[float], variance: float = math.nan) -> None:
        """`scales` holds |A| / |L_j| for each regulariser, and `variance` is that of one measured value."""
        self.solver, self.scales, self.variance = solver, scales, variance
        self.sweep = self.whole_sweep = [self._along(factor) for factor in solver.sweep.values()]
        self.fit, self._held_out = cache(solver.fit), cache(solver.held_out)
        self._telling: list[Lambdas] | None = None  # the sweep as far as held-out error still fell
        self._picks: dict[str, Lambdas] = {}

    def value(self, name: str, lambdas: Lambdas) -> float:
        """A criterion, lower being better, or one of the L-curve's coordinates. NaN where it is undefined."""
        if name == "heldout":
            return self._held_out(lambdas)
        fit = self.fit(lambdas)
        formulas: dict[str, Callable[[], float]] = {
            "gcv": lambda: criteria.gcv(fit.residual, max(fit.freedom, 0), fit.size),
            "sure": lambda: criteria.sure(fit.residual, fit.freedom, fit.size, self.variance),
            "lcurve": fit.lcurve,
            "discrepancy": lambda: fit.discrepancy(self.variance),
            "residual": lambda: math.sqrt(fit.residual),
            "seminorm": lambda: math.sqrt(fit.penalty) / math.hypot(*lambdas),
        }
        try:
            return formulas[name]()
        except (ArithmeticError, ValueError):  # no residual, no penalty or no noise
            return math.nan

    def values(self, lambdas: Lambdas) -> dict[str, float]:
        return {name: self.value(name, lambdas) for name in (*CRITERIA, "residual", "seminorm")}

    def end_sweep_at(self, lambdas: Lambdas, watched: Sequence[str]) -> bool:
        """Drop the smaller lambdas, which cost the most to solve for, if the `watched` minima lie well above these.

        For `safe_pick` held-out error is enough: a GCV that still falls here is overruled wherever it ends.
        """
        start = self.sweep.index(lambdas)
        tried = self.sweep[start:][::-1]
        costs = {name: np.nan_to_num([self.value(name, each) for each in tried], nan=UNDEFINED) for name in CRITERIA}
        costs["lcurve"] = costs["lcurve"].clip(max=0)  # a curve that bends outwards is not nearing a corner
        earlier, latest = costs["heldout"][:-PAST_MINIMUM], costs["heldout"][-PAST_MINIMUM:]
        if self._telling is None and len(earlier) and latest.min() > LEVELLED * earlier.min():
            self._telling = self.sweep[start:]
        is_past = all(costs[name].argmin() < len(earlier) for name in watched if name != "heldout")
        has_ended = is_past and self._telling is not None
        if has_ended:
            self.sweep = self.sweep[start:]
        return has_ended

    def is_defined(self, criterion: str) -> bool:
        if criterion == "lcurve":  # under a mild blur the curve has no corner: it bends most at an end, or outwards
            bends = np.nan_to_num([self.value(criterion, lambdas) for lambdas in self.sweep])
            return bool(bends[1:-1].min() < min(bends[0], bends[-1], 0))
        return any(math.isfinite(self.value(criterion, lambdas)) for lambdas in self.sweep)

    def is_at_edge(self, lambdas: Lambdas) -> bool:
        largest = max(lam / scale for lam, scale in zip(lambdas, self.scales, strict=True))
        return not 1.2 * self.solver.sweep.low < largest < self.solver.sweep.high / 1.2

    def minimise(self, criterion: str) -> Steps[Lambdas]:
        """Return the criterion's pick, yielding between short steps.

        SciPy's minimisers cannot be stepped. So one that runs out of time is abandoned and started again, and since
        every cost is remembered it is back where it was at once.
        """
        costs: dict[Lambdas, float] = {}
        out_of_time = False

        def cost(lambdas: Lambdas) -> float:
            nonlocal out_of_time
            if lambdas not in costs:
                if out_of_time:
                    raise _OutOfTime
                value = self.value(criterion, lambdas)
                costs[lambdas] = UNDEFINED if math.isnan(value) else value
                out_of_time = time.monotonic() > deadline
            return costs[lambdas]

        while criterion not in self._picks:
            deadline, out_of_time = time.monotonic() + STEP_SECONDS, False
            try:
                start = self._minimise_along((criterion == "heldout" and self._telling) or self.sweep, cost)
                is_joint = len(start) > 1 and criterion in JOINT
                self._picks[criterion] = self._minimise_jointly(cost, start) if is_joint else start
            except _OutOfTime:
                yield
        return self._picks[criterion]

    def safe_pick(self) -> Steps[SafePick]:
        """GCV's pick if hidden measurements bear it out, and otherwise a cautious one by held-out error.

        GCV is the more precise on white noise. Under correlated noise or a slightly wrong kernel it takes the error
        for detail, and its lambda collapses. Held-out error does not, but there it is nearly flat on the low side; so
        the cautious pick is the smoothest that predicts almost as well as the best.
        """
        name, lambdas = "gcv", (yield from self.minimise("gcv"))
        reason = "GCV decided: with one coil, Tikhonov cannot predict hidden samples at any λ."
        if self.is_defined("heldout"):
            reason = "GCV decided: hidden measurements bear out its pick."
            best = cautious = yield from self.minimise("heldout")
            limit = SLACK * self.value("heldout", best)
            for step in range(1, MOST_RAISES + 1):
                yield
                if not self.value("heldout", raised := tuple(lam * RAISE**step for lam in best)) <= limit:
                    break
                cautious = raised
            if not self.fit(tuple(DOUBT * lam for lam in lambdas)).freedom >= self.fit(cautious).freedom:
                name, lambdas = "heldout", cautious
                reason = "Held-out error decided, on its smooth side: GCV's far smaller λ would fit errors as detail."
        fit = self.fit(lambdas)
        return SafePick(
            name, lambdas, reason, criteria.noise_variance(fit.residual, fit.freedom) if fit.freedom > 0 else 0
        )

    def _along(self, factor: float) -> Lambdas:
        return tuple(factor * scale for scale in self.scales)

    def _minimise_along(self, sweep: list[Lambdas], cost: Callable[[Lambdas], float]) -> Lambdas:
        best = int(np.argmin([cost(lambdas) for lambdas in sweep]))
        around = slice(max(best - 1, 0), best + 2)
        logs = np.log([lambdas[0] / self.scales[0] for lambdas in sweep[around]])
        costs = [cost(lambdas) for lambdas in sweep[around]]
        if self.solver.tolerance < COARSE:  # Brent's method
            options = {"xatol": self.solver.tolerance}
            found = optimize.minimize_scalar(
                lambda t: cost(self._along(math.exp(t))), bounds=logs[[0, -1]], options=options
            ).x
        elif len(costs) == 3:  # one parabola is as precise as was asked, at a fifth of the solves
            found = logs[1] + (logs[1] - logs[0]) * (costs[0] - costs[2]) / (
                2 * (costs[0] - costs[1] + (costs[2] - costs[1]))
            )
        else:
            return sweep[best]
        return min(sweep[best], self._along(math.exp(found)), key=cost)

    def _minimise_jointly(self, cost: Callable[[Lambdas], float], start: Lambdas) -> Lambdas:
        size, origin = len(start), np.log(start)
        bounds = optimize.Bounds(np.log(self.whole_sweep[0]) - 2, np.log(self.sweep[-1]) + 2)
        options = {
            "initial_simplex": origin + np.vstack([np.zeros(size), np.eye(size)]),
            "xatol": math.inf,  # a useless regulariser's lambda sinks for ever, so only the cost can say when to stop
            "fatol": 0.1 * self.solver.tolerance**2 * abs(cost(start)),
            "maxfev": 200 * size,
        }
        found = optimize.minimize(
            lambda logs: cost(tuple(np.exp(logs).tolist())),
            origin,
            method="Nelder-Mead",
            bounds=bounds,
            options=options,
        )
        return min(start, tuple(np.exp(found.x).tolist()), key=cost)
