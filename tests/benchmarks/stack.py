"""A simulated scan of many slices: tuning a few against tuning each, and memory against the number of slices.

python -m tests.benchmarks.stack [quality|memory]
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nibabel
import numpy as np
from skimage.transform import resize

from engine.files.stack_file import StackFile
from engine.operators.fourier import to_kspace
from engine.records import Results
from engine.scene import Recipe, load_scene
from engine.settings import Settings
from engine.stacks.slices import Stack, open_axes, overall_scores
from engine.tuning import warm_up

SIDE, MEMORY_SIDE = 64, 128
MASK, NOISE = "radial:0.3", 0.02


def head_scan(side):
    """The 24 slices of NiBabel's example, with a peak of 1."""
    volume = nibabel.load(Path(nibabel.__file__).parent / "tests/data/example4d.nii.gz").get_fdata()[16:112, ..., 0]
    return resize(volume.transpose(2, 0, 1), (24, side, side)) / volume.max()


def quality(folder):
    """The noise grows from half of NOISE in the first slice to twice it in the last."""
    truth, random = head_scan(SIDE), np.random.default_rng(0)
    noise = random.normal(size=(*truth.shape, 2)) @ [1, 1j] * NOISE * np.geomspace(0.5, 2, 24)[:, None, None]
    np.save(folder / "truth.npy", truth)
    np.save(folder / "scan.npy", to_kspace(truth) + noise)
    files = {"source": str(folder / "scan.npy"), "truth": str(folder / "truth.npy")}
    scene = load_scene(Recipe(kind="mri", mask=MASK, choices={"axes": "slice,y,x"}, **files))
    warm_up(Settings())
    for label, tunes_each in (("a few tuned", False), ("each tuned", True)):
        started = time.process_time()
        run = StackFile(scene, Stack(open_axes(scene), Settings(), tunes_each), folder / "out.npy")
        passes = sum(step.passes for step in run.steps(Results()))
        run.save()
        seconds, slices = time.process_time() - started, list(run.slices())
        tuned, psnr = sum(each.tuned for each in slices), overall_scores(slices)["psnr"]
        print(f"{label}: {tuned} searches, {passes} passes, {seconds:.1f} s of CPU, {psnr:.2f} dB", flush=True)


def memory(folder):
    """The command's peak, each time in a process of its own. The smaller run goes first, as the peak is of all."""
    for count in (24, 240):
        np.save(folder / "scan.npy", np.tile(head_scan(MEMORY_SIDE).astype(np.float32), (count // 24, 1, 1)))
        options = ["--mri", "--simulate", "--mask", MASK, "--method", "tikhonov", "--out", folder / "out.npy"]
        subprocess.run(
            [sys.executable, "-m", "explorer", "tune", folder / "scan.npy", *options], check=True, capture_output=True
        )
        peak, output = (
            resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024,
            (folder / "out.npy").stat().st_size / 2**20,
        )
        print(f"{count} slices: a peak of {peak:.0f} MiB, for an output of {output:.0f} MiB", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or ("quality", "memory"):
        with tempfile.TemporaryDirectory() as scratch:
            {"quality": quality, "memory": memory}[name](Path(scratch))
