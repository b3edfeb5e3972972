"""The figures of docs/noncartesian.md.

python -m tests.benchmarks.noncartesian hiding      which held-out pattern finds the best lambda
python -m tests.benchmarks.noncartesian simulated   the default tuning of both methods, against their best lambdas
python -m tests.benchmarks.noncartesian speed       an 8-coil 256x256 scan, in bare passes
python -m tests.benchmarks.noncartesian phantom FILE [TRAJECTORY]   a real scan, on readouts that it never saw
"""

import argparse
import math
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from skimage.transform import resize

from engine.denoisers.loading import load_denoiser
from engine.methods.pnp.iteration import Iteration
from engine.methods.pnp.parameters import PnpParameters
from engine.models import model_of
from engine.reading.images import grey, read_image
from engine.records import Results
from engine.scene import Recipe, load_scene
from engine.settings import Settings
from engine.tuning import restore, tune
from tests.noncartesian import psnr, scene_of
from tests.plain import plain_network

SIDE = 96
PROBLEMS = [  # picture, trajectory, coils, noise
    ("brain", "golden:13", 8, 0.01),
    ("brain", "radial:48", 1, 0.05),
    ("cameraman", "golden:24", 1, 0.003),
    ("coffee", "golden:150", 4, 0.1),
    ("brain", "spiral:8,3", 1, 0.015),
    ("coins", "spiral:6,4", 4, 0.03),
]
RUNS = {"samples": 1e-3, "2 cells": 2, "8 cells": 8, "readouts": math.inf}
WEIGHTS = 0.25, 0.5, 1, 2, 4  # lambda / sigma^2


def picture(name, side):
    return resize(grey(read_image(f"sample:{name}").array), (side, side)).astype(np.float32)


def problems(folder):
    for name, spec, coils, sigma in PROBLEMS:
        truth = picture(name, SIDE)
        yield (
            f"{name}, {spec}, {coils} coils, σ {sigma}",
            scene_of(folder, truth, spec, coils, sigma, size=truth.shape).problem,
            truth,
        )


def hiding(folder):
    denoiser = load_denoiser("compact", False, torch.device("cpu"))

    def image(term, y, lam):
        parameters = replace(PnpParameters.falling(lam, 0.5, (lam / 0.5) ** 0.5, 18, "admm"), turning=True)
        state = Iteration(term.warm_started(), denoiser, term.operator.load(y)[None], [parameters])
        for _ in range(parameters.iterations):
            state.step()
        return state.x[0, 0, 0].numpy()

    print("dB lost to the best lambda (and lambda / sigma^2), hiding:", *RUNS, sep=" | ")
    for label, problem, truth in problems(folder):
        model, y = model_of(problem), problem.measured
        lambdas, term = np.multiply(WEIGHTS, model.noise.sigma**2), model.data_term()
        scores = [psnr(image(term, y, lam), truth) for lam in lambdas]
        cells = []
        for length in RUNS.values():
            held = model.hiding_runs(length, seed=0)
            partial = term.hiding(held.hidden)
            pick = np.argmin([held.error(y - model.predicted(image(partial, y, lam))) for lam in lambdas])
            cells.append(f"{max(scores) - scores[pick]:.2f} ({WEIGHTS[pick]})")
        print(label, np.round(scores, 2), *cells, sep=" | ", flush=True)


def simulated(folder, methods=("pnp", "tikhonov")):
    for label, problem, truth in problems(folder):
        cells = [f"gridding {psnr(model_of(problem).first_image(), truth):.2f}"]
        for method in methods:
            results = Results().run(tune(problem, Settings(method=method), truth))
            pick, reached = results.picks["result"].evaluation.parameters, psnr(results.image, truth)
            if method == "pnp":
                others = [replace(pick, lam=f * pick.lam, mu0=f * pick.mu0) for f in (0.25, 0.5, 2, 4)]
            else:
                others = [results.picks["oracle"].evaluation.parameters]
            images = (Results().run(restore(problem, Settings(), each)).image for each in others)
            best = max(reached, *(psnr(each, truth) for each in images))
            cells.append(f"{method} {reached:.2f} (best {best:.2f}) by {results.summary.criterion}, {pick.describe()}")
        print(label, *cells, sep=" | ", flush=True)


def speed(folder):
    """In processor time, which is the time on the clock for one thread on an idle machine."""
    network = load_denoiser("compact", False, torch.device("cpu"), torch.float32).network

    def bare_pass():
        started = time.process_time()
        plain_network(network, torch.rand(1, 1, 256, 256), torch.tensor([0.1]))
        return time.process_time() - started

    truth, before = picture("brain", 256), [bare_pass() for _ in range(8)]
    started = time.process_time()
    problem = scene_of(folder, truth, "golden:55", 8, 0.015).problem
    results = Results().run(tune(problem, Settings(device="cpu")))
    seconds = time.process_time() - started
    unit = np.median(before + [bare_pass() for _ in range(8)])
    print(f"{seconds:.0f} s are {seconds / unit:.0f} bare passes of {unit:.3f} s; the denoiser made {results.passes}")
    print(f"gridding {psnr(model_of(problem).first_image(), truth):.2f} dB, result {psnr(results.image, truth):.2f} dB")


def phantom(source, trajectory=None, out=None):
    """Every seventh readout is withheld from the tuning and the image, though not from the calibration."""
    problem = load_scene(Recipe(source, kind="noncartesian", trajectory=trajectory)).problem
    tested = problem.mask & (np.arange(len(problem.mask)) % 7 == 3)[:, None]
    rest = replace(problem, mask=problem.mask & ~tested, measured=problem.measured * ~tested)
    results = Results().run(tune(rest, Settings()))
    images = {"gridding": model_of(rest).first_image(), "result": results.image}
    model, radius = model_of(problem), np.linalg.norm(problem.trajectory, axis=-1)
    for name, image in images.items():
        errors = problem.measured - model.predicted(image)
        shares = (
            np.linalg.norm(errors[:, part]) / np.linalg.norm(problem.measured[:, part])
            for part in (tested, tested & (radius > 0.1))
        )
        print(name, "{:.3f} in all, {:.3f} past a fifth of the radius".format(*shares))
    print(results.picks["result"].evaluation.parameters.describe(), results.passes, results.summary)
    if out:
        np.savez(out, **images)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("figure", choices=("hiding", "simulated", "speed", "phantom"))
    parser.add_argument("files", nargs="*")
    parser.add_argument("--out", help="an NPZ file for a phantom's two images")
    arguments = parser.parse_args()
    if arguments.figure == "phantom":
        return phantom(*arguments.files, out=arguments.out)
    with TemporaryDirectory() as folder:
        {"hiding": hiding, "simulated": simulated, "speed": speed}[arguments.figure](Path(folder))


if __name__ == "__main__":
    main()
