"""Tikhonov's quality and speed: python -m tests.benchmarks.tikhonov [wiener] [real] [slider] [learning]"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from engine.models.blur.kernels import build_kernel
from engine.models.blur.model import blurred
from engine.problem import BlurProblem
from engine.reading.images import read_image
from engine.records import Results
from engine.settings import Settings
from engine.tikhonov.examples import Plan
from engine.tikhonov.learning import Report, learn
from engine.tikhonov.studies import REGULARISERS
from engine.tuning import tune

SHARED = Path(__file__).resolve().parents[3] / "shared"
SETTINGS = Settings(method="tikhonov", device="cpu")


def timed(work, repeats=1):
    """The last value, and the median of the seconds taken."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        value = work()
        seconds.append(time.perf_counter() - started)
    return value, float(np.median(seconds))


def cases(pattern, borders):
    for folder in sorted((SHARED / "cases").glob(pattern)):
        measured = read_image(next(folder.glob("measured.*"))).array
        yield BlurProblem(measured, np.load(folder / "kernel.npy"), borders), np.load(folder / "truth.npy")


def psnr(image, truth, edge=0):
    inside = np.s_[edge : -edge or None, edge : -edge or None]
    return -10 * np.log10(np.mean((np.abs(image).clip(0, 1) - truth)[inside] ** 2))


def wiener():
    from skimage.restoration import unsupervised_wiener

    rows = []
    for problem, truth in cases("periodic-*", "periodic"):
        ours, our_time = timed(lambda p=problem: Results().run(tune(p, SETTINGS)).image, 5)
        theirs, their_time = timed(lambda p=problem: unsupervised_wiener(p.measured, p.kernel, rng=0)[0], 5)
        rows.append((psnr(ours, truth), psnr(theirs, truth), our_time, their_time))
    ours, theirs, our_time, their_time = np.mean(rows, axis=0)
    print(f"periodic-*: {ours:.2f} dB against unsupervised_wiener's {theirs:.2f} dB")
    print(f"  {1e3 * our_time:.1f} ms against {1e3 * their_time:.1f} ms: {our_time / their_time:.2f} (target 0.5)")


def real():
    for kind in ("captured", "cropped", "jpeg"):
        gains = [
            psnr(Results().run(tune(problem, SETTINGS)).image, truth, 15) - psnr(problem.measured, truth, 15)
            for problem, truth in cases(f"{kind}-*", "real")
        ]
        print(f"{kind}-*: {np.mean(gains):+.2f} dB over the input on average, and at least {min(gains):+.2f} dB")


def slider():
    """From moving the real window's slider to the end of the repaint."""
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from PySide6.QtCore import QSettings
    from PySide6.QtWidgets import QApplication

    from engine.scene import Recipe
    from explorer.window.app import launch
    from tests.explorer.driver import User, wait_until

    application = QApplication([])
    with tempfile.TemporaryDirectory() as folder:
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, folder)
        window = launch()
        window.resize(1280, 800)
        view = window.views.tikhonov
        wait_until(lambda: view.preview is not None)
        for shape, target in (((512, 512), 33), ((1536, 2048), 150)):
            path = f"{folder}/{shape[0]}.npy"
            sharp = np.tile(read_image("sample:cameraman").array, np.floor_divide(shape, 256))
            np.save(path, blurred(sharp, build_kernel("gaussian:2"), "periodic", 0.02)[0].measured)
            for borders in ("periodic", "reflexive"):
                window.loader.open_recipe(Recipe(path, kernel="gaussian:2", borders=borders), SETTINGS)
                User(window).loaded()
                User(window).tune()
                User(window).settle(background=True)
                handle = view.dials[0].slider
                handle.setSliderDown(True)

                def drag(handle=handle):
                    for position in range(90, 150):
                        handle.setValue(position)
                        application.processEvents()
                        window.views.images.repaint()

                each = timed(drag)[1] / 60
                handle.setSliderDown(False)
                print(f"slider, {shape[0]}x{shape[1]} {borders}: {1e3 * each:.1f} ms a frame (target {target})")
        window.abandon()


def learning():
    images = tuple(map(str, sorted((SHARED / "data" / "mri_images").glob("*.png"))))
    plan = Plan(images, regularisers=REGULARISERS, rotations=10, validation=0.2)
    for borders in ("periodic", "reflexive"):
        problem = BlurProblem(np.zeros((256, 256)), build_kernel("gaussian:2"), borders)
        report, seconds = timed(lambda p=problem: Report().run(learn(plan, p)))
        print(f"four lambdas from {report.learned.origin}, {borders}: {seconds:.1f} s, from the files on (target 10)")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (wiener, real, slider, learning)}
    for name in sys.argv[1:] or parts:
        parts[name]()
