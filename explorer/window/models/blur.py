"""A blur in the window: its kernel's pictures, and drawing one."""

import numpy as np

from engine.models.blur.kernels import KERNELS, normalise_kernel
from engine.models.blur.questions import FITTED_SHAPES
from engine.problem import BlurProblem
from engine.reading.sources import AUTO
from explorer.window.models.protocol import Drawing, Miniature, ModelView, RowProblem

SPECTRUM_SIDE, LARGE_SPECTRUM_SIDE, SPECTRUM_DECADES = 96, 256, 3
SPECTRUM_TIP = "What the blur leaves of each frequency, on a logarithmic scale: black is a thousandth or less"
FINDABLE = {"": "Find it"} | {f"{shape}:{AUTO}": f"Fit: {KERNELS[shape].label}" for shape in FITTED_SHAPES}
LEAST_REACH = 5  # of a kernel's picture, so that no blur looks like a point
FAINT = 0.05  # of the peak
KERNEL_SIDE = 31  # at least, so that there is room to draw


class KernelDrawing(Drawing):
    role, title, meaning = "kernel", "Draw a kernel", "White is where one point of light is spread."
    soft, offers_lines = True, False

    def to_ink(self, pattern: np.ndarray) -> np.ndarray:
        ink = np.asarray(pattern, np.float32).clip(0)
        return _padded(ink / (ink.max() or 1), max(KERNEL_SIDE // 2, max(ink.shape) // 2 + 4))

    def from_ink(self, ink: np.ndarray) -> np.ndarray:
        return normalise_kernel(_trimmed(ink))

    def describe(self, pattern: np.ndarray) -> str:
        height, width = pattern.shape
        return f"{width} × {height} pixels, scaled to sum to 1"


class BlurView(ModelView[BlurProblem]):
    drawing = KernelDrawing()
    findable = FINDABLE
    study_patterns = ("gaussian:1.6", "shake:17,3")

    def miniatures(self, problem: BlurProblem) -> list[Miniature]:
        return kernel_pictures(problem.kernel)

    def exhibits(self, problem: BlurProblem) -> list[Miniature]:
        return kernel_pictures(problem.kernel, LARGE_SPECTRUM_SIDE)

    def row_problem(self, problem: BlurProblem) -> RowProblem:
        from engine.tikhonov.matrices import row_as_signal

        return lambda row, sigma, lam: row_as_signal(row, problem.kernel, sigma, lam)


def kernel_pictures(kernel: np.ndarray, spectrum_side: int = SPECTRUM_SIDE) -> list[Miniature]:
    side = max(spectrum_side, *kernel.shape)
    gain = np.abs(np.fft.fftshift(np.fft.fft2(kernel, (side, side))))
    return [
        Miniature(on_black(kernel), "Kernel", f"The blur kernel, {kernel.shape[1]} × {kernel.shape[0]} pixels"),
        Miniature(np.log10(np.maximum(gain * 10**SPECTRUM_DECADES, 1)), "Spectrum", SPECTRUM_TIP),
    ]


def on_black(kernel: np.ndarray, least_reach: int = LEAST_REACH) -> np.ndarray:
    """With a margin, without which a straight streak or a box would be nothing but white."""
    reach, whole = max(seen_reach(kernel), least_reach), max(kernel.shape) // 2
    sheet, rim = _padded(kernel, max(reach, whole)), max(whole - reach, 0)
    return sheet[rim : len(sheet) - rim, rim : len(sheet) - rim]


def seen_reach(kernel: np.ndarray) -> int:
    """From its centre to past all that can be told from black, so that an estimate's faint rim does not shrink it."""
    seen = np.argwhere(np.abs(kernel) >= FAINT * np.abs(kernel).max())
    reach = int(np.abs(seen - np.array(kernel.shape) // 2).max())
    return max(reach + 1 + reach // 6, LEAST_REACH)


def _padded(kernel: np.ndarray, half: int) -> np.ndarray:
    """On an odd square sheet, with its centre, at `size // 2`, in the middle."""
    return np.pad(kernel, [(half - side // 2, half - (side - 1) // 2) for side in kernel.shape])


def _trimmed(sheet: np.ndarray) -> np.ndarray:
    """Cut equally from opposite sides, so that the centre stays the centre."""
    half = len(sheet) // 2
    rows, columns = (int(np.abs(where - half).max()) for where in np.nonzero(sheet))
    return sheet[half - rows : half + rows + 1, half - columns : half + columns + 1]
