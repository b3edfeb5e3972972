"""Every solver and every criterion against its dense definition."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import linalg

from engine.errors import InputError
from engine.methods.steps import finish
from engine.methods.tikhonov.iterative import Iterative
from engine.methods.tikhonov.parameters import regulariser
from engine.methods.tikhonov.search import LambdaSearch
from engine.methods.tikhonov.spectrum import Spectrum
from engine.models import model_of
from engine.operators.conjugate_gradients import Accuracy
from engine.problem import BlurProblem
from engine.tikhonov.matrices import Matrices, blur_matrix, choose, regulariser_matrix
from tests.engine.tikhonov import dense

DIAGONAL = {
    "DFT": dense.random_blur("periodic", dense.LOPSIDED),
    "DFT, odd width": dense.random_blur("periodic", dense.LOPSIDED, (10, 9)),
    "DCT": dense.random_blur("reflexive", dense.SYMMETRIC),
    "MRI": dense.random_mri(),
}
SEVERAL = (("identity", "dxx", "dyy", "laplacian"), (0.05, 0.3, 0.1, 0.2))
CHOICES = [*(((name,), (0.2,)) for name in list(dense.STENCILS)[:5]), SEVERAL]
VARIANCE = 0.01


def spectrum(problem, names):
    return Spectrum(model_of(problem).basis(names), model_of(problem).planes())


def matrices(rows, columns, regulariser_rows):
    random = np.random.default_rng(rows)
    a = random.standard_normal((rows, columns)) * 0.7 ** np.arange(columns)
    regularisers = [random.standard_normal((each, columns)) if each else np.eye(columns) for each in regulariser_rows]
    return Matrices(a, regularisers, a @ random.standard_normal(columns) + 0.1 * random.standard_normal(rows))


MATRICES = {
    "SVD": matrices(12, 12, [0]),
    "SVD, tall": matrices(17, 12, [0]),
    "SVD, wide": matrices(8, 12, [0]),
    "GSVD, tall L": matrices(12, 12, [13]),
    "GSVD, wide L": matrices(17, 12, [9]),
    "GSVD, both wide": matrices(8, 12, [7]),
    "two L": matrices(14, 12, [5, 11]),
}


def stacked(problem, lambdas):
    return np.vstack([lam * each for lam, each in zip(lambdas, problem.regularisers, strict=True)])


def assert_close(found, expected):
    assert np.abs(found.ravel() - expected.ravel()).max() < 1e-8 * np.abs(expected).max()


def assert_criteria(values, a, stacked, y, size):
    def point(scale):
        x = dense.least_squares(a, scale * stacked, y)
        return np.log([linalg.norm(a @ x - y), linalg.norm(stacked @ x) / size])

    step, count = 1e-3, len(y)
    before, here, after = (point(np.exp(t)) for t in (-step, 0, step))
    first, second = (after - before) / (2 * step), (after - 2 * here + before) / step**2
    residual, trace = np.exp(2 * here[0]), np.trace(dense.hat(a, stacked)).real
    expected = {
        "gcv": count * residual / (count - trace) ** 2,
        "sure": residual / count + 2 * VARIANCE * trace / count - VARIANCE,
        "discrepancy": np.log(residual / (count * VARIANCE)) ** 2,
        "residual": np.exp(here[0]),
        "seminorm": np.exp(here[1]),
    }
    assert {name: values[name] for name in expected} == pytest.approx(expected, rel=1e-8)
    curvature = (first[0] * second[1] - second[0] * first[1]) / linalg.norm(first) ** 3
    assert values["lcurve"] == pytest.approx(-curvature, rel=1e-3)


@pytest.mark.parametrize(("names", "lambdas"), CHOICES)
@pytest.mark.parametrize("kind", DIAGONAL)
def test_transforms_match_dense_algebra(kind, names, lambdas):
    problem = DIAGONAL[kind]
    model, system = spectrum(problem, names), dense.system(problem, names, lambdas)
    assert model_of(problem).is_diagonal
    assert_close(model.solve(lambdas), dense.least_squares(*system))
    if kind != "MRI" or names not in (("dxx",), ("dyy",)):  # those leave the normal equations singular
        assert_criteria(LambdaSearch(model, lambdas, VARIANCE).values(lambdas), *system, linalg.norm(lambdas))


def test_a_lopsided_stencil_and_the_naive_inverse():
    problem, names = DIAGONAL["DFT"], (list(dense.STENCILS)[-1],)
    for lambdas in ((0.3,), (0.0,)):
        assert_close(
            spectrum(problem, names).solve(lambdas), dense.least_squares(*dense.system(problem, names, lambdas))
        )


@pytest.mark.parametrize("kind", MATRICES)
def test_svd_and_gsvd_match_dense_algebra(kind):
    problem = MATRICES[kind]
    lambdas = (0.2, 0.05)[: len(problem.regularisers)]
    a, penalty, y = problem.a, stacked(problem, lambdas), problem.y
    assert_close(problem.solve(lambdas), dense.least_squares(a, penalty, y))
    values = LambdaSearch(problem, problem.scales, VARIANCE).values(lambdas)
    assert_criteria(values, a, penalty, y, linalg.norm(lambdas))
    left_out = [y[i] - a[i] @ dense.least_squares(np.delete(a, i, 0), penalty, np.delete(y, i)) for i in range(len(y))]
    assert values["heldout"] == pytest.approx(np.mean(np.square(left_out)), rel=1e-8)


@pytest.mark.parametrize("kind", ["DFT", "DFT, odd width", "DCT"])
def test_held_out_error_is_that_of_really_hiding_each_block(kind):
    problem, (names, lambdas) = DIAGONAL[kind], SEVERAL
    found = spectrum(problem, names).held_out(lambdas)
    if kind == "DCT":  # its blocks are those of the mirrored image
        mirrored = np.pad(problem.measured, [(0, side) for side in problem.shape], "symmetric")
        problem = replace(problem, measured=mirrored, borders="periodic")
    a, penalty, _ = dense.system(problem, names, lambdas)
    seen = np.ones(problem.shape, bool)
    seen[:5, :5] = False
    seen = seen.ravel()
    predict = a @ np.linalg.solve(a[seen].T @ a[seen] + penalty.T @ penalty, a[seen].T)
    shifted = [np.roll(problem.measured, shift, (0, 1)).ravel() for shift in np.ndindex(problem.shape)]
    errors = [(each - predict @ each[seen]).reshape(problem.shape)[1:4, 1:4] for each in shifted]
    assert found == pytest.approx(np.mean(np.square(errors)), rel=1e-8)


def iterative_system(model, problem, names, lambdas):
    """As `dense.system`, on the operator's canvas, with the part of a solution that lies in the image."""
    if not isinstance(problem, BlurProblem) or problem.borders != "real":
        return *dense.system(problem, names, lambdas), np.ones(np.prod(problem.shape), bool)
    canvas, inside = model.operator.canvas, np.zeros(model.operator.canvas, bool)
    inside[model.operator.window] = True
    a = dense.convolution(problem.kernel, canvas, "wrap")[inside.ravel()]
    return a, dense.penalty(names, lambdas, canvas), problem.measured.ravel(), inside.ravel()


