"""Problems for the benchmarks: the cases with yardsticks, and others simulated from the same folder's images."""

import csv
from dataclasses import dataclass, field

import imageio.v3 as iio
import numpy as np
from scipy import ndimage

from engine.models.blur.kernels import build_kernel
from engine.models.blur.model import blurred
from engine.models.cartesian.masks import build_mask
from engine.models.cartesian.model import sampled
from engine.problem import BlurProblem, MriProblem, Problem

NOISE = (0.005, 0.01, 0.02, 0.03, 0.06, 0.1)
SIZES = ((256, 256), (192, 240), (256, 256), (255, 173), (320, 288))


@dataclass
class Case:
    group: str
    name: str
    problem: Problem
    truth: np.ndarray
    sigma: float | None = None  # for the baselines that are told it
    yardsticks: dict[str, float] = field(default_factory=dict)

    @property
    def rim(self):
        """Pixels left out of the score at each edge."""
        return 15 if getattr(self.problem, "borders", "") == "real" else 0


def recorded(shared):
    with (shared / "cases/yardsticks.csv").open() as table:
        rows = list(csv.DictReader(table))
    for row in rows:
        name = row.pop("case")
        folder, group = shared / "cases" / name, name.partition("-")[0]
        (path,) = folder.glob("measured.*")
        measured = np.load(path) if path.suffix == ".npy" else iio.imread(path) / np.float32(255)
        if group == "mri":
            problem = MriProblem(measured[None], measured != 0)
        else:
            borders = "periodic" if group in ("periodic", "colour") else "real"
            problem = BlurProblem(measured, np.load(folder / "kernel.npy"), borders)
        known = {key: float(value) for key, value in row.items() if value}
        yardsticks = {"paper": known.get("paper_gcv"), "dpir": known.get("dpir_schedule")}
        yardsticks["best"] = max(known["best_hqs"], known.get("best_admm", 0))
        yield Case(group, name, problem, np.load(folder / "truth.npy"), yardsticks=yardsticks)


def simulated(shared, count, seed):
    random = np.random.default_rng(seed)
    for make in (_periodic, _scan, _photograph):
        for index in range(count):
            yield make(shared, random, index)


def _image(folder, random, size, smallest=0):
    images = [image for image in map(iio.imread, sorted(folder.iterdir())) if len(image) >= smallest]
    image = images[random.integers(len(images))] / np.float32(255)
    top, left = (random.integers(max(side - part, 0) + 1) for side, part in zip(image.shape, size, strict=True))
    return image[top : top + size[0], left : left + size[1]]


def _kernel(random, stretch=1.0):
    """A spec, and the same kernel `stretch` times as wide."""
    name, low, high = [("gaussian", 0.9, 2.8), ("disk", 2, 6), ("motion", 7, 21), ("shake", 9, 25)][random.integers(4)]
    size, more = random.uniform(low, high), f",{random.integers(180)}" * (name in ("motion", "shake"))
    return [f"{name}:{each:.{0 if name == 'shake' else 1}f}{more}" for each in (size, stretch * size)]


def _periodic(shared, random, index):
    image, spec, sigma = _image(shared / "data/photos", random, SIZES[index % 5]), _kernel(random)[0], NOISE[index % 6]
    problem, truth = blurred(image, build_kernel(spec), "periodic", sigma, index)
    return Case("simulated periodic", f"{spec} {image.shape} {sigma}", problem, truth, sigma)


def _scan(shared, random, index):
    image, sigma = _image(shared / "data/mri_images", random, SIZES[index % 4]), NOISE[index % 6]
    name, low = [("radial", 0.12), ("spiral", 0.18), ("lines", 0.25), ("equispaced", 0.28), ("density", 0.15)][
        index % 5
    ]
    spec, phase = f"{name}:{random.uniform(low, 0.42):.2f}", 0
    if random.random() < 0.4:
        phase = ndimage.zoom(random.normal(size=(4, 4)), np.divide(image.shape, 4))
    problem, _ = sampled(image * np.exp(1j * phase), build_mask(spec, image.shape), sigma, index)
    return Case("simulated mri", f"{spec} {image.shape} {sigma}", problem, image, sigma)


def _photograph(shared, random, index):
    """Real borders and 8 bits; in turn plain, as a JPEG, and with the kernel's width off by an eighth."""
    flaw = ("white noise", "jpeg", "wrong kernel")[index % 3]
    true, assumed = _kernel(random, random.choice([0.875, 1.125]) if flaw == "wrong kernel" else 1)
    sigma = float(random.choice([0, 0.005, 0.01, 0.03] if flaw == "white noise" else [0.003, 0.01]))
    image = _image(shared / "data/photos", random, (280, 280), smallest=280)
    problem, truth = blurred(image, build_kernel(true), "real", sigma, index)
    pixels = (255 * problem.measured.clip(0, 1)).round().astype(np.uint8)
    if flaw == "jpeg":
        pixels = iio.imread(iio.imwrite("<bytes>", pixels, extension=".jpg", quality=int(random.integers(70, 96))))
    problem = BlurProblem(pixels / np.float32(255), build_kernel(assumed))
    return Case(f"simulated {flaw}", f"{true} as {assumed} {sigma}", problem, truth, max(sigma, 1 / 255 / 12**0.5))
