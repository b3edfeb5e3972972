import json

import numpy as np
import pytest
from scipy import ndimage

from engine.models.blur.kernels import build_kernel
from explorer.cli import main
from tests.engine.tikhonov import dense

BLUR = ["--kernel", "gaussian:1", "--borders", "periodic"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Four sharp images, a fifth that is blurred, and a matrix problem."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sharp").mkdir()
    for seed in range(4):
        np.save(f"sharp/{seed}.npy", dense.scene(32, seed))
    random = np.random.default_rng(0)
    blurred = ndimage.convolve(dense.scene(32, 9), build_kernel("gaussian:1"), mode="wrap")
    np.save("new.npy", blurred + 0.02 * random.standard_normal((32, 32)))
    np.save("A.npy", random.standard_normal((12, 8)))
    np.savetxt("L.csv", np.diff(np.eye(8), axis=0), delimiter=",")
    np.save("y.npy", random.standard_normal(12))


def error(path):
    return np.linalg.norm(np.load(path) - dense.scene(32, 9))


def test_learned_lambdas_and_filter_restore_a_new_image(capsys):
    several = ["--regulariser", "identity", "--regulariser", "laplacian", "--rotations", "8", "--compare"]
    assert main(["learn", "sharp", *BLUR, *several, "--out", "learned.json"]) == 0
    assert "GCV-multi" in capsys.readouterr().out
    assert main(["tune", "new.npy", *BLUR, "--learned", "learned.json", "--out", "x.npy"]) == 0
    assert main(["apply-filter", "learned.json", "new.npy", *BLUR, "--out", "free.npy"]) == 0
    assert max(error("x.npy"), error("free.npy")) < error("new.npy")
    assert main(["apply-filter", "learned.json", "new.npy", "--kernel", "box:3", "--out", "other.npy"]) == 2


def test_learning_for_mri(tmp_path):
    assert main(["learn", "sharp", "--mask", "radial:0.5", "--loss", "huber", "--out", "learned.json"]) == 0
    assert json.loads((tmp_path / "learned.json").read_text())["lambdas"][0] > 0


def test_the_studies_print_every_table(capsys):
    assert main(["learn-studies", "sharp", "--other", "new.npy", "--kernel", "gaussian:1", "--rotations", "1"]) == 0
    printed = capsys.readouterr().out
    assert [printed.count(text) for text in ("MSE-Tik-GSVD", "  opt-multi  ", "new.npy")] == [2, 4, 1]


def test_solve_with_own_matrices(capsys):
    own = ["solve", "y.npy", "--matrix", "A.npy", "--regulariser", "L.csv"]
    assert main([*own, "--lambda", "0.7", "--out", "x.csv"]) == 0
    expected = dense.least_squares(np.load("A.npy"), 0.7 * np.diff(np.eye(8), axis=0), np.load("y.npy"))
    assert np.loadtxt("x.csv") == pytest.approx(expected, rel=1e-8)
    assert main([*own, "--regulariser", "identity", "--criterion", "upre", "--sigma", "1", "--out", "x.npy"]) == 0
    assert "L-curve corner" in capsys.readouterr().out


@pytest.mark.parametrize("way", ["--learned", "--filter"])
def test_what_columns_taught_deconvolves_a_signal(way):
    learn = ["learn", "sharp", "--kernel", "gaussian:1", "--columns", "--compare", "--noise", "0.1"]
    assert main([*learn, "--out", "learned.json"]) == 0
    sharp, profile = dense.scene(32, 9)[:, 5], build_kernel("gaussian:1").sum(axis=1)
    y = np.convolve(sharp, profile, "same") + 0.1 * np.random.default_rng(1).standard_normal(32)
    np.savetxt("y.txt", y)
    assert main(["solve", "y.txt", "--kernel", "gaussian:1", way, "learned.json", "--out", "x.npy"]) == 0
    assert np.linalg.norm(np.load("x.npy")[:, 0] - sharp) < np.linalg.norm(y - sharp)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("learn absent --kernel box:3", "absent"),
        ("learn sharp --kernel box:3 --noise 0.2,0.1", "range of noise"),
        ("learn sharp --kernel box:3 --noise loud", "--noise"),
        ("learn sharp --kernel box:3 --loss 0", "loss"),
        ("learn sharp --kernel box:3 --rotations 100000", "limit"),
        ("learn sharp --kernel box:21 --size 16", "too small"),
        ("learn sharp --kernel box:3 --pairs new.npy", "same name"),
        ("learn sharp --mask radial:0.5 --columns", "for blur"),
        ("solve y.npy --matrix L.csv", "7 rows"),
        ("solve y.npy --matrix A.npy --regulariser sharp/0.npy", "columns differ"),
        ("solve A.npy --matrix A.npy", "one row or one column"),
        ("solve y.npy --matrix A.npy --lambda 1 --lambda 2", "one lambda"),
    ],
)
def test_bad_input_gets_one_line(words, cause, capsys, tmp_path):
    assert main([*words.split(), "--out", "out.npy"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not (tmp_path / "out.npy").exists()