ITERATIVE = {
    "true borders": dense.random_blur("real", dense.LOPSIDED),
    "lopsided reflexive": dense.random_blur("reflexive", dense.LOPSIDED),
    "coils": dense.random_mri(3),
}


@pytest.mark.parametrize(("names", "lambdas"), [CHOICES[1], SEVERAL])
@pytest.mark.parametrize("kind", ITERATIVE)
def test_the_iterative_solve_matches_dense_algebra(kind, names, lambdas):
    problem = ITERATIVE[kind]
    assert not model_of(problem).is_diagonal
    model = Iterative(model_of(problem), names, dtype=torch.float64)
    model.operator.completes_coils = False
    *system, inside = iterative_system(model, problem, names, lambdas)
    assert_close(finish(model.solve(lambdas, tolerance=1e-10)), dense.least_squares(*system)[inside])


def test_iterative_criteria_match_dense_algebra_on_what_is_not_hidden(monkeypatch):
    monkeypatch.setattr("engine.models.blur.operator.Blur.accuracy", Accuracy(60, 0))
    problem, (names, lambdas) = ITERATIVE["true borders"], CHOICES[1]
    model = Iterative(model_of(problem), names, dtype=torch.float64)
    a, penalty, y, _ = iterative_system(model, problem, names, lambdas)
    seen, scored, probe = (each.numpy().ravel() for each in (model._partial.observed > 0, model._scored, model._probe))
    x, hat = dense.least_squares(a[seen], penalty, y[seen]), dense.hat(a[seen], penalty)
    r, probe = (y - a @ x)[seen], probe[seen]
    expected = (r @ r, probe @ (probe - hat @ probe), seen.sum(), np.sum((penalty @ x) ** 2), r @ hat @ r)
    assert model.fit(lambdas) == pytest.approx(expected, rel=1e-6)
    assert model.held_out(lambdas) == pytest.approx(scored @ (y - a @ x) ** 2, rel=1e-6)


