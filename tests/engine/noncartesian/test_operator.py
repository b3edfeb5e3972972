"""The non-Cartesian operator against the exact sum and dense algebra, on odd sizes."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from engine.denoisers.denoiser import Denoiser
from engine.methods.pnp.iteration import Iteration
from engine.methods.pnp.parameters import PnpParameters
from engine.models import model_of
from engine.models.noncartesian import nufft
from engine.models.noncartesian.density import sample_areas
from engine.models.noncartesian.problem import NonCartesianProblem
from engine.models.noncartesian.trajectories import build_trajectory
from engine.operators.conjugate_gradients import Accuracy
from engine.operators.fourier import to_kspace
from tests.noncartesian import loop_coils

CASES = [((9, 13), 1, "golden:7"), ((11, 8), 3, "spiral:3,2"), ((15, 15), 2, "radial:5")]
each_case = pytest.mark.parametrize(("shape", "coils", "spec"), CASES)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=(*shape, 2)) @ [1, 1j]


def model_for(shape, coils, spec):
    """Of random data, with some samples missing."""
    trajectory = build_trajectory(spec, shape)
    mask = np.random.default_rng(0).random(trajectory.shape[:2]) > 0.1
    maps = loop_coils(shape, coils) if coils > 1 else None
    return model_of(NonCartesianProblem(noise(coils, *mask.shape) * mask, trajectory, shape, mask, maps))


def exact_sum(problem):
    """A as a matrix."""
    pixels = np.indices(problem.shape).reshape(2, -1) - np.array(problem.shape)[:, None] // 2
    waves = np.exp(-2j * np.pi * problem.trajectory.reshape(-1, 2) @ pixels) / np.sqrt(pixels.shape[1])
    return waves if problem.maps is None else np.vstack([waves * each.ravel() for each in problem.maps])


def error(found, expected):
    return np.linalg.norm(np.ravel(found) - np.ravel(expected)) / np.linalg.norm(expected)


@each_case
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.float64, 1e-9)])
def test_the_operator_its_adjoint_and_the_toeplitz_form_are_the_exact_sum(shape, coils, spec, dtype, tolerance):
    model = model_for(shape, coils, spec)
    term, matrix, y = model.data_term("cpu", dtype), exact_sum(model.problem), model.problem.measured
    operator, x, kept = term.operator, noise(2, 1, *shape), model.exact.ravel()
    columns = x.reshape(2, -1).T
    assert error(operator.forward(operator.load(x)), (matrix @ columns).T) < tolerance
    assert error(operator.adjoint(operator.load(y)), matrix.conj().T @ y.ravel()) < tolerance
    for observed, rows in ((None, matrix), (term.observed, matrix[kept])):
        assert error(operator.normal(operator.load(x), observed), (rows.conj().T @ rows @ columns).T) < tolerance
    assert error(model.predicted(x[0, 0]), kept * (matrix @ columns[:, 0])) < 1e-5


def test_a_support_is_the_same_problem_with_fewer_unknowns():
    problem = replace(model_for((19, 22), 2, "golden:7").problem, support=(10, 9))
    operator, x = model_of(problem).operator("cpu", torch.float64), noise(1, 10, 9)
    image, matrix = operator.crop(operator.load(x)), exact_sum(problem)
    assert image.shape == (1, 19, 22) and np.array_equal(operator.extend(image), x)
    assert error(operator.forward(operator.load(x)), matrix @ image.numpy().ravel()) < 1e-9
    whole = (matrix.conj().T @ matrix @ image.numpy().ravel()).reshape(image.shape)
    assert error(operator.normal(operator.load(x), None), operator.extend(whole)) < 1e-9


def test_on_a_grid_it_is_the_centred_fft_and_every_sample_stands_for_one_cell():
    image = noise(9, 12)
    grid = np.stack(np.meshgrid(*(np.fft.fftshift(np.fft.fftfreq(side)) for side in image.shape), indexing="ij"), -1)
    assert error(nufft.forward(image, grid), to_kspace(image)) < 1e-9
    assert np.allclose(sample_areas(grid, np.ones(image.shape, bool), image.shape), 1, atol=1e-4)


@each_case
def test_the_preconditioner_is_the_diagonal_in_the_fourier_basis(shape, coils, spec):
    model = model_for(shape, coils, spec)
    waves = np.fft.ifft2(np.eye(np.prod(shape)).reshape(-1, *shape), norm="ortho").reshape(np.prod(shape), -1)
    diagonal = np.linalg.norm(exact_sum(model.problem) @ waves.T, axis=0) ** 2
    gains = model.operator("cpu", torch.float64).normal_gains(None).numpy().ravel()
    assert 0 < gains.min() < 1 and error(gains, diagonal.clip(gains.min())) < 1e-6


@each_case
def test_the_data_step_is_the_dense_solution_and_reads_no_hidden_value(shape, coils, spec, monkeypatch):
    model = model_for(shape, coils, spec)
    hidden = model.hold_out(seed=0).hidden
    term = replace(model.data_term("cpu", torch.float64).hiding(hidden), accuracy=Accuracy(300, -1))
    kept, y, x = (model.exact & ~hidden).ravel(), model.problem.measured, noise(1, *shape)
    rows, spoilt = exact_sum(model.problem)[kept], term.operator.load(y + 1e3 * hidden)
    normal = rows.conj().T @ rows + 0.05 * np.eye(x.size)
    expected = np.linalg.solve(normal, rows.conj().T @ y.ravel()[kept] + 0.05 * x.ravel())
    assert hidden.any() and error(term.solve(spoilt, term.operator.load(x), 0.05), expected) < 1e-6
    assert torch.equal(term.start(spoilt), term.start(term.operator.load(y)))

    for name in ("forward", "adjoint"):  # from the second step on, torch's FFT is all that it takes
        monkeypatch.delattr(nufft, name)
    term.solve(spoilt, term.operator.load(x), 0.5)


@pytest.mark.parametrize("algorithm", ["admm", "hqs"])
def test_the_tangent_is_the_derivative(denoiser, algorithm):
    model = model_for((11, 9), 2, "golden:7")
    term = replace(model.data_term("cpu", torch.float64), accuracy=Accuracy(120, -1))
    y, probe = term.operator.load(model.problem.measured), term.operator.load(noise(*model.exact.shape, seed=1))
    precise = Denoiser(denoiser.network, denoiser.device, torch.float64)

    def run(*data):
        state = Iteration(term, precise, torch.stack(data), [PnpParameters(2, 0.2, 1.5, 0.01, algorithm)])
        state.step()
        state.step()
        return state.x

    step = 1e-6
    assert error((run(y + step * probe) - run(y - step * probe)) / (2 * step), run(y, probe)[1].numpy()) < 1e-4
