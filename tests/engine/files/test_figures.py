import csv
import io
import re
from dataclasses import replace
from itertools import combinations, product
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import colormaps
from matplotlib.text import Text
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio

from engine.errors import InputError
from engine.files.figures.chart import Chart, Graph, Scale
from engine.files.figures.comparison import Comparison
from engine.files.figures.layers import Contours, Curve, Markers
from engine.files.figures.page import Page, render, save_figure
from engine.files.figures.panels import subjects, usual_subjects
from engine.files.figures.pnp import planes_chart
from engine.files.picks import all_standings, as_latex, for_spreadsheet
from engine.files.reports import save_evaluations
from engine.files.workspace import Pin, Workspace
from engine.methods.picks import scored
from engine.methods.pnp.parameters import PnpParameters
from engine.methods.pnp.planes import PAIRS
from engine.problem import BlurProblem, Region
from engine.records import Evaluation, Pick, Results, Summary
from engine.scene import Recipe, Scene
from engine.settings import Settings

CENTRE = PnpParameters(2, 1e-2, 1.5, 1e-4)
DRAFT = Page(dpi=60)
AWKWARD = r"=50% of $a_1$ & \x"


def workspace_of(shape=(32, 48), has_truth=True):
    """The result is 0.02 too bright, the oracle 0.01 too dark, and the measurement 0.2 too bright."""
    truth = np.random.default_rng(0).uniform(0.2, 0.7, shape).astype(np.float32)
    scene = Scene(Recipe("photo.npy"), BlurProblem(truth + 0.2, np.ones((3, 3)) / 9), truth if has_truth else None)

    def pick(offset, iterations):
        evaluation = Evaluation(replace(CENTRE, iterations=iterations), {"gcv": 1.0})
        return scored(Pick(evaluation, truth + offset, final=True), scene.truth)

    picks = {"result": pick(0.02, 2)} | ({"oracle": pick(-0.01, 3)} if has_truth else {})
    return Workspace(scene, results={"pnp": Results([], picks, Summary("gcv", "", 0.01, True, "cpu"))})


def drawn(drawing, page=DRAFT):
    """The matplotlib figure, and the boxes of its texts as they were rendered."""
    found = {}

    class Watched:
        def draw(self, figure, page):
            drawing.draw(figure, page)
            figure.canvas.mpl_connect("draw_event", lambda _: found.update(figure=figure, boxes=boxes(figure)))

    def boxes(figure):
        titles = [text for axes in figure.axes for text in axes.get_children() if isinstance(text, Text)]
        labels = [axis.label for axes in figure.axes if axes.axison for axis in (axes.xaxis, axes.yaxis)]
        texts = [*figure.texts, *titles, *labels, *(text for legend in figure.legends for text in legend.texts)]
        return [(text.get_text(), text.get_window_extent()) for text in texts if text.get_text()]

    render(Watched(), page)
    return found["figure"], found["boxes"]


def assert_legible(figure, boxes):
    page = figure.bbox.padded(1.5)
    assert [text for text, box in boxes if not (page.contains(*box.min) and page.contains(*box.max))] == []
    assert [(a, b) for (a, one), (b, other) in combinations(boxes, 2) if one.padded(-1.5).overlaps(other)] == []


@pytest.mark.parametrize("shape", [(32, 48), (48, 32, 3), (200, 16)])
def test_error_maps_share_one_scale_that_suits_the_results(shape):
    comparison = Comparison.of(list(subjects(workspace_of(shape)).values()))
    comparison = replace(comparison, zoom=None, error_limit=0.04)
    figure, boxes = drawn(comparison)
    _kernel, *maps = (np.asarray(axes.images[0].get_array())[0, 0, :3] for axes in figure.axes[4:8])
    expected = colormaps["inferno"](np.array([1, 0.5, 0.25]), bytes=True)[:, :3]
    assert np.allclose(maps, expected, atol=4)
    assert 0.02 <= Comparison.of(usual_subjects(workspace_of(shape))).error_limit <= 0.03
    texts = " ".join(text for text, _ in boxes)
    assert all(part in texts for part in ("(a) Truth", "(d) PnP, Oracle", "PSNR 33.98 dB", "PSNR 40.00 dB", "Kernel"))
    assert_legible(figure, boxes)


