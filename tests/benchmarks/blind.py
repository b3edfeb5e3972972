"""Photographs without their kernels: the default result beside the input, and beside that of the true kernel.

    python -m tests.benchmarks.blind --seed 2 --count 40     simulated ones
    python -m tests.benchmarks.blind --cases levin blind     recorded ones from ../shared, with their references

Scores are PSNR at the best shift. Times are in bare passes.
"""

import argparse
import csv
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import imageio.v3 as iio
import numpy as np
from skimage.util import img_as_float

from engine.finding.job import find_model
from engine.methods.steps import finish, relayed
from engine.records import Results
from engine.scene import Recipe, load_scene
from engine.settings import Settings
from engine.tuning import tune
from tests.benchmarks.timing import bare_pass
from tests.unknown_blur import KINDS, aligned_psnr, draw

NEAR, HARM = 2.5, 0.2  # dB below the true kernel's result, and below the input


def restored(scene):
    return Results().run(tune(scene.problem, Settings())).image


def measure(name, path, truth, reference):
    scene, unit, seen = load_scene(Recipe(str(path))), bare_pass(), []
    before, started = aligned_psnr(scene.problem.measured, truth), time.perf_counter()
    scene = finish(
        relayed(find_model(scene, Settings()), lambda update: update.forming and seen.append(time.perf_counter()))
    )
    first, whole = ((moment - started) / unit for moment in (seen[0], time.perf_counter()))
    after, proposal = aligned_psnr(restored(scene), truth), scene.finding.proposal
    reference = reference() if reference else before
    print(
        f"{name:52} {after:5.2f} dB, gained {after - before:5.2f}, lost {reference - after:5.2f};",
        f"first kernel {first:.0f}, all {whole:.0f}; {proposal.label}, {proposal.light}",
        flush=True,
    )
    return after, after - before, reference - after, whole


def simulated(seed, indices, folder):
    for index in indices:
        shot, path, kernel = draw(seed, index), folder / "shot.png", folder / "kernel.npy"
        iio.imwrite(path, shot.pixels)
        np.save(kernel, shot.kernel)
        known = load_scene(Recipe(str(path), kernel=str(kernel), light=shot.light))
        reference = None if shot.kernel.size == 1 else lambda: aligned_psnr(restored(known), shot.truth)  # noqa: B023
        yield KINDS[index % len(KINDS)], measure(f"{index} {shot.name}", path, img_as_float(shot.truth), reference)


def recorded(prefixes, cases):
    with (cases / "everyday.csv").open() as table:
        references = {row["case"]: float(row["reference"]) for row in csv.DictReader(table)}
    for case in (case for prefix in prefixes for case in sorted(cases.glob(f"{prefix}*"))):
        path, truth = next(case.glob("measured.*")), np.load(case / "truth.npy")
        yield case.name.split("-")[0], measure(case.name, path, truth, references[case.name].__float__)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("--first", type=int, default=0, help="the index of the first problem")
    parser.add_argument("--cases", nargs="+", metavar="PREFIX")
    parser.add_argument("--shared", type=Path, default=Path("../shared"), help="the folder with cases/")
    arguments, groups = parser.parse_args(), defaultdict(list)
    with TemporaryDirectory() as folder:
        rows = simulated(arguments.seed, range(arguments.first, arguments.first + arguments.count), Path(folder))
        for group, row in recorded(arguments.cases, arguments.shared / "cases") if arguments.cases else rows:
            groups[group].append(row)
            groups["all"].append(row)
    print("\n| Blur | Problems | PSNR | Gain, mean / least | Below input | Loss, mean / worst | Within 2.5 | Time |")
    for group, rows in sorted(groups.items(), key=lambda item: item[0] == "all"):
        scores, gains, losses, times = np.array(rows).T
        print(
            f"| {group} | {len(rows)} | {scores.mean():.2f} | {gains.mean():.2f} / {gains.min():.2f} "
            f"| {np.sum(gains < -HARM)} | {losses.mean():.2f} / {losses.max():.2f} | {np.sum(losses <= NEAR)} "
            f"| {times.mean():.0f} / {times.max():.0f} |"
        )


if __name__ == "__main__":
    main()
