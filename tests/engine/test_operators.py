import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, signal

from engine.operators.base import dot, to_array
from engine.operators.factory import operator_for
from engine.problem import BlurProblem, MriProblem
from engine.simulate import blurred, sampled, zero_filled

KINDS = ("periodic", "real", "reflexive", "one coil", "coils")


def make(kind, shape, size=(4, 5), seed=0):
    random = np.random.default_rng(seed)
    if kind in KINDS[:3]:
        kernel = random.random(size)
        problem = BlurProblem(random.random(shape), kernel / kernel.sum(), kind)
    else:
        data, maps = random.normal(size=(2, 3 if kind == "coils" else 1, *shape, 2)) @ [1, 1j]
        mask = random.random(shape) < 0.5
        problem = MriProblem(data * mask, mask, maps / np.linalg.norm(maps, axis=0) if kind == "coils" else None)
    operator = operator_for(problem, dtype=torch.float64)
    y = operator.load(problem.measured)
    x = torch.randn(operator.start(y).shape, dtype=y.dtype, generator=torch.Generator().manual_seed(seed))
    return problem, operator, y, x


def centred_fft(image):
    return np.fft.fftshift(np.fft.fft2(np.fft.ifftshift(image, (-2, -1)), norm="ortho"), (-2, -1))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(17, 19), (45, 45)])
@pytest.mark.parametrize("size", [(4, 4), (5, 7)])
def test_adjoint(kind, shape, size):
    _, operator, y, x = make(kind, shape, size)
    assert float(dot(operator.forward(x), y)) == pytest.approx(float(dot(x, operator.adjoint(y))), rel=1e-10)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    st.sampled_from(KINDS),
    st.tuples(*[st.integers(8, 30)] * 2),
    st.tuples(*[st.integers(1, 8)] * 2),
    st.integers(0, 99),
)
def test_hiding_keeps_the_adjoint_and_lets_no_hidden_value_through(kind, shape, size, seed):
    _, complete, y, x = make(kind, shape, size, seed)
    operator, scored = complete.hiding(seed)
    assert float(dot(operator.forward(x), y)) == pytest.approx(float(dot(x, operator.adjoint(y))), rel=1e-8, abs=1e-10)
    assert float(scored.sum()) == pytest.approx(1) and not (scored * operator.observed).any()
    spoilt = y + 100 * (complete.observed - operator.observed)
    assert torch.allclose(operator.start(spoilt), operator.start(y))
    assert torch.allclose(operator.solve(spoilt, x, 0.1), operator.solve(y, x, 0.1))


@pytest.mark.parametrize(("borders", "mode"), [("periodic", "wrap"), ("reflexive", "reflect")])
@pytest.mark.parametrize("size", [(4, 6), (5, 3)])
def test_blur_is_scipys_convolution(borders, mode, size):
    problem, operator, _, x = make(borders, (17, 19), size)
    expected = ndimage.convolve(to_array(x), problem.kernel, mode=mode)
    np.testing.assert_allclose(to_array(operator.forward(x)), expected, atol=1e-12)


@pytest.mark.parametrize("size", [(4, 6), (9, 3)])
def test_real_borders_wrap_nothing_into_the_image(size):
    problem, operator, _, x = make("real", (16, 19), size)
    full = signal.convolve2d(to_array(x), problem.kernel)[size[0] // 2 :, size[1] // 2 :]
    np.testing.assert_allclose(to_array(operator.forward(x)), full[operator.window], atol=1e-12)


@pytest.mark.parametrize("size", [(4, 6), (5, 3)])
def test_simulated_real_borders_stay_aligned_with_their_truth(photo, size):
    sharp, point = photo(24, 31), np.zeros(size)
    point[size[0] // 2, size[1] // 2] = 1
    problem, truth = blurred(sharp, point, "real", 0)
    np.testing.assert_allclose(problem.measured, truth, atol=1e-5)
    box = np.ones(size) / np.prod(size)
    np.testing.assert_allclose(
        blurred(sharp, box, "real", 0)[0].measured, signal.convolve2d(sharp, box, "valid"), atol=1e-5
    )


@pytest.mark.parametrize("kind", ["one coil", "coils"])
@pytest.mark.parametrize("shape", [(17, 19), (16, 21)])
def test_mri_is_the_centred_orthonormal_fft(kind, shape):
    problem, operator, _, x = make(kind, shape)
    expected = problem.mask * centred_fft(x.numpy() * (1 if problem.maps is None else problem.maps))
    np.testing.assert_allclose(operator.unload(operator.forward(x)), expected, atol=1e-10)


def test_simulated_noise_lies_on_the_samples_only(photo):
    image, mask = photo(63, 64), np.random.default_rng(0).random((63, 64)) < 0.5
    noise = sampled(image, mask, 0.1)[0].measured[0] - mask * centred_fft(image)
    assert not noise[~mask].any()
    assert [noise[mask].real.std(), noise[mask].imag.std()] == pytest.approx([0.1, 0.1], rel=0.05)
    np.testing.assert_allclose(zero_filled(sampled(image, mask | True, 0)[0]), image, atol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("hidden", [False, True])
def test_the_data_step_matches_a_dense_solve(kind, hidden):
    _, operator, y, x = make(kind, (9, 11))
    operator = (operator.hiding(1)[0] if hidden else operator).changed(steps=400, tolerance=0)
    basis = torch.eye(x.numel(), dtype=x.dtype).view(-1, *x.shape)
    matrix = operator.forward(basis).flatten(1).T
    normal = matrix.mH @ matrix + 0.03 * torch.eye(x.numel(), dtype=torch.float64)
    expected = torch.linalg.solve(normal, matrix.mH @ y.flatten() + 0.03 * x.flatten())
    for guess in (None, operator.start(y)):
        np.testing.assert_allclose(operator.solve(y, x, 0.03, guess).flatten(), expected, atol=1e-7)


@pytest.mark.parametrize("kind", ["real", "one coil"])
def test_the_weighted_count_is_the_trace_of_the_weights(kind):
    _, complete, y, _ = make(kind, (9, 11))
    operator = complete.hiding(0)[0]
    basis = operator.observed * torch.eye(y.numel(), dtype=y.dtype).view(-1, *y.shape)
    assert float(operator.weighted_count()) == pytest.approx(float(operator.weighted_product(basis, basis).sum()))


def test_whole_lines_can_be_held_out():
    mask = np.zeros((32, 40), bool)
    mask[:, ::2] = True
    operator = operator_for(MriProblem(mask[None].astype(complex), mask))
    hidden = operator.hiding(0, lines=True)[1][0] > 0
    assert hidden.any(0).sum() == 2 and hidden.sum() == 2 * 32
    assert (operator.hiding(0)[1][0] > 0).any(0).sum() > 10


def test_fully_sampled_coils_give_their_root_sum_of_squares():
    problem, _, _, x = make("coils", (12, 13))
    images = np.random.default_rng(5).normal(size=problem.measured.shape)
    for completes, expected in ((True, np.linalg.norm(images, axis=0)), (False, x[0].abs())):
        full = MriProblem(centred_fft(images), problem.mask | True, problem.maps, completes)
        operator = operator_for(full, dtype=torch.float64)
        np.testing.assert_allclose(operator.result(operator.load(full.measured), x)[0].abs(), expected)
