import csv
import json
import shlex

import imageio.v3 as iio
import numpy as np
import pytest
from numpy.testing import assert_allclose
from skimage import data

import engine.folder
from engine.models.blur.kernels import build_kernel, turn_kernel
from explorer.cli import main
from tests.unknown_blur import aligned_psnr, shoot

SHARP = data.astronaut()[20:236:2, 110:326:2] / 255
SHAKE = build_kernel("shake:9,6")
FIXED = "--iterations 6 --mu0 3e-4 --alpha 3 --lambda 1e-5"


def run(line):
    return main(shlex.split(line))


@pytest.fixture(autouse=True)
def shot(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shot = shoot(SHARP, SHAKE, "stored", 0.003)
    iio.imwrite("photo.png", shot.pixels)
    return shot


def test_a_photograph_needs_nothing_but_its_name(shot, tmp_path, capsys):
    outputs = "--save-kernel k.npy --report r.json --save run.pnpx --html r.html"
    assert run(f"tune photo.png {FIXED} --out x.npy {outputs}") == 0
    assert "better than no blur" in capsys.readouterr().out
    assert aligned_psnr(np.load("x.npy"), shot.truth) > aligned_psnr(shot.pixels / 255, shot.truth) + 2
    finding = json.loads((tmp_path / "r.json").read_text())["finding"]
    assert_allclose(finding["kernel"], np.load("k.npy"))
    assert not finding["left_alone"]
    assert next(each for each in finding["candidates"] if each["label"] == "No blur")["heldout"] > finding["heldout"]
    assert (tmp_path / "r.html").read_text().count('class="kernel"') == len(finding["candidates"])
    assert run("replay run.pnpx --out again.npy") == 0
    assert_allclose(np.load("again.npy"), np.load("x.npy"), atol=1e-4)


@pytest.mark.parametrize(("option", "is_turned"), [("", True), ("--no-turn-kernel", False)])
def test_a_kernel_the_wrong_way_round_is_turned_unless_that_is_forbidden(capsys, option, is_turned):
    np.save("wrong.npy", turn_kernel(SHAKE))
    assert run(f"tune photo.png --kernel wrong.npy {option} {FIXED} --out x.npy --save-kernel k.npy") == 0
    assert ("wrong way round" in capsys.readouterr().out) == is_turned
    assert_allclose(np.load("k.npy"), SHAKE if is_turned else turn_kernel(SHAKE))


@pytest.mark.parametrize(("option", "searches"), [("", 2), ("--one-kernel", 1)])
def test_a_folder_is_searched_file_by_file_or_once(shot, tmp_path, monkeypatch, option, searches):
    (tmp_path / "in").mkdir()
    for name in ("a", "b"):
        iio.imwrite(f"in/{name}.png", shot.pixels)
    np.save("wrong.npy", turn_kernel(SHAKE))
    calls, find_model = [], engine.folder.find_model
    monkeypatch.setattr(engine.folder, "find_model", lambda *arguments: calls.append(1) or find_model(*arguments))
    assert run(f"folder in --kernel wrong.npy {option} {FIXED} --out out") == 0
    with open("out/summary.csv", encoding="utf-8-sig") as table:
        assert ["wrong way round" in row["message"] for row in csv.DictReader(table)] == [True, True]
    assert len(calls) == searches


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--kernel shake:auto", "can be fitted"),
        ("--simulate", "a kernel is needed"),
        ("--save-kernel k.doc", "k.doc"),
        ("--save-kernel photo.png", "photo.png"),
    ],
)
def test_a_mistake_is_refused_before_the_search(capsys, options, cause):
    assert run(f"tune photo.png {options} --out x.npy") == 2
    assert cause in capsys.readouterr().err
