"""A colour photograph of 12 megapixels, tuned and restored with the defaults: time, memory and the longest step.

    python -m tests.benchmarks.large [--megapixels 12] [--blind]

Stopping waits for one step, so the longest is how late a stop can be. Run each size in a process of its own.
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from scipy import ndimage
from skimage import data

from engine.files.writing import save_result
from engine.finding.job import find_model
from engine.judging.scores import score
from engine.methods.steps import finish
from engine.models.blur.kernels import build_kernel
from engine.records import Results
from engine.scene import Recipe, load_scene
from engine.settings import Settings
from engine.tuning import tune
from tests.benchmarks.timing import bare_pass

KERNEL = "shake:15,8"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megapixels", type=float, default=12)
    parser.add_argument("--blind", action="store_true", help="do not give the kernel")
    arguments = parser.parse_args()
    kernel = None if arguments.blind else KERNEL
    height = round((arguments.megapixels * 750_000) ** 0.5)
    shape, tile = (height, height * 4 // 3), data.immunohistochemistry()
    tile = np.pad(tile, [(0, 512), (0, 512), (0, 0)], "symmetric")  # so that copies of it join smoothly
    blurred = ndimage.convolve(tile.astype(np.float32), build_kernel(KERNEL)[..., None], mode="wrap")
    blurred = (blurred + np.random.default_rng(0).normal(0, 2, tile.shape)).clip(0, 255).round().astype(np.uint8)
    photo, truth = (np.tile(each, (6, 8, 1))[: shape[0], : shape[1]].copy() for each in (blurred, tile))
    with tempfile.TemporaryDirectory() as name:
        iio.imwrite(path := Path(name) / "photo.jpg", photo, quality=92)
        unit, started = bare_pass(), time.perf_counter()
        scene = finish(find_model(load_scene(Recipe(str(path), kernel=kernel)), Settings()))
        results, longest, searched = Results(), 0, 0
        found = (last := time.perf_counter()) - started
        for update in tune(scene.problem, Settings(), every_criterion=False):
            results.absorb(update)
            longest, last = max(longest, time.perf_counter() - last), time.perf_counter()
            searched = last - started if update.evaluations else searched
        save_result(path.with_suffix(".png"), results.image, scene)
    seconds, memory = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    before, after = (score(each, truth / np.float32(255))["psnr"] for each in (scene.problem.measured, results.image))
    print(
        f"{shape}: {seconds:.0f} s, of which the search {searched:.0f} s; longest step {longest:.1f} s; {memory:.0f} MB"
    )
    unit = (unit + bare_pass()) / 2
    print(f"{seconds / unit:.0f} bare passes, of which reading and finding the model {found / unit:.0f}")
    print(f"{before:.2f} dB to {after:.2f} dB with {results.picks['result'].evaluation.parameters.describe()}")


if __name__ == "__main__":
    main()
