from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import ndimage
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from engine.judging.scores import score
from engine.methods.pnp.evaluator import Evaluator
from engine.methods.pnp.iteration import Iteration
from engine.methods.pnp.parameters import PnpParameters
from engine.models import model_of
from engine.models.blur.kernels import build_kernel
from engine.models.blur.model import blurred
from engine.models.blur.noise.floor import noise_colour
from engine.models.blur.noise.wide import CORRELATED_FROM
from engine.models.cartesian.masks import build_mask
from engine.models.cartesian.model import sampled
from engine.operators.conjugate_gradients import Accuracy
from engine.problem import BlurProblem
from tests.plain import plain_pnp

SIGMA = 0.05


def simulate(kind, image, seed=0):
    if kind == "blur":
        return replace(blurred(image, build_kernel("box:3"), "periodic", SIGMA, seed)[0], black=0)
    return sampled(image, build_mask("density:0.5", image.shape), SIGMA, seed)[0]


def last_step(problem, denoiser, parameters, seed=0):
    evaluator = Evaluator(model_of(problem), denoiser, SIGMA, seed)
    return evaluator, list(evaluator.run([parameters], "manual"))[-1]


def plain_reconstruction(problem, network, parameters):
    """The map from the measurement's real numbers to x, the one on to A x, and those numbers."""
    if isinstance(problem, BlurProblem):
        point = np.zeros(problem.shape)
        point[0, 0] = 1
        spectrum = torch.fft.fft2(torch.tensor(ndimage.convolve(point, problem.kernel, mode="wrap")).float())
        return (
            lambda y: plain_pnp(network, spectrum, y, spectrum.conj() * torch.fft.fft2(y), parameters),
            lambda x: torch.fft.ifft2(spectrum * torch.fft.fft2(x)).real,
            torch.tensor(problem.measured),
        )
    mask = torch.tensor(np.fft.ifftshift(problem.mask))
    placing = torch.eye(mask.numel(), dtype=torch.complex64)[:, mask.flatten()]

    def restore(y):
        kspace = (placing @ torch.view_as_complex(y)).view(mask.shape)
        start = torch.fft.fftshift(torch.fft.ifft2(kspace, norm="ortho"))
        return plain_pnp(network, mask.float(), start, torch.fft.fft2(start), parameters)

    def measure(x):
        return torch.view_as_real(torch.fft.fft2(torch.fft.ifftshift(x), norm="ortho")[mask])

    return restore, measure, torch.view_as_real(torch.tensor(np.fft.ifftshift(problem.measured[0]))[mask].cfloat())


@pytest.mark.parametrize("kind", ["blur", "mri"])
@pytest.mark.parametrize("algorithm", ["hqs", "admm"])
def test_the_iterates_and_the_trace_match_a_plain_loop_and_its_exact_jacobian(denoiser, photo, kind, algorithm):
    problem, parameters = simulate(kind, photo(8)), PnpParameters(3, 0.05, 1.5, 1e-3, algorithm)
    restore, measure, y = plain_reconstruction(problem, denoiser.network, parameters)
    evaluator, step = last_step(problem, denoiser, parameters)
    torch.testing.assert_close(step.images[0, 0], restore(y), atol=1e-4, rtol=1e-4)

    jacobian = torch.func.jacrev(lambda values: measure(restore(values)))(y).reshape(y.numel(), -1)
    count = evaluator.count
    exact = count - float(jacobian.trace()) * count / y.numel()  # a complex value is two real ones
    residual = float((y - measure(restore(y))).square().sum())
    gcvs = [last_step(problem, denoiser, parameters, seed)[1].evaluations[0].values["gcv"] for seed in range(40)]
    estimates = np.sqrt(count * residual / np.array(gcvs))
    assert estimates.mean() == pytest.approx(exact, abs=3.5 * estimates.std() / 40**0.5)
    assert estimates.std() < 0.2 * exact


@pytest.mark.parametrize("kind", ["blur", "mri"])
def test_sure_averages_to_the_true_prediction_error(denoiser, photo, kind):
    image, estimates, errors = photo(56), [], []
    for seed in range(40):
        problem = simulate(kind, image, seed)
        evaluator, step = last_step(problem, denoiser, PnpParameters(3, 0.05, 1.5, 5e-4), seed)
        estimates.append(step.evaluations[0].values["sure"])
        errors.append(
            np.sum(np.abs(model_of(problem).predicted(step.images[0, 0].numpy() - image)) ** 2) / evaluator.count
        )
    spread = np.std(np.subtract(estimates, errors)) / 40**0.5
    assert np.mean(estimates) == pytest.approx(np.mean(errors), abs=3 * spread)
    assert spread < 0.05 * np.mean(errors)


@pytest.mark.parametrize("borders", ["periodic", "real"])
def test_the_tangent_follows_finite_differences_through_turning_and_hidden_pixels(denoiser, photo, borders):
    problem = blurred(photo(20, 28), build_kernel("box:3"), borders, SIGMA)[0]
    model = model_of(problem)
    evaluator = Evaluator(model, denoiser, SIGMA, 0, model.hold_out(0))
    term, (y, probe) = replace(evaluator.term, accuracy=Accuracy(60, 0)), evaluator.data

    def final(*data):
        state = Iteration(term, denoiser, torch.stack(data), [PnpParameters(8, 0.02, 1.3, 1e-3, turning=True)])
        for _ in range(8):
            state.step()
        return state.x

    difference = (final(y + 3e-4 * probe) - final(y - 3e-4 * probe))[0] / 6e-4
    assert (final(y, probe)[1] - difference).norm() < 0.03 * difference.norm()


@pytest.mark.parametrize("shape", [(45, 45), (17, 19), (20, 31, 3), (900, 700)])
def test_scores_match_scikit_images(shape):
    random = np.random.default_rng(0)
    truth = ndimage.uniform_filter(random.random(shape), 3)
    image = truth + random.normal(0, 0.2, shape)
    clipped, channels = image.clip(0, 1), 2 if len(shape) == 3 else None
    expected = {
        "psnr": peak_signal_noise_ratio(truth, clipped, data_range=1),
        "ssim": structural_similarity(truth, clipped, data_range=1, channel_axis=channels),
        "nmse": np.sum((truth - image) ** 2) / np.sum(truth**2),
    }
    assert score(image, truth) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("kernel", ["gaussian:1.6", "shake:15,1", "disk:3"])
@pytest.mark.parametrize("borders", ["periodic", "real"])
@pytest.mark.parametrize("sigma", [0.01, 0.1])
def test_white_noise_is_measured_and_told_from_correlated(photo, kernel, borders, sigma):
    problem = blurred(photo(200), build_kernel(kernel), borders, sigma)[0]
    assert model_of(problem).noise.sigma == pytest.approx(sigma, rel=0.05)
    assert noise_colour(problem) < 1.5
    assert (
        noise_colour(BlurProblem(ndimage.gaussian_filter(problem.measured, 0.6), problem.kernel, borders))
        > CORRELATED_FROM
    )


@pytest.mark.parametrize("mask", ["radial:0.3", "lines:0.3"])
def test_the_noise_of_a_scan_is_measured(photo, mask):
    problem = sampled(photo(128), build_mask(mask, (128, 128)), 0.05)[0]
    assert model_of(problem).noise.sigma == pytest.approx(0.05, rel=0.12)
