"""Small seeded problems like the files that people really have: many kinds of picture, blur, noise, format and flaw."""

from dataclasses import dataclass
from functools import cache

import imageio.v3 as iio
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage, signal
from skimage import color, data, draw, transform, util

from engine.models.blur.kernels import build_kernel
from engine.scene import Recipe, load_scene

PHOTOGRAPHS = ("camera", "astronaut", "coins", "chelsea", "coffee", "rocket", "brick", "immunohistochemistry")
NOISE = (0, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1)
FORMATS = ("float", "8-bit", "jpeg")
FLAWS = ("hot", "dead", "nan", "margin", "clipped", "offset")
OFFSET = 100  # times the picture's range
ROUNDING_VARIANCE = 1 / 255**2 / 12  # of 8 bits


@dataclass
class Sample:
    name: str
    measured: np.ndarray  # as its file holds it: uint8 or float32
    kernel: np.ndarray
    truth: np.ndarray  # from 0 to 1, NaN where nothing was measured
    sigma: float  # the root-mean-square of noise, rounding and compression together
    flawed: np.ndarray
    offset: float = 0
    jpeg: bytes | None = None

    def scene(self, folder):
        """As a user's files would give it."""
        if self.jpeg:
            (path := folder / "measured.jpg").write_bytes(self.jpeg)
        elif self.measured.dtype == np.uint8:
            iio.imwrite(path := folder / "measured.png", self.measured)
        else:
            np.save(path := folder / "measured.npy", self.measured)
        np.save(folder / "kernel.npy", self.kernel)
        return load_scene(Recipe(str(path), kernel=str(folder / "kernel.npy")))

    @property
    def values(self):
        return util.img_as_float32(self.measured)

    def psnr(self, image):
        """Errors far below 8-bit rounding do not count, or a perfect input would score infinity."""
        errors = (np.asarray(image, float) - self.offset).clip(0, 1) - self.truth
        return float(-10 * np.log10(max(np.nanmean(errors**2), ROUNDING_VARIANCE)))


@cache
def _grey(name):
    image = util.img_as_float(getattr(data, name)())
    return color.rgb2gray(image) if image.ndim == 3 else image


def photograph(random, shape):
    image = _grey(random.choice(PHOTOGRAPHS))
    if random.random() < 0.6:
        image = transform.rescale(image, random.uniform(0.5, 0.8), anti_aliasing=True)
    top, left = (random.integers(side - part + 1) for side, part in zip(image.shape, shape, strict=True))
    return image[top : top + shape[0], left : left + shape[1]]


