"""How close the default tuning comes to the best parameters, and at what cost, beside the paper's grid and DPIR.

    python -m tests.benchmarks.tuning                  the cases with recorded yardsticks
    python -m tests.benchmarks.tuning --simulated 18   also problems whose baselines are computed here (use a GPU)

Every figure is dB lost against the best of a fine grid, chosen with the truth. "best" is plain HQS or ADMM, as in the
yardsticks; "finest" also has the turning denoiser and longer runs. On a GPU, "single" is the CPU's search.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch

from engine.denoisers.loading import load_denoiser
from engine.methods.pnp import adaptive
from engine.methods.pnp.iteration import Iteration
from engine.methods.pnp.parameters import PnpParameters
from engine.models import model_of
from engine.operators.devices import choose_device, describe_device
from engine.operators.tensors import to_tensor
from engine.problem import MriProblem
from engine.records import Results
from engine.settings import Settings
from engine.tuning import tune
from tests.benchmarks.problems import recorded, simulated
from tests.benchmarks.timing import bare_pass, timed

DEVICE = choose_device()
COLUMNS = ("auto", "single", "paper", "dpir", "finest")


def psnr(images, case):
    errors = (images.abs() if images.is_complex() else images).clamp(0, 1) - to_tensor(case.truth, DEVICE)
    inside = errors[..., case.rim : -case.rim or None, case.rim : -case.rim or None]
    return -10 * inside.square().mean((-3, -2, -1)).log10()


def run(case, settings, problem=None):
    results, seconds = timed(lambda: Results().run(tune(problem or case.problem, settings)))
    return float(psnr(to_tensor(results.image, DEVICE), case)), seconds, results


def fine_grid(case, turning):
    variance, taus = case.sigma**2, (0.1, 0.2, 0.4, 0.8)
    if isinstance(case.problem, MriProblem):
        runs = product(0.25 * 2 ** np.arange(0, 4, 0.5), taus, (1, 1.5, 2.3))
        length = 32 if turning else 20
        grid = [PnpParameters.falling(c * variance, tau, end * case.sigma, length, "admm") for c, tau, end in runs]
    else:
        lambdas, alphas = variance * 0.07 * 2 ** np.arange(0, 2.6, 0.25), (1.3, 1.55, 1.9, 2.5)
        if case.rim:
            lambdas, taus, alphas = variance * 0.07 * 2 ** np.arange(0, 8, 1 / 3), taus[1:], (1.55, 2.1)
        grid = [PnpParameters(18, lam / tau**2, alpha, lam) for lam, tau, alpha in product(lambdas, taus, alphas)]
    term, denoiser = model_of(case.problem).data_term(DEVICE), load_denoiser("compact", False, DEVICE)
    best, batch = [], 256 if DEVICE.type == "cuda" else 1
    for start in range(0, len(grid), batch):
        candidates = [replace(each, turning=turning) for each in grid[start : start + batch]]
        state = Iteration(term, denoiser, term.operator.load(case.problem.measured)[None], candidates)
        for _ in range(grid[0].iterations):
            state.step()
            best.append(psnr(term.operator.crop(state.x[0]), case).nan_to_num().max())
    return float(max(best))


def baselines(case):
    periodic = replace(case.problem, borders="periodic") if case.rim else case.problem
    return {
        "best": fine_grid(case, turning=False),
        "finest": fine_grid(case, turning=True),
        "paper": run(case, Settings(search="paper", criterion="gcv"), periodic)[0],
        "dpir": run(case, Settings(search="manual", criterion="gcv", sigma=case.sigma))[0],
    }


def measure(case):
    scores, before = dict(case.yardsticks or baselines(case)), bare_pass() if DEVICE.type == "cpu" else None
    scores["auto"], seconds, results = run(case, Settings())
    if before:
        cost = seconds / np.mean([before, bare_pass()])
    else:
        cost = run(case, Settings())[1]  # warm
        with patch.dict(adaptive.WIDE_FROM, clear=True):
            scores["single"], _, results = run(case, Settings())
    lost = [scores["best"] - (scores.get(name) or np.nan) for name in COLUMNS]
    return [*lost, cost, results.passes], results.summary.criterion


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shared", type=Path, default=Path("../shared"), help="the folder with cases/ and data/")
    parser.add_argument("--simulated", type=int, default=0, metavar="N", help="problems of each of three kinds")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", help="only the groups whose name contains this")
    arguments = parser.parse_args()
    cases = [*recorded(arguments.shared), *simulated(arguments.shared, arguments.simulated, arguments.seed)]
    names = [*COLUMNS, "bare passes" if DEVICE.type == "cpu" else "seconds", "passes on a CPU"]
    print(f"{describe_device(DEVICE)}, torch {torch.__version__}\n{'':44}", *names, sep="  ")
    groups = defaultdict(list)
    for case in cases:
        if arguments.only in case.group:
            row, criterion = measure(case)
            groups[case.group].append(row)
            print(f"{case.name:44}", *(f"{value:7.2f}" for value in row), criterion, flush=True)
    print("\nmean / worst\n| group | cases |", " | ".join(names), "|")
    for group, rows in groups.items():
        cells = ("" if np.isnan(each).all() else f"{each.mean():.2f} / {each.max():.2f}" for each in np.array(rows).T)
        print(f"| {group} | {len(rows)} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
