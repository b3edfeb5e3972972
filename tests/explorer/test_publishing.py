"""Figures, plots and tables for a paper, from the window."""

import csv
import io
import threading

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from engine.files.figures.comparison import Comparison
from engine.files.figures.layers import Bars, Curve, Note
from engine.files.palette import MARKS
from engine.methods.pnp.parameters import PnpParameters
from engine.records import Evaluation, Pick, Results
from engine.settings import METHODS
from explorer.window.dialogs.paper import PaperDialog
from explorer.window.dialogs.study import StudyChart, StudyDialog
from explorer.window.views.entries import entries
from explorer.window.views.picks import PicksTable
from explorer.window.views.plots.as_chart import as_chart
from explorer.window.widgets import theme
from tests.explorer.driver import LEFT, PLAIN, Key, wait_until


@pytest.fixture
def scored(user, case):
    user.menu("File", "Open truth")
    user.choose_file(case[2])
    user.loaded()
    return user


def previewed(user):
    dialog = user.dialog(PaperDialog)
    wait_until(lambda: not dialog.busy)
    return dialog


def save(user, dialog, path, replace=False):
    user.click(dialog.save_button)
    user.choose_file(path, replace)
    user.settle()


def test_the_image_figure_is_composed_by_clicks_and_drawn_off_the_gui_thread(scored, case, tmp_path, monkeypatch):
    threads, draw = set(), Comparison.draw
    monkeypatch.setattr(Comparison, "draw", lambda *given: threads.add(threading.get_ident()) or draw(*given))
    scored.tune()
    scored.runner.rest()  # so that SURE's image is missing
    scored.press("Ctrl+Shift+E")
    dialog = scored.dialog(PaperDialog)
    scored.select(dialog.preset, "One column")
    scored.type(dialog.dpi, 127)
    (item,) = dialog.images.findItems("PnP, SURE", Qt.MatchFlag.MatchExactly)
    scored.click(dialog.images.viewport(), dialog.images.visualItemRect(item).center())
    QTest.keyClick(dialog.images, Key.Key_Space)
    QTest.keyClick(dialog.images, Key.Key_F2)
    QTest.keyClicks(editor := dialog.images.indexWidget(dialog.images.currentIndex()), "Stein's $")
    QTest.keyClick(editor, Key.Key_Return)
    wait_until(lambda: not dialog.busy and len(dialog.proof.drawing.panels) == 4 and dialog.save_button.isEnabled())
    panels = dialog.proof.drawing.panels
    assert [panel.title for panel in panels] == ["Truth", "Measured", "PnP", "Stein's $"]
    assert panels[3].scores == scored.state.pick(("pnp", "sure")).scores

    frame, (left, top, width, height) = dialog.preview.frame, dialog.proof.rendered.image_panels[1]
    at = frame.left() + (left + 0.25 * width) * frame.width(), frame.top() + (top + 0.75 * height) * frame.height()
    QTest.mouseClick(dialog.preview, LEFT, PLAIN, QPoint(*map(round, at)))
    scored.type(dialog.zoom_side, 8)
    assert previewed(scored).proof.drawing.zoom == (20, 4, 8, 8)

    save(scored, dialog, tmp_path / "figure.png")
    assert Image.open(tmp_path / "figure.png").width == 440 and "Saved" in dialog.status.text()
    save(scored, dialog, tmp_path / "figure.bmp")
    assert "must end in" in dialog.status.text()
    assert threads and threading.get_ident() not in threads

    scored.click(dialog.close_button)
    scored.menu("File", "Export image")
    assert (previewed(scored).page.width, previewed(scored).page.dpi) == (88, 127)


