from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, signal

from engine.models import model_of
from engine.models.blur import gaps
from engine.models.blur.kernels import build_kernel
from engine.models.blur.model import blurred
from engine.models.cartesian.model import sampled
from engine.models.cartesian.operator import Mri
from engine.operators.conjugate_gradients import Accuracy
from engine.operators.tensors import dot, to_array
from engine.problem import BlurProblem, MriProblem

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
    term = model_of(problem).data_term(dtype=torch.float64)
    y = term.operator.load(problem.measured)
    x = torch.randn(term.start(y).shape, dtype=y.dtype, generator=torch.Generator().manual_seed(seed))
    return problem, term, y, x


def hiding(problem, term, seed):
    return term.hiding(model_of(problem).hold_out(seed).hidden)


def centred_fft(image):
    return np.fft.fftshift(np.fft.fft2(np.fft.ifftshift(image, (-2, -1)), norm="ortho"), (-2, -1))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(17, 19), (45, 45)])
@pytest.mark.parametrize("size", [(4, 4), (5, 7)])
def test_adjoint(kind, shape, size):
    _, term, y, x = make(kind, shape, size)
    operator = term.operator
    assert float(dot(operator.forward(x), y)) == pytest.approx(float(dot(x, operator.adjoint(y))), rel=1e-10)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    st.sampled_from(KINDS),
    st.tuples(*[st.integers(8, 30)] * 2),
    st.tuples(*[st.integers(1, 8)] * 2),
    st.integers(0, 99),
)
def test_no_hidden_value_gets_through(kind, shape, size, seed):
    problem, complete, y, x = make(kind, shape, size, seed)
    term = hiding(problem, complete, seed)
    scored = term.operator.load_weights(model_of(problem).hold_out(seed).weights)
    assert float(scored.sum()) == pytest.approx(1) and not (scored * term.observed).any()
    spoilt = y + 100 * (complete.observed - term.observed)
    assert torch.allclose(term.start(spoilt), term.start(y))
    assert torch.allclose(term.solve(spoilt, x, 0.1), term.solve(y, x, 0.1))


@pytest.mark.parametrize(("borders", "mode"), [("periodic", "wrap"), ("reflexive", "reflect")])
@pytest.mark.parametrize("size", [(4, 6), (5, 3)])
def test_blur_is_scipys_convolution(borders, mode, size):
    problem, term, _, x = make(borders, (17, 19), size)
    expected = ndimage.convolve(to_array(x), problem.kernel, mode=mode)
    np.testing.assert_allclose(to_array(term.forward(x)), expected, atol=1e-12)


