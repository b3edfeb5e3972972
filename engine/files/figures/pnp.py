"""PnP's plots for paper: the criteria against the iteration, and the planes of the paper's figures 4 and 5."""

from collections.abc import Sequence

import numpy as np

from engine.errors import InputError
from engine.files.figures.chart import Chart, Graph, Scale
from engine.files.figures.layers import AXIS_LABELS, Contours, Curve, Markers, colour_of
from engine.files.figures.numbers import number
from engine.methods.pnp.parameters import AXES, Axis, PnpParameters, Schedule
from engine.methods.pnp.planes import Pair, plane
from engine.records import Evaluation, Results, best_of, judge_of
from engine.settings import LABELS, METRICS, Metric, Parameters

SYMBOLS: dict[Axis, str] = {"iterations": "K", "mu0": r"\mu_0", "alpha": r"\alpha", "lam": r"\lambda"}
MEANINGS: dict[Axis, str] = {"iterations": "Iterations", "mu0": "First penalty", "alpha": "Growth", "lam": "Weight"}
NO_CURVES = "the criteria have not been computed over the iterations"
LOG_FROM = 8  # the ratio of largest to smallest value from which an axis is logarithmic


def curves_chart(results: Results, metric: Metric, focus: Parameters | None = None) -> Chart:
    """Every iteration of the schedule of `focus`, or else of the result: a graph for each criterion."""
    runs: dict[Schedule, dict[int, Evaluation]] = {}
    for each in results.evaluations:
        if isinstance(each.parameters, PnpParameters):
            runs.setdefault(each.parameters.schedule, {})[each.parameters.iterations] = each
    wanted = [focus, *(pick.evaluation.parameters for name, pick in results.picks.items() if name == "result")]
    known = [each for each in wanted if isinstance(each, PnpParameters) and each.schedule in runs]
    if not known:
        raise InputError(NO_CURVES)
    through, run = known[0], runs[known[0].schedule]
    iterations, graphs = sorted(run), []
    for name in (*_criteria(results), "oracle"):
        judge = judge_of(name, metric)
        if len(run) < 2 or (best := best_of(run.values(), judge)) is None:
            continue
        values = np.array([run[k].values.get(judge, np.nan) for k in iterations])
        values[~np.isfinite(values)] = np.nan
        is_log = judge not in METRICS and 0 < LOG_FROM * np.nanmin(values) < np.nanmax(values)
        at = next(k for k, each in run.items() if each is best)
        layers = Curve(np.array(iterations), values, colour_of(name)), Markers({name: (at, best.values[judge])})
        scales = Scale("Iteration $k$", is_whole=True), Scale(AXIS_LABELS[judge], bool(is_log))
        graphs.append(Graph(*scales, layers, f"Best at $k = {at}$"))
    if not graphs:
        raise InputError(NO_CURVES)
    held = _values(through, AXES[1:])
    return Chart("Criteria against the iteration", graphs, f"PnP-{through.algorithm.upper()} with {held}")


def planes_chart(results: Results, centre: PnpParameters, pairs: Sequence[Pair], value: str, metric: Metric) -> Chart:
    """Contours of `value` over each pair of parameters, with the other two held at those of `centre`."""
    result = results.picks["result"].evaluation.parameters
    judges = {name: judge_of(name, metric) for name in (*_criteria(results, value), "oracle")}
    graphs = []
    for pair in pairs:
        found = plane(results.evaluations, centre, pair)
        marked = {name: best.parameters for name, judge in judges.items() if (best := found.best(judge))}
        if any(each.parameters == result for each in found.points.values()):
            marked["result"] = result
        spots = {name: (getattr(each, pair[0]), getattr(each, pair[1])) for name, each in marked.items()}
        contours = Contours(np.array(found.xs), np.array(found.ys), found.values(value), found.tried, value)
        markers = Markers(spots, LABELS | {"result": "Overall pick"})
        held = _values(centre, [axis for axis in AXES if axis not in pair])
        graphs.append(Graph(_scale(pair[0]), _scale(pair[1]), (contours, markers), held))
    return Chart("Landscape", graphs, "Each criterion's best within the plane")


def _criteria(results: Results, *more: str) -> list[str]:
    deciding = (results.summary.criterion,) if results.summary else ()
    return [name for name in dict.fromkeys(("gcv", "sure", "heldout", *deciding, *more)) if name not in METRICS]


def _scale(axis: Axis) -> Scale:
    return Scale(f"{MEANINGS[axis]} ${SYMBOLS[axis]}$", is_log=axis in ("mu0", "lam"), is_whole=axis == "iterations")


def _values(parameters: PnpParameters, axes: Sequence[Axis]) -> str:
    return ", ".join(f"${SYMBOLS[axis]} = {number(getattr(parameters, axis))}$" for axis in axes)
