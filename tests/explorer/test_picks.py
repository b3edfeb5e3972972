"""The picks compare fairly, in the engine, in every export and in the window; and what goes with a result."""

import csv
import json
import shlex
from dataclasses import replace
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QApplication

import engine.scene
import engine.tuning
from engine.files.workspace import load_workspace
from engine.judging.scores import score
from engine.judging.standings import standings
from engine.methods.picks import finish_picks
from engine.methods.tikhonov.parameters import TikhonovParameters
from engine.models.blur.model import BlurModel
from engine.problem import BlurProblem, Flaw
from engine.records import Evaluation, Pick, Results, Update
from explorer.cli import main
from explorer.window.views.images.area import ImageArea
from explorer.window.views.images.canvas import FLAW
from explorer.window.views.picks import GAP, PSNR, SSIM
from tests.explorer.driver import wait_until, write_case

GRID = "--grid-mu0 0.01,0.1,2 --grid-alpha 1.5,1.5,1 --grid-lambda 1e-4,1e-3,2 --grid-iterations 3"
TUNE = "tune photo.npy --kernel photo-kernel.npy --out x.npy"
SCORED = f"{TUNE} --truth photo-truth.npy --report r.json"
WARNING = "This did not work: the kernel may be turned."


def run(line):
    return main(shlex.split(line))


