"""The default tuning on small problems of every kind: against the input, and against the best lambda.

    python -m tests.benchmarks.everyday --seed 1 --count 150

The best lambda is found with the truth: in steps of 1.6 from the pick's, and from the one that the true noise level
suggests, for as long as the score rises, each with its best K.
"""

import argparse
import math
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from engine.models import model_of
from engine.records import Results
from engine.settings import Settings
from engine.tuning import restore, tune
from tests.everyday import samples

STEP, LAST_MU, MOST_ITERATIONS = 1.6, 1.0, 30
WORSE_THAN_INPUT, NEAR_BEST = 0.2, 1.0  # dB


def best_lambda(sample, problem, results, reached):
    """The best score, and its lambda's place in steps from the pick's."""
    model, pick, summary = model_of(problem), results.picks["result"].evaluation.parameters, results.summary
    scores = {0: reached}

    def score(place):
        if place not in scores:
            mu0 = min(pick.mu0 * STEP**place, 0.1)
            count = min(math.ceil(math.log(LAST_MU / mu0, pick.alpha)) + 1, MOST_ITERATIONS)
            parameters = replace(pick, lam=pick.lam * STEP**place, mu0=mu0, iterations=count)
            job = restore(problem, Settings(), parameters, summary=summary, frames=True)
            scores[place] = np.nanmax([sample.psnr(model.finished(each.frame.x)) for each in job if each.frame])
        return scores[place]

    suggested = round(math.log(0.25 * max(sample.sigma, 3e-4) ** 2 / pick.lam, STEP))
    for place in {0, suggested * (abs(suggested) > 1)}:
        for direction in (1, -1):
            while score(place + direction) > score(place) + 0.02:
                place += direction
    place = max(scores, key=scores.get)
    return scores[place], place


def measure(sample, folder):
    problem = sample.scene(folder).problem
    results = Results().run(tune(problem, Settings()))
    before, after = sample.psnr(np.nan_to_num(sample.values, nan=0.5 + sample.offset)), sample.psnr(results.image)
    best, place = best_lambda(sample, problem, results, after)
    summary = results.summary
    print(
        f"{sample.name:46} {before:5.1f} dB, gained {after - before:5.2f}, lost {best - after:5.2f}",
        f"(best at {place:+}) {summary.criterion},",
        f"σ x {summary.sigma / max(sample.sigma, 1e-4):.2f}, {results.passes} passes",
        summary.warning,
        flush=True,
    )
    return after - before, best - after


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=150)
    parser.add_argument("--only", default="", help="only the problems whose name contains this")
    arguments = parser.parse_args()
    groups = defaultdict(list)
    with TemporaryDirectory() as folder:
        for sample in samples(arguments.count, arguments.seed):
            if arguments.only in sample.name:
                row = measure(sample, Path(folder))
                for group in (sample.name.split()[0], "all"):
                    groups[group].append(row)
    print("\n| Pictures | Problems | Gain over the input, mean / least | Below it | Loss, mean / worst | Within 1 dB |")
    for group, rows in sorted(groups.items(), key=lambda item: item[0] == "all"):
        gains, losses = np.array(rows).T
        print(
            f"| {group} | {len(rows)} | {gains.mean():.2f} / {gains.min():.2f} | {np.sum(gains < -WORSE_THAN_INPUT)} "
            f"| {losses.mean():.2f} / {losses.max():.2f} | {np.mean(losses <= NEAR_BEST):.0%} |"
        )


if __name__ == "__main__":
    main()
