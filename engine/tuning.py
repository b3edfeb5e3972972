"""The engine's front door. Each job is a generator of `Update`s, for either method; `Results().run(job)` runs one."""

from collections.abc import Sequence

import numpy as np

from engine.denoisers.loading import load_denoiser
from engine.devices import choose_device
from engine.parameters import Parameters, PnpParameters, TikhonovParameters
from engine.pnp import tuning as pnp
from engine.pnp.planes import Pair
from engine.problem import Problem
from engine.records import Job, Results, Summary
from engine.settings import Settings
from engine.tikhonov import tuning as tikhonov


def tune(problem: Problem, settings: Settings, truth: np.ndarray | None = None, resume: Results | None = None) -> Job:
    """Choose the parameters and reconstruct: `picks["result"]`. A truth only scores; `resume` skips what is known."""
    if resume is not None and resume.finished:
        return iter(())
    if settings.method == "tikhonov":
        return tikhonov.tune(problem, settings, truth)
    return pnp.tune(problem, settings, truth, resume)


def reconstruct(
    problem: Problem,
    settings: Settings,
    parameters: Parameters,
    truth: np.ndarray | None = None,
    summary: Summary | None = None,
    name: str = "manual",
    frames: bool = False,
    whole: bool = False,
) -> Job:
    """One candidate's criteria and image, as `picks[name]`, judged like the run that `summary` describes.

    `frames` also sends every iteration's images. Of a large image only the tuning region is restored, unless `whole`.
    """
    if isinstance(parameters, TikhonovParameters):
        return tikhonov.reconstruct(problem, settings, parameters, truth, name, summary, whole)
    return pnp.reconstruct(problem, settings, parameters, truth, summary, name, frames, whole)


def complete_picks(problem: Problem, settings: Settings, results: Results, truth: np.ndarray | None = None) -> Job:
    """Give every pick its image from all the data, and scores that compare: see `Pick.final_scores`."""
    return (tikhonov if settings.method == "tikhonov" else pnp).complete_picks(problem, settings, results, truth)


def fill_planes(
    problem: Problem,
    settings: Settings,
    results: Results,
    centre: PnpParameters,
    pairs: Sequence[Pair],
    truth: np.ndarray | None = None,
) -> Job:
    """Evaluate the planes through `centre`, coarse to fine. The criteria's picks stay; the oracle may move."""
    return pnp.fill_planes(problem, settings, results, centre, pairs, truth)


def warm_up(settings: Settings) -> None:
    """Start the device and read the weights, so that a fault in either shows now and a run begins at once."""
    device = choose_device(settings.device)
    if settings.method == "pnp" and settings.denoiser != "drunet":
        load_denoiser(settings.denoiser, settings.denoiser != "compact", device).warm_up()
