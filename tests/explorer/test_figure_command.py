import base64
import csv
import io
import re
import shlex
from pathlib import Path

import pytest
from PIL import Image

from explorer.cli import main
from tests.explorer.driver import write_case

TUNE = "tune photo.npy --kernel photo-kernel.npy --method tikhonov --borders periodic --out x.npy"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    write_case(tmp_path)
    monkeypatch.chdir(tmp_path)


def run(options):
    return main(shlex.split(f"{TUNE} {options}"))


def test_tune_writes_the_figure_and_the_picks_and_the_report_shows_the_same_images():
    shown = "--figure-show measured,gcv,oracle --figure-zoom 4,4,8,8 --figure-width 127 --figure-dpi 100"
    assert run(f"--truth photo-truth.npy --figure f.png {shown} --picks p.csv --html r.html") == 0
    assert Image.open("f.png").width == 500
    picks = {row["Pick"]: row for row in csv.DictReader(io.StringIO(Path("p.csv").read_text("utf-8-sig")))}
    assert float(picks["GCV"]["PSNR (dB)"]) <= float(picks["Oracle"]["PSNR (dB)"])
    images = re.findall(r'<img src="data:image/png;base64,(.*?)" alt="(.*?)"', Path("r.html").read_text("utf-8"))
    assert [alt for _, alt in images] == [
        "Side by side: Measured; Tikhonov, GCV; Tikhonov, Oracle",
        "L-curve and criteria",
    ]
    assert all(Image.open(io.BytesIO(base64.b64decode(data))).width > 1000 for data, _ in images)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--figure f.jpg", "must end in"),
        ("--picks p.txt", "must end in"),
        ("--figure f.pdf --figure-show oracle", "has no 'oracle'"),
        ("--figure f.pdf --figure-zoom 30,30,8,8", "must lie within"),
        ("--figure f.pdf --figure-width nan", "width must be between"),
        ("--figure f.pdf --figure-font Nonesuch", "not installed"),
        ("--figure-width 90", "no use without --figure"),
    ],
)
def test_a_bad_figure_is_refused_before_the_run(options, complaint, capsys):
    assert run(options) == 2
    assert complaint in capsys.readouterr().err and not Path("x.npy").exists()
