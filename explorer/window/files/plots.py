"""Which chart stands for a plot on paper. The main ones are built afresh from the results."""

from functools import partial

from engine.files.figures.pnp import curves_chart, planes_chart
from engine.files.figures.tikhonov import lambda_plane_chart, sweep_chart
from engine.methods.pnp.planes import Pair
from explorer.window.dialogs.plot import Charting
from explorer.window.views.plots.as_chart import as_chart
from explorer.window.views.plots.figure import Figure
from explorer.window.views.pnp.curves import Curves
from explorer.window.views.pnp.landscape import Planes
from explorer.window.views.results import ResultViews
from explorer.window.views.tikhonov.criteria import CriteriaPlots, TwoLambdaContours

OF_RESULTS = (Curves, Planes, CriteriaPlots, TwoLambdaContours)


def chart_for(figure: Figure, views: ResultViews) -> Charting:
    if not isinstance(figure, OF_RESULTS) or not views.isAncestorOf(figure):
        chart = as_chart(figure)
        return lambda: chart
    workspace = views.state.snapshot()
    metric, pnp, tikhonov = workspace.settings.metric, workspace.run("pnp").results, workspace.run("tikhonov").results
    if isinstance(figure, Planes):
        return planes_of(views, figure.pairs)
    if isinstance(figure, Curves):
        shown = views.state.pick(views.shown)
        return partial(curves_chart, pnp, metric, shown.evaluation.parameters if shown else None)
    if isinstance(figure, CriteriaPlots):
        return partial(sweep_chart, tikhonov, metric, workspace.scene.problem.noisy_parts)
    return partial(lambda_plane_chart, tikhonov, metric)


def planes_of(views: ResultViews, pairs: tuple[Pair, ...]) -> Charting:
    """Of the value, and about the centre, that the landscape shows."""
    planes, workspace = views.landscape.figure, views.state.snapshot()
    assert planes.centre is not None
    results = workspace.run("pnp").results
    return partial(planes_chart, results, planes.centre, pairs, planes.value, workspace.settings.metric)