def test_without_a_truth_there_are_no_scores_or_maps_and_the_inset_is_the_framed_part():
    workspace = workspace_of(has_truth=False)
    figure, boxes = drawn(replace(Comparison.of(usual_subjects(workspace)), zoom=Region(2, 3, 6, 8)))
    assert [text for text, _ in boxes] == ["(a) Measured", "(b) PnP"] and len(figure.axes) == 2
    (inset,) = figure.axes[1].child_axes
    assert np.allclose(inset.images[0].get_array()[..., 0], 255 * workspace.results["pnp"].image[2:8, 3:11], atol=2)
    assert not inset.bbox.overlaps(figure.axes[1].patches[0].get_window_extent())


def test_a_pick_of_the_tuning_region_crops_the_others_and_their_scores():
    workspace, region = workspace_of(), Region(8, 10, 16, 20)
    picks, truth = workspace.results["pnp"].picks, workspace.scene.truth
    picks["result"].image[region.slices] += 0.05
    picks["oracle"] = replace(picks["oracle"], image=picks["oracle"].image[region.slices], region=region, scores={})
    comparison = Comparison.of(list(subjects(workspace).values()))
    assert comparison.region == region and {panel.image.shape for panel in comparison.panels} == {(16, 20)}
    expected = peak_signal_noise_ratio(truth[region.slices], picks["result"].image[region.slices], data_range=1)
    assert comparison.panels[2].scores["psnr"] == pytest.approx(expected, abs=0.01)
    with pytest.raises(InputError, match="must lie within"):
        replace(comparison, zoom=Region(0, 0, 8, 8))


def test_many_long_names_wrap_and_stay_text_in_one_column():
    workspace = workspace_of()
    pin = Pin(workspace.results["pnp"].picks["result"], workspace.scene, Settings())
    workspace.pins = dict.fromkeys((AWKWARD, "PnP #2, a-kernel-with-a-very-long-file-name.npy"), pin)
    figure, boxes = drawn(Comparison.of(list(subjects(workspace).values())), Page(88, dpi=150))
    assert AWKWARD in " ".join(text for text, _ in boxes)
    assert_legible(figure, boxes)


def test_every_format_has_the_size_asked_for_and_a_pdf_embeds_truetype(tmp_path):
    line = Curve(np.arange(3), np.arange(3), "black", "Line")
    chart, page = Chart("Test", [Graph(Scale("x"), Scale("y"), [line])]), Page(101.6, 50.8, "serif", 9, 100)
    for ending in ("png", "svg", "PDF"):
        save_figure(tmp_path / f"plot.{ending}", chart, page)
    assert Image.open(tmp_path / "plot.png").size == (400, 200)
    assert ElementTree.parse(tmp_path / "plot.svg").getroot().get("width") == "288pt"
    pdf = (tmp_path / "plot.PDF").read_bytes()
    assert re.search(rb"MediaBox \[ 0 0 288 144 \]", pdf) and b"FontFile2" in pdf and b"Type3" not in pdf
    for name, bad in (
        ("plot.jpg", page),
        ("a.png", replace(page, font="No such font")),
        ("a.png", Page(30, 30, font_size=30)),
    ):
        with pytest.raises(InputError):
            save_figure(tmp_path / name, chart, bad)
    assert len(list(tmp_path.iterdir())) == 3


