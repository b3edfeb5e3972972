"""Tikhonov's plots: what they show, on screen and on paper, and their layout for paper."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from engine.errors import InputError
from engine.files.figures.chart import Chart, Graph, Scale
from engine.files.figures.layers import AXIS_LABELS, Contours, Curve, Markers, colour_of
from engine.files.figures.page import literal
from engine.methods.tikhonov.parameters import TikhonovParameters
from engine.records import Evaluation, Results, best_of, judge_of
from engine.settings import LABELS, METHODS, Metric, Parameters

MARKED = (*METHODS[TikhonovParameters.method].criteria[1:], "oracle")
CURVES = ("gcv", "sure", "heldout")
NAMES = LABELS | {"sure": "UPRE (SURE)"}
MARGIN = 1.5  # decades shown to either side of the picks
HIGHEST_RATIO = 2.5  # of a criterion to its minimum, at the top of the plot


class Point(NamedTuple):
    parameters: TikhonovParameters
    evaluation: Evaluation

    @property
    def size(self) -> float:
        return math.hypot(*self.parameters.lambdas)

    def value(self, name: str) -> float:
        return self.evaluation.values.get(name, math.nan)


class Sweep(NamedTuple):
    """Candidates along one line, on which all lambdas grow together, and the criteria's picks."""

    points: list[Point]
    picks: dict[str, Point]
    sigma: float

    @classmethod
    def of(cls, results: Results) -> "Sweep | None":
        points, curve = _points(results), _curve(results)
        if len(curve) < 3 or results.summary is None:
            return None
        chosen = {name: results.picks[name].evaluation.parameters for name in MARKED if name in results.picks}
        picks = {name: points[parameters] for name, parameters in chosen.items() if parameters in points}
        if results.finished and picks:  # the sweep is far wider than the part that matters
            sizes = [point.size for point in picks.values()]
            low, high = min(sizes) / 10**MARGIN, max(sizes) * 10**MARGIN
            curve = [point for point in curve if low <= point.size <= high] or curve
        return cls(curve, picks, results.summary.sigma)

    @property
    def sizes(self) -> np.ndarray:
        return np.array([point.size for point in self.points])

    def values(self, name: str) -> np.ndarray:
        return np.array([point.value(name) for point in self.points])

    def ratios(self, noisy_parts: int) -> dict[str, np.ndarray]:
        """Of each criterion to its minimum."""
        heights = {name: self.values(name) for name in CURVES}
        # UPRE can be negative. With the noise added back it is, like the others, the error of predicting new data.
        heights["sure"] += noisy_parts * self.sigma**2
        return {name: each / lowest for name, each in heights.items() if (lowest := np.fmin.reduce(each)) > 0}


class LambdaPlane(NamedTuple):
    """The first two lambdas vary, and any others stay at the result's."""

    points: list[Point]
    xs: np.ndarray
    ys: np.ndarray
    places: tuple[np.ndarray, np.ndarray]  # the row and the column of each point
    bests: dict[str, tuple[float, float]]  # within the plane, by criterion
    shown: tuple[str, str]  # the values whose contours are worth showing

    @classmethod
    def of(cls, results: Results, metric: Metric) -> "LambdaPlane | None":
        on_curve = {each.parameters for each in _curve(results)}
        points = [each for each in _points(results).values() if each.evaluation.stage == "landscape"]
        points = [each for each in points if len(each.parameters.lambdas) > 1 and each.parameters not in on_curve]
        if len(points) < 4 or results.summary is None:
            return None
        spots = np.array([point.parameters.lambdas[:2] for point in points])
        (xs, columns), (ys, rows) = (np.unique(each, return_inverse=True) for each in spots.T)
        evaluations = [point.evaluation for point in points]
        winners = {name: best_of(evaluations, judge_of(name, metric)) for name in (*CURVES, "oracle")}
        bests = {name: tuple(spots[evaluations.index(best)]) for name, best in winners.items() if best}
        deciding = results.summary.criterion
        rival = "sure" if deciding == "gcv" else "gcv"
        shown = deciding if deciding in CURVES else "heldout", metric if "oracle" in bests else rival
        return cls(points, xs, ys, (rows, columns), bests, shown)

    @property
    def tried(self) -> np.ndarray:
        tried = np.zeros((len(self.ys), len(self.xs)), bool)
        tried[self.places] = True
        return tried

    def values(self, name: str) -> np.ndarray:
        grid = np.full((len(self.ys), len(self.xs)), np.nan)
        grid[self.places] = [point.value(name) for point in self.points]
        return grid