def test_plots_tables_and_the_report_are_exported(scored, tmp_path):
    results = scored.tune()
    scored.settle(background=True)
    scored.menu("File", "Export plot", "The six planes")
    dialog = previewed(scored)
    assert len(dialog.proof.drawing.graphs) == 6
    scored.select(dialog.graphs, "Only (e)")
    scored.type(dialog.page_height, 50.8)
    save(scored, previewed(scored), tmp_path / "plane.svg")
    (graph,) = dialog.proof.drawing.graphs
    assert "mu_0" in graph.x.label and "lambda" in graph.y.label
    assert 'height="144pt"' in (tmp_path / "plane.svg").read_text("utf-8")
    scored.type(dialog.font_size, 30)
    assert "do not fit" in previewed(scored).status.text() and not dialog.save_button.isEnabled()
    scored.click(dialog.close_button)

    for entry, name in (("Export eval", "all"), ("Export table", "picks.tex"), ("Export HTML", "page")):
        scored.menu("File", entry)
        scored.choose_file(tmp_path / name)
        scored.settle()
    rows = list(csv.DictReader(io.StringIO((tmp_path / "all.csv").read_text("utf-8-sig"))))
    assert len(rows) == len(results.evaluations)
    assert sorted(" ".join(row["picked_by"] for row in rows).split()) == sorted(results.picks)
    assert "  Oracle & " in (tmp_path / "picks.tex").read_text("utf-8")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "pnp-explorer tune" in page and "Side by side: Truth; Measured; PnP" in page and "iteration" in page

    table = scored.window.views.picks
    scored.click(table.viewport(), table.visualItemRect(table.item(0, 0)).center())
    scored.press("Ctrl+C")
    copied = {row["Pick"]: row for row in csv.DictReader(io.StringIO(QApplication.clipboard().text()), delimiter="\t")}
    assert (
        len(copied) == table.rowCount()
        and float(copied["Oracle"]["PSNR (dB)"]) == results.picks["oracle"].scores["psnr"]
    )


def test_any_plot_is_read_as_data_in_the_light_colours(qtbot):
    chart = StudyChart()
    qtbot.addWidget(chart)
    chart.rows = [
        {
            "image": "a",
            "operator": "$k$.png",
            "criterion": "gcv",
            "ssim": 0.8,
            "psnr": 30,
            "nmse": 0,
            "seconds": 1,
            "denoiser_passes": 1,
        }
    ]
    theme.apply(dark=True)
    try:
        chart.refresh()
        decades = chart.add_plot(0, 1, "<One>", log_y=True)
        decades.plot([1, 2], [10.0, 1000.0], pen=theme.pen("sure"))
        bars, curves = as_chart(chart).graphs
    finally:
        theme.apply(dark=False)
    bar, note = bars.layers
    assert isinstance(bar, Bars) and bar.top == [0.8] and bar.label == "GCV"
    assert isinstance(note, Note) and note.text == "0.800" and bars.x.names == {0: r"\$k\$.png"}
    (curve,) = curves.layers
    assert (
        isinstance(curve, Curve) and np.allclose(curve.y, [10, 1000]) and curve.colour.startswith(MARKS["sure"].light)
    )
    assert curves.title == "<One>" and curves.y.is_log


@pytest.mark.parametrize("spare", [0, 120, 700])
def test_the_oracles_rows_are_whole_at_any_height(qtbot, spare):
    pick = Pick(Evaluation(PnpParameters(2, 0.1, 1.5, 1e-4), {"psnr": 30, "ssim": 0.9}))
    runs = {
        name: Results(picks=dict.fromkeys(("result", *each.criteria[1:], "oracle"), pick))
        for name, each in METHODS.items()
    }
    table = PicksTable()
    qtbot.addWidget(table)
    table.show()
    table.resize(300, 100)
    table.set_entries(entries(runs, {}))
    table.resize(300, table.minimumSizeHint().height() + spare)
    QApplication.processEvents()
    oracles = [table.item(row, 0) for row, entry in enumerate(table.entries) if entry.mark == "oracle"]
    assert len(oracles) == 2 and all(table.viewport().rect().contains(table.visualItemRect(each)) for each in oracles)


def test_study_opens_on_the_data_and_the_model_in_use(scored, case):
    scored.menu("Run", "Study")
    dialog = scored.dialog(StudyDialog)
    assert (dialog.images.lines, dialog.operators.lines) == ([str(case[2])], [str(case[1])])
    assert dialog.borders.currentData() == "real"
    QTest.keyClick(dialog, Key.Key_Escape)

    assert scored.dialog() is None
    scored.select(scored.window.image.source, "Brain")
    scored.loaded()
    scored.menu("Run", "Study")
    dialog = scored.dialog(StudyDialog)
    assert dialog.kind.buttons["mri"].isChecked() and dialog.noise.value() == 0.02
    assert (dialog.images.lines, dialog.operators.lines) == (["sample:brain"], ["radial:0.2"])