def test_a_pdf_is_laid_out_by_its_own_measure_of_the_text():
    line = Curve(np.array([1, 30]), np.array([1, 300]), "black")
    chart, edges = Chart("", [Graph(Scale("x"), Scale(r"Penalty $\|Lx\|$", is_log=True), [line])]), []

    class Watched:
        def draw(self, figure, page):
            chart.draw(figure, page)
            label = figure.axes[0].yaxis.label
            figure.canvas.mpl_connect("draw_event", lambda event: edges.append(label.get_window_extent(event.renderer)))

    render(Watched(), Page(), ".pdf")
    assert edges[-1].x0 >= 0


def test_the_six_planes_mark_each_criterions_best_within_the_plane_and_the_overall_pick():
    results = workspace_of().results["pnp"]
    for k, mu0, alpha, lam in product((1, 2, 3), (1e-3, 1e-2, 1e-1), (1.2, 1.5, 1.8), (1e-5, 1e-4, 1e-3)):
        psnr = 30 - (k - 3) ** 2 - (np.log10(mu0) + 2) ** 2 - alpha - (np.log10(lam) + 4) ** 2
        results.evaluations.append(
            Evaluation(PnpParameters(k, mu0, alpha, lam), {"gcv": k + mu0 + alpha + lam, "psnr": psnr})
        )
    chart = planes_chart(results, CENTRE, PAIRS, "psnr", "psnr")
    contours, markers = chart.graphs[0].layers
    assert isinstance(contours, Contours) and isinstance(markers, Markers)
    assert markers.spots == {"gcv": (1, 1e-3), "oracle": (3, 1e-2), "result": (2, 1e-2)}
    figure, boxes = drawn(chart, Page(dpi=100))
    assert figure.axes[0].get_gridspec().get_geometry() == (2, 3)
    assert [text for text, _ in boxes].count("PSNR (dB)") == 6 and "Overall pick" in dict(boxes)
    assert_legible(figure, boxes)


def test_the_picks_table_keeps_names_as_text_and_leaves_provisional_scores_out():
    workspace = workspace_of()
    picks = workspace.results["pnp"].picks
    picks["gcv"] = Pick(Evaluation(CENTRE, {"psnr": 55.0, "ssim": 1.0}))
    workspace.pins = {
        AWKWARD: Pin(replace(picks["result"], scores={"psnr": 20, "ssim": 0.5}), workspace.scene, Settings())
    }
    standings = all_standings(workspace)
    result, gcv, _, pin = csv.DictReader(io.StringIO(for_spreadsheet(standings, "psnr")), delimiter="\t")
    assert float(result["Gap (dB)"]) == pytest.approx(-6.02, abs=0.01) and float(result["lam"]) == 1e-4
    assert gcv["PSNR (dB)"] == "" and pin["Pick"] == "'" + AWKWARD

    latex = as_latex(standings, "psnr")
    assert r"Result & $2$ & $0.01$ & $1.5$ & $10^{-4}$ & \textbf{33.98}" in latex and " 40.00 " in latex
    assert r"=50\% of \$a\_1\$ \& \textbackslash{}x" in latex and "55" not in latex
    columns = len(re.search(r"\{tabular\}\{@\{\}(\w+)@", latex)[1])
    assert {line.count(" & ") + 1 for line in latex.splitlines() if " & " in line} == {columns}
    assert latex.count(rf"\multicolumn{{{columns}}}{{@{{}}l}}{{\emph{{PnP-HQS}}}}") == 1


def test_the_evaluations_mark_every_pick_even_one_that_was_only_applied(tmp_path):
    workspace = workspace_of()
    results = workspace.results["pnp"]
    results.evaluations = [results.picks["result"].evaluation, Evaluation(replace(CENTRE, iterations=9), {"gcv": 2.0})]
    results.picks["gcv"] = results.picks["result"]
    save_evaluations(tmp_path / "all.csv", workspace)
    rows = csv.DictReader(io.StringIO((tmp_path / "all.csv").read_text("utf-8-sig")))
    assert [(row["picked_by"], row["iterations"]) for row in rows] == [("result gcv", "2"), ("", "9"), ("oracle", "3")]