def sweep_chart(results: Results, metric: Metric, noisy_parts: int) -> Chart:
    if (sweep := Sweep.of(results)) is None:
        raise InputError("the criteria have not been computed over λ")
    sizes, ink, picks = sweep.sizes, colour_of("oracle"), sweep.picks.items()
    is_single = len(sweep.points[0].parameters.lambdas) == 1
    weight = Scale(r"Weight $\lambda$" if is_single else r"Weight $\|\lambda\|$", is_log=True)

    corner = Curve(sweep.values("residual"), sweep.values("seminorm"), ink)
    spots = {name: (point.value("residual"), point.value("seminorm")) for name, point in picks}
    norms = Scale(r"Residual $\|Ax - y\|$", is_log=True), Scale(r"Penalty $\|Lx\|$", is_log=True)
    graphs = [Graph(*norms, (corner, Markers(spots, NAMES)), "L-curve")]

    ratios = sweep.ratios(noisy_parts)
    curves = [Curve(sizes, each, colour_of(name), NAMES[name], CURVES.index(name)) for name, each in ratios.items()]
    minima = Markers({name: (point.size, 1.0) for name, point in picks if name in ratios}, NAMES)
    ratio = Scale("Ratio to the minimum", limits=(0.9, HIGHEST_RATIO))
    graphs.append(Graph(weight, ratio, (*curves, minima), "Criteria"))

    if np.isfinite(scores := sweep.values(metric)).any():
        scored = Markers({name: (point.size, point.value(metric)) for name, point in picks}, NAMES)
        graphs.append(Graph(weight, Scale(AXIS_LABELS[metric]), (Curve(sizes, scores, ink), scored), "Score"))
    return Chart("L-curve and criteria", graphs)


def lambda_plane_chart(results: Results, metric: Metric) -> Chart:
    if (plane := LambdaPlane.of(results, metric)) is None:
        raise InputError("the plane of two λ has not been computed")
    first, second = (
        Scale(rf"$\lambda_{index}$ ({literal(name.partition(':')[0])})", is_log=True)
        for index, name in enumerate(plane.points[0].parameters.regularisers[:2], 1)
    )
    contours = (Contours(plane.xs, plane.ys, plane.values(name), plane.tried, name) for name in plane.shown)
    graphs = [Graph(first, second, (each, Markers(plane.bests, NAMES))) for each in contours]
    return Chart("Contours over two lambdas", graphs, "Each criterion's best within the plane")


def _points(results: Results) -> dict[Parameters, Point]:
    """The candidates of the tuning, each with its latest numbers: those have the scores if a truth came late."""
    return {
        each.parameters: Point(each.parameters, each)
        for each in results.evaluations
        if isinstance(each.parameters, TikhonovParameters) and each.stage != "manual"
    }


def _along(points: Iterable[Point], direction: Sequence[float]) -> list[Point]:
    """Those whose lambdas are a multiple of `direction`, from small to large."""
    unit = np.divide(direction, math.hypot(*direction))
    found = [point for point in points if math.dist(np.divide(point.parameters.lambdas, point.size), unit) < 1e-12]
    return sorted(found, key=lambda point: point.size)


def _curve(results: Results) -> list[Point]:
    """The candidates on the line through the result or, until there are some, those of the sweep."""
    points = _points(results)
    if not points:
        return []
    result = points.get(results.picks["result"].evaluation.parameters) if "result" in results.picks else None
    sweep = _along(points.values(), next(iter(points.values())).parameters.lambdas)
    through = _along(points.values(), result.parameters.lambdas) if result else []
    return through if len(through) > len(MARKED) else sweep
