"""Marks what is not data in a blurred image."""

from dataclasses import replace

import numpy as np

from engine.estimation.highlights import find_ceiling, find_unexplained_lamps
from engine.estimation.margins import along_edges, find_margin
from engine.estimation.outliers import find_outliers, find_stuck
from engine.models.blur.narrowness import is_narrow
from engine.models.blur.pixels import Pixels
from engine.models.tones import SRGB
from engine.problem import BlurProblem, Flaw

NAMES = {
    Flaw.NOT_A_NUMBER: "without a number",
    Flaw.OUTLIER: "hot or dead",
    Flaw.MARGIN: "in a blank margin",
    Flaw.LAMP: "of saturated lights that the kernel cannot explain",
    Flaw.OTHER_BLUR: "outside the chosen region, where the blur is another",
}


def examined(problem: BlurProblem) -> BlurProblem:
    """The problem with its ceiling and its flaws filled in, unless they are known."""
    if problem.clips_at is not None:
        return problem
    image = np.atleast_3d(problem.measured)
    flaws = np.zeros(image.shape, np.uint8) if problem.flaws is None else np.atleast_3d(problem.flaws).copy()

    def marked(ceiling: float) -> BlurProblem:
        return replace(problem, clips_at=ceiling, flaws=flaws.reshape(problem.measured.shape) if flaws.any() else None)

    if flaws.any():
        flaws[along_edges(flaws.min(-1) > 0)] = Flaw.MARGIN
    flaws[find_margin(image, problem.kernel)] = Flaw.MARGIN
    filled = np.atleast_3d(Pixels(marked(np.inf)).filled)
    ceiling = find_ceiling(filled)
    for channel in range(image.shape[2]):
        plane = filled[..., channel]
        outliers = find_outliers(plane, problem.kernel, plane >= ceiling)
        if is_narrow(problem.kernel):
            outliers |= find_stuck(plane)
        flaws[..., channel][outliers & (flaws[..., channel] == 0)] = Flaw.OUTLIER
    if (so_far := Pixels(marked(ceiling))).clipped is not None:
        filled, clipped = np.atleast_3d(so_far.filled), np.atleast_3d(so_far.clipped)
        light = SRGB.decoded(filled) if problem.light == "linear" else filled
        lamps = find_unexplained_lamps(light, clipped, problem.kernel, float(light.max()))
        flaws[lamps[..., None] & (flaws == 0)] = Flaw.LAMP
    return marked(ceiling)


def describe_flaws(problem: BlurProblem) -> list[str]:
    if problem.flaws is None:
        return []
    counts = np.bincount(np.atleast_3d(problem.flaws).max(-1).ravel(), minlength=len(Flaw) + 1)
    kinds = ", ".join(f"{counts[flaw]:,} {name}" for flaw, name in NAMES.items() if counts[flaw])
    return [f"Pixels left out as missing data: {kinds}"]
