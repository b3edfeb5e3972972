"""Every feature that scales with the image, through the engine, the command and the window, at several sizes.

    python -m tests.benchmarks.scaling [--sizes 64 256 ...] [--through engine ...] [--only WORD]

Cells are seconds. The command's include starting Python and torch, and are followed by its peak memory in MB. "Growth"
compares the two largest sizes, as the factor for ten times the pixels.
"""

import argparse
import math
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from dataclasses import replace
from functools import partial

import imageio.v3 as iio
import numpy as np
from scipy import ndimage
from skimage import data

from engine import tuning
from engine.files import reports, workspace
from engine.files.writing import save_result
from engine.methods.pnp.parameters import PnpParameters
from engine.models.blur.kernels import build_kernel
from engine.models.cartesian.masks import build_mask
from engine.operators.fourier import to_kspace
from engine.records import Results
from engine.scene import Recipe, load_scene
from engine.settings import Settings
from explorer.command.as_text import as_command
from explorer.window import app
from tests.benchmarks.timing import timed
from tests.explorer.driver import User, private_application, wait_until

SIZES = {"64": (64, 64), "256": (256, 256), "333x517": (333, 517), "1024": (1024, 1024), "3072": (3072, 3072)}
KERNEL = "shake:13,4"
FIXED = Settings(search="manual", parameters=PnpParameters(1, 0.01, 1.5, 1e-4), criterion="gcv")
# The child reads its own peak, since the one that Linux reports to a parent starts at the parent's.
COMMAND = "from explorer.cli import main; status = main(); print(open('/proc/self/status').read()); exit(status)"


def write_inputs(folder, shape):
    """A picture that no default was fitted on, mirrored out to any size; and a scan of it."""
    sharp = np.pad(data.grass() / 255, [(0, max(side - 512, 0)) for side in shape], "symmetric")[: shape[0], : shape[1]]
    noise = np.random.default_rng(0).normal(0, 0.01, (3, *shape))
    blurred = ndimage.convolve(sharp, build_kernel(KERNEL), mode="wrap") + noise[0]
    for name, image in (("sharp", sharp), ("blurred", blurred)):
        iio.imwrite(folder / f"{name}.png", (255 * image.clip(0, 1)).round().astype(np.uint8))
    scan = build_mask("lines:0.3", shape) * (to_kspace(sharp) + noise[1] + 1j * noise[2])
    np.save(folder / "scan.npy", scan.astype(np.complex64))


def runs(folder, shape):
    """Each is a recipe, and the settings to tune it with."""
    photo = Recipe(str(folder / "blurred.png"), kernel=KERNEL, truth=str(folder / "sharp.png"))
    scan = Recipe(str(folder / "scan.npy"), kind="mri")
    if math.prod(shape) <= 1024**2:  # past that: the same search on a region, then the next row's work
        yield "PnP, automatic", replace(photo, borders="periodic"), Settings()
    yield "PnP, one iteration, real borders", photo, FIXED
    yield "PnP, one iteration, MRI", scan, FIXED
    yield "Tikhonov, real borders", photo, Settings(method="tikhonov")
    yield "Tikhonov, MRI", scan, Settings(method="tikhonov")
    yield "Tikhonov, periodic", replace(photo, borders="periodic"), Settings(method="tikhonov")


def simulations(folder):
    sharp = Recipe(str(folder / "sharp.png"), "simulate", noise=0.01)
    yield "open and simulate a blur", replace(sharp, kernel=KERNEL)
    yield "open and simulate a scan", replace(sharp, kind="mri", mask="spiral:0.3")


