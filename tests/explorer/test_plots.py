import math
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QApplication, QWidget

from engine.files.figures.bands import Bands, bridged
from engine.files.palette import MARKS
from engine.methods.pnp.parameters import PnpParameters
from engine.records import Evaluation, Pick, Results, Summary
from engine.settings import METHODS
from explorer.window.views.plots.axis import Axis, number_text
from explorer.window.views.plots.markers import UPRIGHT, set_apart
from explorer.window.views.pnp.curves import Curves
from explorer.window.views.pnp.landscape import Landscape
from explorer.window.views.pnp.series import SeriesIndex
from explorer.window.views.stage import Stage
from explorer.window.views.tikhonov.learning import excess_over
from explorer.window.views.tikhonov.spectrum import Filters
from explorer.window.widgets import theme

BEST = PnpParameters(4, 1e-2, 1.5, 1e-4)
ORACLE = replace(BEST, lam=1e-3)


def distance(a, b):
    logs = math.log10(a.mu0 / b.mu0) ** 2 + math.log10(a.lam / b.lam) ** 2
    return logs + (a.alpha - b.alpha) ** 2 + 0.1 * (a.iterations - b.iterations) ** 2


def evaluated(parameters):
    """Bowls: the criteria are lowest at BEST, and SSIM is highest at ORACLE. The smallest lambda diverges."""
    gcv = math.nan if parameters.lam < 2e-6 else 1e-4 * (1 + distance(parameters, BEST))
    ssim = math.nan if math.isnan(gcv) else 0.9 - 0.02 * distance(parameters, ORACLE)
    return Evaluation(parameters, {"gcv": gcv, "sure": gcv - 1.2e-4, "ssim": ssim, "psnr": 30 * ssim})


def bowls():
    points = product((1e-3, 1e-2, 1e-1), (1.2, 1.5, 2), (1e-6, 1e-5, 1e-4, 1e-3, 1e-2), range(1, 7))
    evaluations = [evaluated(PnpParameters(k, mu0, alpha, lam)) for mu0, alpha, lam, k in points]
    picks = {"result": Pick(evaluated(BEST)), "oracle": Pick(evaluated(ORACLE))}
    return Results(evaluations, picks, Summary("gcv", "", 0.01, True, "cpu"))


@pytest.fixture
def results():
    return bowls()


@pytest.fixture
def shown(qtbot, results):
    def show(widget):
        qtbot.addWidget(widget)
        widget.resize(560, 380)
        widget.set_results(results)
        widget.show()
        QApplication.processEvents()
        getattr(widget, "figure", widget).refresh()
        QApplication.processEvents()
        return widget

    return show


@pytest.fixture
def themes(qapp):
    theme.apply(dark=False)
    yield theme.apply
    theme.apply(dark=False)


def on_screen(figure, plot, x, y):
    return figure.mapFromScene(plot.vb.mapViewToScene(QPointF(x, y)))


def linear(colour):
    values = np.array(QColor(colour).getRgbF()[:3])
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def contrast(first, second):
    darker, lighter = sorted(linear(colour) @ (0.2126, 0.7152, 0.0722) + 0.05 for colour in (first, second))
    return lighter / darker


@pytest.mark.parametrize("colours", [theme.LIGHT, theme.DARK])
def test_text_and_marks_have_the_contrast_that_wcag_asks(colours):
    for text, ground in product((colours.text, colours.muted, colours.accent), (colours.window, colours.surface)):
        assert contrast(text, ground) >= 4.5
    assert contrast("white", colours.fill) >= 4.5
    assert all(contrast(mark[colours.dark], colours.surface) >= 3 for mark in MARKS.values())


@pytest.mark.parametrize("method", METHODS)
def test_criteria_differ_in_shape_as_well_as_colour(method):
    for first, second in combinations((MARKS[name] for name in (*METHODS[method].criteria, "oracle", "manual")), 2):
        assert all(a != b for a, b in zip(first, second, strict=True))


def test_plots_follow_the_theme(shown, themes):
    curves = shown(Curves())
    size = curves.font().pointSizeF()
    themes(dark=True, presentation=True)
    assert curves.font().pointSizeF() > 1.2 * size
    curves.refresh()
    assert curves.grab().toImage().pixelColor(1, 1) == QColor(theme.DARK.surface)
    assert curves.tracks["gcv"].bold.opts["pen"].color() == QColor(MARKS["gcv"].dark)


