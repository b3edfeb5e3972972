import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage, optimize

from engine.errors import InputError
from engine.methods.steps import finish
from engine.models.blur.bases import Cosine, Fourier
from engine.models.blur.kernels import build_kernel
from engine.models.cartesian.basis import Sampling
from engine.operators.bases import Gsvd
from engine.problem import BlurProblem
from engine.tikhonov.examples import Plan, gather_examples
from engine.tikhonov.learned import load_learned, save_learned
from engine.tikhonov.learning import EXTRAS, Report, learn
from engine.tikhonov.losses import Huber, Norm, parse_loss
from engine.tikhonov.matrices import blur_matrix, regulariser_matrix
from engine.tikhonov.training import Training
from tests.engine.tikhonov import dense

NAMES, SHAPE = ("identity", "dxx", "laplacian"), (9, 10)
BASES = {
    "DFT": Fourier(dense.LOPSIDED, SHAPE, NAMES),
    "cut": Fourier(dense.LOPSIDED, SHAPE, NAMES),
    "DCT": Cosine(dense.SYMMETRIC, SHAPE, NAMES),
    "MRI": Sampling(dense.random_mri().mask, NAMES),
    "GSVD": Gsvd(blur_matrix(dense.SYMMETRIC, 10), regulariser_matrix("gradient", 10)),
}
LOSSES = [Norm(2), Norm(5), Norm(1.5), Huber(0.05)]
KERNEL = build_kernel("gaussian:1")
PROBLEM = BlurProblem(dense.scene(32), KERNEL, "periodic")


def training(kind, loss):
    basis, random = BASES[kind], np.random.default_rng(0)
    sharp = np.array([dense.scene(24, seed)[:9, :10] for seed in range(6)], float)
    sharp = sharp.reshape(-1, 10) if kind == "GSVD" else sharp
    measured = basis.predict(sharp) + 0.05 * random.standard_normal(sharp.shape)
    return Training(basis, measured, sharp[:, :7, :8] if kind == "cut" else sharp, loss)


def loss_at(examples, gain):
    """Summed over pixels, so that the 2-norm's shortcut is checked too."""
    errors = np.abs(examples.restored(gain, slice(None)) - examples.sharp)
    if isinstance(examples.loss, Huber):
        return np.where(errors < 0.05, errors**2 / 0.1, errors - 0.025).sum() / len(errors)
    return np.sum(errors**examples.loss.p) / len(errors)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sharp")
    for seed in range(4):
        np.save(folder / f"{seed}.npy", dense.scene(32, seed))
    return tuple(map(str, sorted(folder.iterdir())))


@pytest.mark.parametrize("loss", LOSSES, ids=str)
@pytest.mark.parametrize("kind", BASES)
def test_derivatives_match_finite_differences(kind, loss):
    examples = training(kind, loss)
    alphas = np.array([0.01, 0.02, 0.005])[: len(examples.basis.powers)]

    def gain(alphas):
        return examples.basis.reciprocal(np.sqrt(alphas))

    value, gradient, hessian = finish(examples.expand_alphas(alphas))
    steps = 1e-7 * np.eye(len(alphas))
    differences = [(loss_at(examples, gain(alphas + h)) - loss_at(examples, gain(alphas - h))) / 2e-7 for h in steps]
    assert value == pytest.approx(loss_at(examples, gain(alphas)), rel=1e-9)
    assert gradient == pytest.approx(differences, rel=1e-5)
    if loss in (Norm(2), Norm(5)):  # Gauss-Newton's Hessian is J' rho'' J
        images = [[examples.restored(gain(alphas + sign * h), slice(None)).ravel() for h in steps] for sign in (1, -1)]
        jacobian = np.subtract(*images) / 2e-7
        errors = np.abs(examples.restored(gain(alphas), slice(None)) - examples.sharp).ravel()
        expected = (jacobian.conj() * loss.p * (loss.p - 1) * errors ** (loss.p - 2)) @ jacobian.T
        assert hessian == pytest.approx(expected.real / len(examples.sharp), rel=1e-5)
    change = gain(3 * alphas) - gain(alphas)
    difference = (
        loss_at(examples, gain(alphas) + 1e-6 * change) - loss_at(examples, gain(alphas) - 1e-6 * change)
    ) / 2e-6
    assert np.sum(finish(examples.gain_gradient(gain(alphas))) * change) == pytest.approx(difference, rel=1e-5)


@pytest.mark.parametrize("loss", LOSSES, ids=str)
def test_gauss_newton_finds_what_a_derivative_free_search_does(loss):
    examples = training("DCT", loss)

    def cost(lambdas):
        return loss_at(examples, examples.basis.reciprocal(lambdas))

    reference = optimize.minimize(lambda each: np.log(cost(each)), [0.1] * 3, method="Nelder-Mead").x
    assert cost(finish(examples.learn_lambdas((1.0, 0.0, 0.0)))) <= cost(reference) * (1 + 1e-4)


@pytest.mark.parametrize("kind", ["GSVD", "DCT"])
def test_the_free_filter_is_the_least_squares_one(kind):
    examples = training(kind, Norm(2))
    shape = examples.basis.c.shape
    design = dense.matrix_of(lambda gain: examples.restored(gain, slice(None)), shape)
    expected = np.linalg.lstsq(design, examples.sharp.ravel())[0].reshape(shape)
    found = finish(examples.learn_filter(examples.basis.reciprocal([0.1] * len(examples.basis.powers))))
    assert loss_at(examples, found) == pytest.approx(loss_at(examples, expected), rel=1e-8)