@pytest.mark.parametrize("size", [(4, 6), (9, 3)])
def test_real_borders_wrap_nothing_into_the_image(size):
    problem, term, _, x = make("real", (16, 19), size)
    full = signal.convolve2d(to_array(x), problem.kernel)[size[0] // 2 :, size[1] // 2 :]
    np.testing.assert_allclose(to_array(term.forward(x)), full[term.operator.window], atol=1e-12)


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
    problem, term, _, x = make(kind, shape)
    expected = problem.mask * centred_fft(x.numpy() * (1 if problem.maps is None else problem.maps))
    np.testing.assert_allclose(term.operator.unload(term.forward(x)), expected, atol=1e-10)


def test_simulated_noise_lies_on_the_samples_only(photo):
    image, mask = photo(63, 64), np.random.default_rng(0).random((63, 64)) < 0.5
    noise = sampled(image, mask, 0.1)[0].measured[0] - mask * centred_fft(image)
    assert not noise[~mask].any()
    assert [noise[mask].real.std(), noise[mask].imag.std()] == pytest.approx([0.1, 0.1], rel=0.05)
    np.testing.assert_allclose(model_of(sampled(image, mask | True, 0)[0]).first_image(), image, atol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize("mu", [0.03, 1e-3])
def test_the_data_step_matches_a_dense_solve(kind, hidden, mu):
    problem, term, y, x = make(kind, (9, 11))
    term = replace(hiding(problem, term, 1) if hidden else term, accuracy=Accuracy(400, 0))
    basis = torch.eye(x.numel(), dtype=x.dtype).view(-1, *x.shape)
    matrix = term.forward(basis).flatten(1).T
    normal = matrix.mH @ matrix + mu * torch.eye(x.numel(), dtype=torch.float64)
    expected = torch.linalg.solve(normal, matrix.mH @ y.flatten() + mu * x.flatten())
    for guess in (None, term.start(y)):
        np.testing.assert_allclose(term.solve(y, x, mu, guess).flatten(), expected, atol=1e-7)


@pytest.mark.parametrize("has_large_gap", [False, True])
def test_inverses_on_the_gaps_save_steps_unless_one_is_large(photo, monkeypatch, has_large_gap):
    colour = np.dstack([photo(100, 90), 1 - photo(100, 90), photo(90, 100).T])
    problem = blurred(colour, build_kernel("gaussian:1.5"), "real", 0.003)[0]
    hidden = model_of(problem).hold_out(0).hidden.copy()
    hidden[40:50, 30:42, 1] |= has_large_gap
    penalties = torch.tensor([1e-5, 1e-4], dtype=torch.float64).view(2, 1, 1, 1)

    def solved(steps):
        term = replace(model_of(problem).data_term(dtype=torch.float64).hiding(hidden), accuracy=Accuracy(steps, 0))
        y = term.operator.load(problem.measured)[None, None]
        return term.solve(y, term.start(y).expand(1, 2, -1, -1, -1), penalties)

    exact, quick = solved(100), solved(12)
    monkeypatch.setattr(gaps, "WELL_CONDITIONED", 0)
    errors, plain_errors = (dot(each - exact, each - exact) for each in (quick, solved(12)))
    assert (errors == plain_errors).all() if has_large_gap else (errors < plain_errors / 10).all()


def test_coils_that_repeat_others_are_left_out_of_the_data_step(monkeypatch):
    problem, term, y, x = make("coils", (12, 14))
    mixing = np.linalg.qr(np.random.default_rng(0).normal(size=(9, 3, 2)) @ [1, 1j]).Q
    many = MriProblem(np.tensordot(mixing, problem.measured, 1), problem.mask, np.tensordot(mixing, problem.maps, 1))
    expected, counts, forward = term.solve(y, x, 0.03), set(), Mri.forward
    monkeypatch.setattr(Mri, "forward", lambda self, x: counts.add(len(self.maps)) or forward(self, x))
    term = model_of(many).data_term(dtype=torch.float64)
    torch.testing.assert_close(term.solve(term.operator.load(many.measured), x, 0.03), expected)
    assert counts == {3}


@pytest.mark.parametrize("kind", ["real", "one coil"])
def test_the_weighted_count_is_the_trace_of_the_weights(kind):
    problem, term, y, _ = make(kind, (9, 11))
    observed, weights = hiding(problem, term, 0).observed, model_of(problem).residual_weights(term.operator)
    basis = observed * torch.eye(y.numel(), dtype=y.dtype).view(-1, *y.shape)
    assert float((weights.diagonal * observed).sum()) == pytest.approx(float(dot(basis, weights.apply(basis)).sum()))


def test_whole_lines_can_be_held_out():
    mask = np.zeros((32, 40), bool)
    mask[:, ::2] = True
    model = model_of(MriProblem(mask[None].astype(complex), mask))
    hidden = model.hold_out(0, lines=True).hidden[0]
    assert hidden.any(0).sum() == 2 and hidden.sum() == 2 * 32
    assert model.hold_out(0).hidden[0].any(0).sum() > 10


def test_fully_sampled_coils_give_their_root_sum_of_squares():
    problem, _, _, x = make("coils", (12, 13))
    images = np.random.default_rng(5).normal(size=problem.measured.shape)
    for completes, expected in ((True, np.linalg.norm(images, axis=0)), (False, x[0].abs())):
        full = MriProblem(centred_fft(images), problem.mask | True, problem.maps, completes)
        term = model_of(full).data_term(dtype=torch.float64)
        np.testing.assert_allclose(term.image(term.operator.load(full.measured), x)[0].abs(), expected)


def test_a_mask_of_bytes_hides_what_a_boolean_one_does():
    problem = make("one coil", (16, 18))[0]
    as_bytes = MriProblem(problem.measured, 255 * problem.mask.astype(np.uint8))
    np.testing.assert_array_equal(model_of(as_bytes).hold_out(0).weights, model_of(problem).hold_out(0).weights)
