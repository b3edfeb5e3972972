"""The plots that a report shows."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from engine.errors import InputError
from engine.files.figures.chart import Chart
from engine.files.figures.pnp import curves_chart, planes_chart
from engine.files.figures.tikhonov import lambda_plane_chart, sweep_chart
from engine.files.workspace import Run, Workspace
from engine.methods.pnp.parameters import PnpParameters
from engine.methods.pnp.planes import PAIRS, plane


def usual_charts(workspace: Workspace) -> list[Chart]:
    """Those that the results suffice for."""
    charts = []
    for run in map(workspace.run, workspace.results):
        for build in _CHARTS[run.settings.method](run) if "result" in run.results.picks else ():
            with suppress(InputError):
                charts.append(build())
    return charts


def _pnp(run: Run) -> Iterator[Callable[[], Chart]]:
    scene, settings, results = run
    centre = results.picks["result"].evaluation.parameters
    assert isinstance(centre, PnpParameters)
    yield partial(curves_chart, results, settings.metric)
    filled = [pair for pair in PAIRS if min(plane(results.evaluations, centre, pair).tried.shape) > 2]
    if len(filled) == len(PAIRS) and results.summary:
        value = results.summary.criterion if scene.truth is None else settings.metric
        yield partial(planes_chart, results, centre, PAIRS, value, settings.metric)


def _tikhonov(run: Run) -> Iterator[Callable[[], Chart]]:
    yield partial(sweep_chart, run.results, run.settings.metric, run.scene.problem.noisy_parts)
    yield partial(lambda_plane_chart, run.results, run.settings.metric)


_CHARTS = {"pnp": _pnp, "tikhonov": _tikhonov}