@pytest.mark.parametrize("criterion", ["gcv", "sure", "heldout", "lcurve", "discrepancy"])
def test_the_minimiser_beats_a_fine_grid(criterion, monkeypatch):
    monkeypatch.setattr("engine.methods.tikhonov.search.STEP_SECONDS", -1)  # interrupted after every evaluation
    a, t = blur_matrix(dense.SYMMETRIC, 60), np.linspace(0, 1, 60)
    y = a @ np.sin(7 * t) + 0.1 * np.random.default_rng(0).standard_normal(60)
    search = LambdaSearch(Matrices(a, [regulariser_matrix("gradient", 60)], y), [0.5], VARIANCE)
    grid = [search.value(criterion, (lam,)) for lam in np.geomspace(0.01, 100, 200)]
    assert search.value(criterion, finish(search.minimise(criterion))) <= min(grid) + 1e-4 * np.ptp(grid)


@pytest.mark.parametrize("criterion", ["gcv", "sure"])
def test_two_lambdas_are_minimised_together(criterion):
    stripes = np.sin(np.arange(32) * np.pi / 4) * np.ones((32, 1))  # rough across, flat down
    noisy = stripes + 0.1 * np.random.default_rng(0).standard_normal((32, 32))
    search = LambdaSearch(
        spectrum(BlurProblem(noisy, dense.SYMMETRIC, "periodic"), ("dxx", "dyy")), (0.25, 0.25), VARIANCE
    )
    across, down = found = finish(search.minimise(criterion))
    grid = [search.value(criterion, (x, y)) for x in np.geomspace(1e-3, 10, 15) for y in np.geomspace(1e-3, 10, 15)]
    assert down > 10 * across
    assert search.value(criterion, found) <= min(grid) * (1 + 1e-4)


def test_the_noise_level_of_a_matrix_problem_is_estimated():
    a = blur_matrix(dense.SYMMETRIC, 400)
    y = a @ np.sin(np.arange(400) / 30) + 0.1 * np.random.default_rng(0).standard_normal(400)
    assert choose(Matrices(a, [regulariser_matrix("dxx", 400)], y)).sigma == pytest.approx(0.1, rel=0.1)


def test_matrices_with_a_common_null_space_are_refused():
    differences = np.diff(np.eye(6), axis=0)
    with pytest.raises(InputError, match="not unique"):
        Matrices(differences, [2 * differences], np.ones(5)).solve((1.0,))


@pytest.mark.parametrize("text", ["", "sobel", "stencil:", "stencil:1,2;3", "stencil:0,0", "stencil:nan", "absent.csv"])
def test_bad_regularisers_are_refused(text):
    with pytest.raises(InputError):
        regulariser(text)


def test_a_stencil_is_read_from_a_file(tmp_path):
    (tmp_path / "mine.csv").write_text("0,1.5,0\n1,-4,1\n")
    assert regulariser(str(tmp_path / "mine.csv")) == "stencil:0,1.5,0;1,-4,1"