def through_engine(folder, shape):
    def tuned(recipe, settings):
        scene = load_scene(recipe)
        results = Results().run(tuning.tune(scene.problem, settings, scene.truth))
        last[:] = [workspace.Workspace(scene, settings, {settings.method: results})]

    last = []
    for name, recipe in simulations(folder):
        yield name, partial(load_scene, recipe)
    for name, recipe, settings in runs(folder, shape):
        yield name, partial(tuned, recipe, settings)
    if last:
        yield "save a PNG", lambda: save_result(folder / "out.png", last[0].results["tikhonov"].image, last[0].scene)
        yield "save a workspace", partial(workspace.save_workspace, folder / "run.pnpx", last[0])
        yield "open a workspace", partial(workspace.load_workspace, folder / "run.pnpx")
        yield "HTML report", partial(reports.save_html, folder / "run.html", last[0])


def through_command(folder, shape):
    def call(line):
        words = [sys.executable, "-c", COMMAND, *shlex.split(line.removeprefix("pnp-explorer "))]
        output = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=True).stdout
        return int(re.search(r"VmHWM:\s*(\d+)", output)[1]) / 1024

    for name, recipe, settings in runs(folder, shape):
        yield name, partial(call, as_command(recipe, settings))
    yield (
        "the last, with a workspace and HTML",
        partial(call, f"{as_command(recipe, settings)} --save a.pnpx --html a.html"),
    )
    yield "replay", partial(call, "replay a.pnpx --out replayed.npy")


def through_window(user, folder, shape):
    def opened(recipe, settings=None):
        user.window.loader.open_recipe(recipe, settings)
        user.loaded()
        assert not user.error, user.error

    def tuned(recipe, settings):
        opened(recipe, settings)
        user.click(user.buttons["tune"])
        wait_until(lambda: not user.runner.main.busy, 3600)
        assert user.results.finished and not user.error, user.error
        user.runner.rest()

    def by_dialog(keys, name):
        user.press(keys)
        user.choose_file(folder / name)
        user.settle()
        assert (folder / name).exists() and not user.error, user.error

    wait_until(lambda: user.state.scene)  # the first sample, which would otherwise replace what is opened here
    for name, recipe in simulations(folder):
        yield name, partial(opened, recipe)
    for name, recipe, settings in runs(folder, shape):
        yield name, partial(tuned, recipe, settings)
    if user.state.results:
        yield "save a PNG", partial(by_dialog, "Ctrl+E", "window.png")
        yield "save a workspace", partial(by_dialog, "Ctrl+S", "window.pnpx")
        yield "open a workspace", partial(by_dialog, "Ctrl+O", "window.pnpx")


def growth(values, sizes):
    small, large = sizes[-2:]
    if small == large or small not in values or large not in values:
        return ""
    pixels = math.prod(SIZES[large]) / math.prod(SIZES[small])
    return ", ".join(
        f"{(b / a) ** (1 / math.log10(pixels)):.1f}" for a, b in zip(values[small], values[large], strict=True)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--through", nargs="+", default=["engine", "command", "window"])
    parser.add_argument("--only", default="", help="only the features whose name contains this")
    arguments = parser.parse_args()
    table = defaultdict(dict)
    with private_application() as scratch:
        tuning.warm_up(Settings())
        for interface in arguments.through:
            user = User(app.launch()) if interface == "window" else None
            features = {"engine": through_engine, "command": through_command, "window": partial(through_window, user)}
            for size in arguments.sizes:
                if not (folder := scratch / size).exists():
                    folder.mkdir()
                    write_inputs(folder, SIZES[size])
                for name, work in features[interface](folder, SIZES[size]):
                    if arguments.only in name:
                        memory, seconds = timed(work)
                        table[interface, name][size] = (seconds, memory) if interface == "command" else (seconds,)
                        print(interface, size, name, f"{seconds:.2f}", file=sys.stderr)
            if user:
                user.window.abandon()
    print("| through | feature |", " | ".join(arguments.sizes), "| growth |")
    for (interface, name), row in table.items():
        cells = (", ".join(map(format, row.get(size, ()), (".2f", ".0f"))) for size in arguments.sizes)
        print(f"| {interface} | {name} |", " | ".join(cells), f"| {growth(row, arguments.sizes * 2)} |")


if __name__ == "__main__":
    main()