def test_numbers_and_ticks_are_round_and_distinct(qapp):
    assert list(map(number_text, (0.01234, -1.234e-5, 1e6, 0, math.nan))) == ["0.0123", "−1.23·10⁻⁵", "10⁶", "0", "–"]
    axis = Axis("bottom")
    axis.setLogMode(True)
    for low, high in ((1e-30, 1e9), (1e-5, 10), (2e-4, 9e-4), (4.01e-4, 4.03e-4)):
        [(_, ticks)] = axis.tickValues(math.log10(low), math.log10(high), 300)
        assert 2 <= len(set(axis.tickStrings(ticks, 1, 1))) == len(ticks) <= 8


def test_curves_show_the_results_run_with_its_best_iteration_and_negative_sure(qtbot, shown):
    curves = shown(Curves())
    assert list(curves.tracks) == ["gcv", "sure", "psnr"]
    assert [track.best_iteration for track in curves.tracks.values()] == [4, 4, 4]
    sure = curves.tracks["sure"]
    assert sure.bold.getData()[1][3] == pytest.approx(-2e-5)
    assert sure.plot.viewRange()[1][0] < -2e-5
    with qtbot.waitSignal(curves.point_chosen) as chosen:
        qtbot.mouseClick(curves.viewport(), Qt.LeftButton, pos=on_screen(curves, sure.plot, 2, 0))
    assert chosen.args == [replace(BEST, iterations=2)]


def test_curves_grow_live_leave_gaps_and_forget_an_old_run(qtbot, shown):
    curves, live = shown(Curves()), Results()
    for k, gcv in enumerate((1e3, 1.0, math.inf, 1e-3), start=1):
        live.evaluations.append(Evaluation(replace(BEST, iterations=k), {"gcv": gcv}))
        curves.set_results(live)
    qtbot.waitUntil(lambda: list(curves.tracks) == ["gcv"] and not curves.is_drawing)
    assert curves.tracks["gcv"].bold.getData()[1][:4] == pytest.approx([3, 0, math.nan, -3], nan_ok=True)
    curves.set_results(None)
    qtbot.waitUntil(lambda: bool(curves.message))


def test_a_figure_is_built_when_first_shown_and_goes_on_after_being_hidden(qtbot):
    figure = Filters()
    qtbot.addWidget(figure)
    assert not figure.parts()
    figure.show()
    figure.step()
    figure.hide()
    assert list(figure.parts()) == ["factors"] and not figure.is_drawing
    figure.show()
    qtbot.waitUntil(lambda: bool(figure.message))
    assert list(figure.parts()) == ["factors", "picard"]


@pytest.mark.parametrize("sign", [1, -1])
def test_levels_show_the_hilltop_beside_a_cliff(sign):
    hill = 0.9 - 0.03 * np.linspace(0, 1, 20) ** 2
    bands = Bands.of(sign * np.concatenate([hill, np.full(30, -1e6), [np.nan]]), higher_is_better=sign > 0)
    levels = sign * np.array(bands.levels)
    assert (np.diff(levels) > 0).all()
    assert np.count_nonzero((levels > hill.min()) & (levels < hill.max())) >= 3


def test_untried_points_are_bridged_but_diverged_ones_stay_gaps():
    nan = math.nan
    values = np.array([[0, nan, 4], [nan, nan, nan], [4, nan, 8]])
    tried = np.isfinite(values)
    xs, ys = np.array([0, 1, 4]), np.arange(3)
    assert bridged(xs, ys, values, tried).tolist() == [[0, 1, 4], [2, 3, 6], [4, 5, 8]]
    tried[1, 1] = True
    assert np.argwhere(np.isnan(bridged(xs, ys, values, tried))).tolist() == [[1, 1]]


def test_the_landscape_paints_the_hilltop_and_marks_each_best(shown):
    landscape = shown(Landscape())
    figure = landscape.figure
    [plot] = figure.plots
    assert {name: best.parameters for name, best in plot.bests.items()} == {"gcv": BEST, "sure": BEST, "oracle": ORACLE}
    image = figure.viewport().grab().toImage()
    top, slope, gap = (image.pixelColor(on_screen(figure, plot, -1.75, y)) for y in (-3.1, -4.8, -5.5))
    assert top.lightness() < slope.lightness() < gap.lightness() == 255