def text(random, shape):
    size = int(random.integers(11, 26))
    page = Image.new("L", shape[::-1])
    for top in range(0, shape[0], size * 3 // 2):
        line = "".join(random.choice(list("etaoinshrdlu KMB047 "), 40))
        ImageDraw.Draw(page).text((2, top), line, 255, ImageFont.load_default(size))
    paper, ink = random.permutation([random.uniform(0, 0.2), random.uniform(0.8, 1)])
    return paper + (ink - paper) * np.asarray(page) / 255


def stars(random, shape):
    count = random.integers(15, 80)
    sky = np.zeros(shape)
    sky[random.integers(shape[0], size=count), random.integers(shape[1], size=count)] = random.uniform(0.3, 1, count)
    sky = ndimage.gaussian_filter(sky, random.choice([0, 0.6, 1.0]))
    return random.uniform(0.02, 0.1) + 0.9 * sky / sky.max()


def shapes(random, shape):
    inside = np.zeros(shape, bool)
    for _ in range(random.integers(4, 14)):
        centre, radii = random.random(2) * shape, random.uniform(4, 25, 2)
        corners = centre + 20 * random.normal(size=(4, 2))
        places = draw.ellipse(*centre, *radii, shape) if random.random() < 0.5 else draw.polygon(*corners.T, shape)
        inside[places] ^= True
    dark, light = (0, 1) if random.random() < 0.3 else (random.uniform(0.05, 0.3), random.uniform(0.6, 0.95))
    return np.where(inside, light, dark).astype(float)


def fluorescence(random, shape):
    """Nuclei and filaments on a dark ground."""

    def field(width):
        smooth = ndimage.gaussian_filter(random.normal(size=shape), width)
        return smooth / smooth.std()

    nuclei = ndimage.gaussian_filter(1.0 * (field(5) > 1.1), 0.8) * (1 + 0.2 * field(1.5))
    filaments = np.exp(-((field(9) / 0.1) ** 2)) * (0.5 + 0.2 * field(8)).clip(0)
    return 0.03 + 0.85 * (nuclei + filaments) / (nuclei + filaments).max()


def dark(random, shape):
    return random.uniform(0.04, 0.15) * photograph(random, shape)


KINDS = (photograph, text, stars, photograph, shapes, fluorescence, dark)


def kernel_spec(random):
    angle = random.integers(180)
    return random.choice(
        [
            "box:1",
            f"gaussian:{random.uniform(0.4, 0.9):.2f}",
            random.choice([f"motion:{random.integers(2, 6)},{angle}", f"disk:{random.uniform(0.8, 2):.1f}"]),
            f"gaussian:{random.uniform(0.9, 2.8):.2f}",
            f"disk:{random.uniform(2, 6):.1f}",
            f"motion:{random.integers(7, 20)},{angle}",
            f"shake:{random.integers(9, 22)},{angle}",
        ]
    )


def make(kind, spec, noise, form="float", flaw=None, seed=0, shape=(96, 96)):
    random, kernel = np.random.default_rng(seed), build_kernel(spec)
    (down, across), gain = np.array(kernel.shape) // 2, random.uniform(1.2, 1.8) if flaw == "clipped" else 1
    scene = gain * kind(random, (shape[0] + 2 * down, shape[1] + 2 * across))
    truth = scene[down : down + shape[0], across : across + shape[1]].clip(0, 1)
    clean = signal.convolve2d(scene, kernel, "valid")
    if kind is fluorescence and noise:  # photon noise, of the given deviation at a quarter of white
        measured = random.poisson(clean.clip(0) / (4 * noise**2)) * 4 * noise**2
    else:
        measured = clean + noise * random.standard_normal(shape)
    if form != "float" or flaw == "clipped":
        measured, clean = measured.clip(0, 1), clean.clip(0, 1)
    measured = measured.astype(np.float32) if form == "float" else util.img_as_ubyte(measured)
    jpeg = None
    if form == "jpeg":
        jpeg = iio.imwrite("<bytes>", measured, extension=".jpg", quality=int(random.integers(75, 96)))
        measured = iio.imread(jpeg)
    sigma = float(np.sqrt(np.mean((util.img_as_float(measured) - clean) ** 2)))

    flawed = np.zeros(shape, bool)
    if flaw == "margin":
        turned = ndimage.rotate(~flawed, random.choice([0, random.uniform(-6, 6)]), reshape=False, order=0)
        flawed = ~ndimage.shift(turned, random.integers(2, 9, 2) * random.choice([-1, 1], 2), order=0)
        truth = np.where(flawed, np.nan, truth)
    elif flaw in ("hot", "dead", "nan"):
        flawed = random.random(shape) < random.uniform(5e-4, 4e-3)
    if flawed.any():
        jpeg = None  # the flawed picture is saved without further loss
        measured[flawed] = {"hot": 1 if form == "float" else 255, "nan": np.nan}.get(flaw, 0)
    offset = OFFSET * (flaw == "offset")
    name = f"{kind.__name__} {spec} {noise} {form} {flaw or ''}".strip()
    return Sample(name, measured + offset, kernel, truth, sigma, flawed, offset, jpeg)


def samples(count, seed):
    """Every third one has a flaw. Each depends only on the seed and on its place."""
    for index in range(count):
        random = np.random.default_rng([seed, index])
        flaw = FLAWS[index // 3 % len(FLAWS)] if index % 3 == 2 else None
        form = "float" if flaw in ("nan", "offset") else random.choice(FORMATS)
        shape = tuple(random.integers(88, 121, 2))
        yield make(KINDS[index % len(KINDS)], kernel_spec(random), random.choice(NOISE), form, flaw, random, shape)