def table(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def report():
    return json.loads(Path("r.json").read_text("utf-8"))


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setattr("engine.files.reports.usual_charts", lambda _: [])  # slow, and tested with the figures
    monkeypatch.chdir(tmp_path)
    write_case(tmp_path, 48)
    Path("in").mkdir()
    np.save("in/a.npy", np.load("photo.npy"))


@pytest.fixture
def failing(monkeypatch):
    """Every tuning ends with a warning."""
    tune = engine.tuning.tune

    def warned(*arguments, **options):
        results = Results()
        for update in tune(*arguments, **options):
            results.absorb(update)
            yield update
        yield Update("Done", 1, summary=replace(results.summary, warning=WARNING))

    monkeypatch.setattr(engine.tuning, "tune", warned)


@pytest.fixture
def flawed(monkeypatch):
    """Every blurred image lacks the pixel at row 5, column 20."""
    load_blur = BlurModel.load

    def load(sources):
        problem, *rest = load_blur(sources)
        flaws = np.zeros(problem.measured.shape, np.uint8)
        flaws[5, 20] = Flaw.OUTLIER
        return replace(problem, flaws=flaws), *rest

    monkeypatch.setattr(BlurModel, "load", load)


def test_a_pick_that_beats_the_searchs_favourite_from_all_the_data_is_the_oracle():
    def candidate(error, provisional):
        return Evaluation(TikhonovParameters((error,), ("gradient",)), {"psnr": provisional, "ssim": 0.5})

    def restore(evaluation, whole):
        yield Update("", 0)
        return Pick(evaluation, truth + evaluation.parameters.lambdas[0], final=True)

    truth, favourite, other = np.full((16, 16), 0.5), candidate(0.1, 19), candidate(0.01, 18)
    results = Results([favourite, other], {"result": Pick(other), "gcv": Pick(favourite), "oracle": Pick(favourite)})
    assert all(row.is_provisional and row.gap is None for row in standings("tikhonov", results, "psnr"))
    results.run(finish_picks(results.copy(), truth, "psnr", restore))
    gaps = {row.key[1]: row.gap for row in standings("tikhonov", results, "psnr")}
    assert gaps == pytest.approx({"result": 0, "gcv": -20, "oracle": 0}, abs=1e-3)


@pytest.mark.parametrize(
    ("method", "region", "metric"),
    [
        (GRID, "", "psnr"),
        (GRID, "--region 8,8,32,32", "ssim"),
        ("--method tikhonov", "", "ssim"),
        ("--method tikhonov", "--region 8,8,32,32", "psnr"),
    ],
)
def test_every_export_scores_every_pick_alike(files, method, region, metric):
    assert run(f"{SCORED} {method} {region} --metric {metric} --csv r.csv --html r.html --save r.pnpx") == 0
    found, truth, page = report(), np.load("photo-truth.npy"), Path("r.html").read_text("utf-8")
    picks, (_, settings, results) = found["picks"], load_workspace("r.pnpx").latest()
    assert found["metric"] == settings.metric == metric
    assert found["psnr"] == pytest.approx(score(np.load("x.npy"), truth)["psnr"])
    rows = {name: row for row in table("r.csv") for name in row["picked_by"].split()}
    problem = load_workspace("r.pnpx").scene.problem
    for name, pick in picks.items():
        parameters = results.picks[name].evaluation.parameters
        alone = Results().run(engine.tuning.restore(problem, settings, parameters, truth, results.summary, whole=False))
        assert pick["psnr"] == pytest.approx(alone.picks["result"].scores["psnr"], abs=1e-3)
        assert pick["gap"] == pick[metric] - picks["oracle"][metric] <= 0
        assert float(rows[name]["final_psnr"]) == pick["psnr"] and rows[name]["provisional"] == "True"
        assert f"<td>{pick['psnr']:.2f}</td>" in page
    assert page.count(", on the tuning region") == (len(picks) if region else 0)


def test_the_other_picks_cost_nothing_unless_their_scores_are_wanted(files, monkeypatch):
    assert run(f"{SCORED} {GRID}") == 0
    passes = report()["denoiser_passes"]
    monkeypatch.setattr(engine.tuning, "complete_picks", lambda *_: pytest.fail("the picks were completed"))
    assert run(f"{TUNE} {GRID} --truth photo-truth.npy") == run(f"{TUNE} {GRID} --report r.json --csv r.csv") == 0
    assert report()["denoiser_passes"] == passes


@pytest.mark.parametrize(
    "line",
    [
        "tune photo.npy --mri --simulate --mask radial:0.3 --criterion heldout --out x.npy",
        "study photo.npy --mask radial:0.3 --criteria gcv heldout --out study",
    ],
)
def test_a_criterion_that_does_not_apply_is_refused(files, capsys, line):
    assert run(f"{line} --method tikhonov") == 2
    assert "heldout does not apply" in capsys.readouterr().err
    assert not Path("x.npy").exists() and not Path("study/cases.csv").exists()


@pytest.mark.parametrize(("options", "name"), [("--criterion sure", "sure"), ("--lambda 0.1", "")])
def test_the_summary_names_the_criterion_that_decided(files, options, name):
    assert run(f"folder in --kernel photo-kernel.npy --borders periodic --method tikhonov {options} --out out") == 0
    assert table("out/summary.csv")[0]["criterion"] == name


def test_a_studys_oracle_goes_by_ssim_unless_told_otherwise(files, monkeypatch):
    monkeypatch.setattr("engine.study.CHARTS", ("chart.svg",))
    line = "study photo-truth.npy --kernel box:3 --method tikhonov --criteria oracle --out study"
    assert run(line) == 0
    (by_ssim,) = table("study/cases.csv")
    assert run(f"{line} --metric psnr") == 0
    (by_psnr,) = table("study/cases.csv")
    assert float(by_ssim["ssim"]) > float(by_psnr["ssim"]) and float(by_ssim["psnr"]) < float(by_psnr["psnr"])
    assert "Mean PSNR" in Path("study/chart.svg").read_text("utf-8")


def test_the_table_is_provisional_until_it_is_fair_and_follows_the_metric(user, case):
    views = user.window.views

    def cells():
        picks = views.all_picks
        return {
            entry.key[1]: [picks.item(row, column).text() for column in (SSIM, PSNR, GAP)]
            for row, entry in enumerate(picks.entries)
        }

    assert not views.oracle_by.isVisible()
    user.drop(case[2], on=user.window.image.truth)
    user.loaded()
    seen = []
    user.state.results_changed.connect(lambda: seen.append(cells()))
    results = user.tune()
    user.settle(background=True)
    early = next(rows for rows in seen if "gcv" in rows)
    assert early["gcv"][1].startswith("~") and not early["gcv"][2]
    assert cells()["result"] == cells()[results.summary.criterion]
    best = results.picks["oracle"].scores["psnr"]
    assert cells()["gcv"][2] == f"{results.picks['gcv'].scores['psnr'] - best:+z.2f}".replace("-", "−")

    result = results.picks["result"].evaluation
    user.click(views.oracle_by.buttons["ssim"])
    user.settle(background=True)
    scores = {name: pick.scores["ssim"] for name, pick in user.results.picks.items()}
    assert scores["oracle"] == max(scores.values()) and user.results.picks["result"].evaluation == result
    assert cells()["gcv"][2] == f"{scores['gcv'] - scores['oracle']:+z.3f}".replace("-", "−")
    views.curves.refresh()  # its redraws are paced
    assert views.landscape.figure.value == "ssim" and "ssim" in views.curves.tracks
    user.press("Ctrl+Shift+C")
    assert "--metric ssim" in QApplication.clipboard().text()


def test_a_warning_is_in_every_output(files, failing, capsys):
    quick = "--borders periodic --method tikhonov"
    assert run(f"{TUNE} {quick} --report r.json --html r.html") == 0
    printed, page = capsys.readouterr().out, Path("r.html").read_text("utf-8")
    assert f"Warning: {WARNING}" in printed.splitlines() and "decided" not in printed
    assert report()["warning"] == WARNING and WARNING in page and "decided" not in page
    assert run(f"folder in --kernel photo-kernel.npy {quick} --out out") == 0
    assert table("out/summary.csv")[0]["warning"] == WARNING and f"Warning: a.npy: {WARNING}" in capsys.readouterr().out


def test_a_warning_stands_over_the_images_in_place_of_the_reason(user, failing):
    views = user.window.views
    assert not views.warning.isVisible()
    user.tune()
    assert views.warning.isVisible() and views.warning.text() == f"Warning: {WARNING}"
    assert "decided" not in views.explanation.text()
    user.click(user.window.operator.turn)
    user.select(user.window.operator.borders, "Periodic")
    user.loaded()
    assert not views.warning.isVisible()


def test_the_sidebars_table_starts_at_its_top_and_shortens_a_second_methods_name(user, case, monkeypatch):
    user.window.resize(1280, 720)
    user.drop(case[2], on=user.window.image.truth)
    user.loaded()
    user.tune()
    user.state.configure(method="tikhonov", search="auto")
    user.tune()
    table, written = user.window.views.picks, []
    wait_until(lambda: table.verticalScrollBar().value() == 0, 5)
    monkeypatch.setattr(QPainter, "drawText", lambda *arguments: written.append(arguments[-1]))
    table.scrollToBottom()
    table.grab()
    assert "Tik." in written and not any(text.endswith("…") for text in written)


def test_the_command_saves_the_flawed_pixels(files, flawed):
    assert run(f"{TUNE} --method tikhonov --lambda 0.1 --save-flaws flaws.png") == 0
    mask = iio.imread("flaws.png")
    assert mask.shape == (48, 48) and np.argwhere(mask).tolist() == [[5, 20]]
    assert run(f"{TUNE} --save-flaws photo.npy") == run(f"{TUNE} --save-flaws flaws.gif") == 2


def is_marked(canvas, row, column):
    point = canvas.to_screen(QPointF(column + 0.5, row + 0.5)).toPoint()
    picture, near = canvas.grab().toImage(), range(-3, 4)
    return sum(picture.pixelColor(point.x() + x, point.y() + y) == FLAW for x in near for y in near) >= 4


def test_flaws_cannot_be_shown_when_there_are_none(user):
    assert not user.images.flaws.isEnabled()


def test_flaws_are_marked_on_the_measurement_on_request(flawed, user):
    measured = user.images.canvases[0]
    assert not is_marked(measured, 5, 20)
    user.click(user.images.flaws)
    assert is_marked(measured, 5, 20) and not is_marked(measured, 20, 5)
    assert not is_marked(user.images.canvases[1], 5, 20)
    user.click(user.images.flaws)
    assert not is_marked(measured, 5, 20)


def test_one_flawed_value_of_a_large_image_shows_at_any_zoom(qtbot):
    missing = np.zeros((1500, 2000, 3), bool)
    missing[701, 1003, 1] = True
    area = ImageArea()
    qtbot.addWidget(area)
    area.resize(900, 320)
    area.show()
    area.set_problem(BlurProblem(np.zeros(missing.shape, np.float32), np.ones((1, 1)), flaws=missing.astype(np.uint8)))
    area.flaws.click()
    for zoom in (1, 3, 10, 100):
        area.lens.look(QPointF(1000, 700), zoom)
        assert is_marked(area.canvases[0], 701, 1003)
    area.slow.close()


def test_the_window_offers_to_centre_a_measured_psf_or_to_use_it_as_it_is(user, tmp_path):
    psf = np.full((25, 25), 0.05)
    psf[4:7, 17:20] += 1
    np.save(tmp_path / "bead.npy", psf)
    user.drop(tmp_path / "bead.npy", on=user.window.operator)
    user.loaded()
    assert "9 pixels off centre" in user.window.views.reason.notes.text()
    user.select(user.window.image.choices["kernel-position"], "centred")
    user.loaded()
    assert user.state.scene.problem.kernel == pytest.approx(np.full((3, 3), 1 / 9))
    user.select(user.window.image.choices["kernel-psf"], "as-is")
    user.loaded()
    assert user.state.scene.problem.kernel == pytest.approx(psf / psf.sum())