def test_pointing_reads_the_landscape_and_a_click_or_enter_chooses(qtbot, shown, results):
    landscape = shown(Landscape())
    figure = landscape.figure
    with qtbot.waitSignal(landscape.point_chosen) as chosen:
        qtbot.mouseClick(figure.viewport(), Qt.LeftButton, pos=on_screen(figure, figure.plots[0], -1.1, -3.1))
    assert chosen.args == [replace(ORACLE, mu0=0.1)]
    assert landscape.readout.text().startswith("μ₀ = 0.1, λ = 0.001:  PSNR 26.4 · SSIM 0.88 ")
    for _ in range(3):
        qtbot.keyClick(figure, Qt.Key.Key_Down)
    assert landscape.readout.text().endswith("diverged")
    with qtbot.waitSignal(landscape.point_chosen) as chosen:
        qtbot.keyClick(figure, Qt.Key.Key_Return)
    assert chosen.args[0].lam == 1e-6
    results.picks["manual"] = Pick(evaluated(chosen.args[0]))
    figure.refresh()
    assert figure.plots[0].picks["manual"].parameters == chosen.args[0]


def test_six_planes_through_the_oracle(qtbot, shown):
    landscape = shown(Landscape())
    for choice in (landscape.pair_choice, landscape.centre_choice):
        with qtbot.waitSignal(landscape.planes_wanted):
            qtbot.keyClick(choice, Qt.Key.Key_End)
    assert landscape.centre == ORACLE and len(landscape.pairs) == 6
    qtbot.waitUntil(lambda: len(landscape.figure.plots) == 6 and landscape.figure.plots[-1].plane is not None)
    assert all(plot.contours.shapes and plot.bests["oracle"].parameters == ORACLE for plot in landscape.figure.plots)


def test_without_a_truth_the_landscape_fills_in_with_the_deciding_criterion(shown, results):
    landscape, live = shown(Landscape()), Results(picks={"result": results.picks["result"]}, summary=results.summary)
    plane = [each for each in results.evaluations if replace(each.parameters, mu0=1e-2, lam=1e-4) == BEST]
    drawn = []
    for each in plane:
        live.evaluations.append(replace(each, values={"gcv": each.values["gcv"]}))
        landscape.set_results(live)
        landscape.figure.refresh()
        landscape.grab()
        drawn.append(bool(landscape.figure.plots[0].contours.shapes))
    assert landscape.figure.key.title == "GCV" and not landscape.centre_choice.isEnabled()
    assert not any(drawn[:5]) and all(drawn[8:])


def test_scores_against_a_truth_that_was_taken_away_leave_the_plots():
    early, runs = Evaluation(BEST, {"gcv": 1.0}), SeriesIndex()
    runs.follow(Results([early, evaluated(ORACLE)]))
    runs.follow(Results([early, Evaluation(ORACLE, {"gcv": 2.0})]))
    assert runs.names == {"gcv"}


def test_markers_that_coincide_move_apart_within_the_plot_and_keep_their_lambda():
    spots = {"gcv": QPointF(50, 95), "sure": QPointF(50, 95), "oracle": QPointF(52, 94), "lcurve": QPointF(80, 95)}
    places = set_apart(spots, 12, QRectF(0, 0, 100, 100), UPRIGHT)
    assert places.pop("lcurve") == spots["lcurve"]
    assert [place.x() for place in places.values()] == pytest.approx([50, 50, 52])
    assert min(np.diff([*sorted(place.y() for place in places.values()), 95])) >= 12


def test_errors_of_rounding_are_not_told_apart():
    assert excess_over(1.6e-13, 1.5e-13) == 0 and excess_over(0.02, 0.021) == pytest.approx(0.05)


def test_a_tab_that_is_renamed_while_hidden_has_room_for_its_title(qtbot):
    qtbot.addWidget(stage := Stage(QWidget(), {"pattern": QWidget()}))
    stage.offer("pattern", "Kernel")
    stage.show()
    stage.tabs.hide()
    stage.offer("pattern", title := "Trajectory and coils")
    stage.tabs.show()
    assert stage.tabs.tabBar().tabRect(0).width() > stage.fontMetrics().horizontalAdvance(title)