@pytest.mark.parametrize("loss", [Norm(5), Huber(0.05)], ids=str)
def test_the_free_filter_minimises_other_losses(loss):
    examples = training("GSVD", loss)
    start = examples.basis.reciprocal([0.1])
    reference = optimize.minimize(lambda gain: np.log(loss_at(examples, gain * start)), np.ones(10)).x * start
    assert loss_at(examples, finish(examples.learn_filter(start))) <= loss_at(examples, reference) * 1.002


@pytest.mark.parametrize("loss", [Norm(2), Norm(5), Huber()], ids=str)
def test_more_freedom_never_trains_worse(files, loss):
    report = Report().run(learn(Plan(files, regularisers=NAMES, loss=loss, rotations=2), PROBLEM, ("free", "bound")))
    objectives = {name: outcome.objective for name, outcome in report.outcomes.items()}
    assert objectives["opt-multi"] <= min(objectives[f"opt-{name}"] for name in NAMES) < objectives["opt-identity"]
    assert max(objectives["opt-error"], objectives["best per image"]) < objectives["opt-multi"]
    assert [
        len(errors) for errors in (report.outcomes["opt-multi"].training, report.outcomes["opt-multi"].validation)
    ] == [6, 2]


def test_columns_show_the_talks_pattern(files):
    plan = Plan(files, columns=True, noise=(0.2, 0.25), relative=True, validation=0.5)
    report = Report().run(learn(plan, PROBLEM, EXTRAS))
    errors = {name: outcome.validation.mean() for name, outcome in report.outcomes.items()}
    assert errors["MSE-Tik-GSVD"] < errors["opt-Tik-GSVD"] < 0.7 * errors["opt-Tik-SVD"]
    assert report.curve[1]["opt-error-GSVD"] > 2 * report.curve[max(report.curve)]["opt-error-GSVD"]
    assert report.curve[max(report.curve)]["opt-Tik-GSVD"] == pytest.approx(errors["opt-Tik-GSVD"])


def test_examples_have_the_noise_asked_for_and_no_file_in_both_sets(files):
    data = finish(gather_examples(Plan(files, noise=(0.1, 0.15), relative=True, rotations=4), PROBLEM))
    for measured, sharp in zip(*data.training, strict=True):
        clean = ndimage.convolve(sharp, KERNEL, mode="wrap")
        assert 0.1 <= np.sum((measured - clean) ** 2) / np.sum(clean**2) <= 0.15
    training, validation = (
        {round(x.mean(), 6) for x in part.sharp} for part in data[:2]
    )  # quarter turns keep the mean
    assert (len(training), len(validation), training & validation) == (3, 1, set())


@pytest.mark.parametrize("borders", ["periodic", "real"])
def test_pairs_teach_what_simulation_does(files, tmp_path, borders):
    for seed, path in enumerate(files):
        noise = 0.03 * np.random.default_rng(seed).standard_normal((32, 32))
        np.save(tmp_path / f"{seed}.npy", ndimage.convolve(np.load(path), KERNEL, mode="wrap") + noise)
    plan, problem = Plan(files, noise=(0.03, 0.03)), replace(PROBLEM, borders=borders)
    paired = replace(plan, measured=tuple(map(str, tmp_path.iterdir())))
    simulated, found = (
        Report().run(learn(each, problem, EXTRAS)).learned.parameters.lambdas for each in (plan, paired)
    )
    assert found == pytest.approx(simulated, rel=0.2)
    with pytest.raises(InputError, match="no measurement has the same name"):
        Report().run(learn(replace(paired, measured=paired.measured[:2]), problem))


def test_mri_learns_more_smoothing_for_more_noise(files):
    problem = dense.random_mri(3, (24, 20))
    quiet, loud = (Report().run(learn(Plan(files, noise=(s, s)), problem, EXTRAS)).learned for s in (0.02, 0.2))
    assert loud.parameters.lambdas[0] > 3 * quiet.parameters.lambdas[0] > 0


def test_saved_parameters_apply_to_a_new_image(files, tmp_path):
    learned = Report().run(learn(Plan(files, rotations=8), PROBLEM, ("free",))).learned
    save_learned(tmp_path / "learned.json", learned)
    loaded, sharp = load_learned(tmp_path / "learned.json"), dense.scene(32, 9)
    problem = replace(PROBLEM, measured=ndimage.convolve(sharp, KERNEL, mode="wrap"))
    assert loaded.parameters == learned.parameters
    assert np.linalg.norm(loaded.filtered(problem) - sharp) < 0.9 * np.linalg.norm(problem.measured - sharp)
    for other in ({"kernel": build_kernel("gaussian:1.2")}, {"measured": sharp[1:]}, {"borders": "real"}):
        with pytest.raises(InputError, match="free filter"):
            loaded.filtered(replace(problem, **other))


GOOD = {
    "format": "pnp-explorer learned parameters",
    "version": 1,
    "origin": "",
    "lambdas": [1],
    "regularisers": ["dxx"],
}
DAMAGE = [{"version": 2}, {"lambdas": [-1]}, {"lambdas": [1, 2]}, {"regularisers": ["x"]}, {"free": 3}, {"format": 1}]


@pytest.mark.parametrize(
    "text",
    ["", "[]", "[" * 9999, json.dumps(GOOD)[:-9], *(json.dumps(GOOD | d) for d in DAMAGE)],
    ids=lambda text: text[-20:],
)
def test_damaged_files_are_refused_by_name(tmp_path, text):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(InputError, match=r"bad\.json"):
        load_learned(tmp_path / "bad.json")


@pytest.mark.parametrize("text", ["", "0.5", "nan", "99", "huber:0", "huber:x", "two"])
def test_bad_losses_are_refused(text):
    with pytest.raises(InputError):
        parse_loss(text)
