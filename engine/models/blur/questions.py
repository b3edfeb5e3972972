"""What a recipe leaves open about a blur, and the problem before and after the data have answered."""

import os

import numpy as np

from engine.errors import InputError
from engine.models.blur.kernels import NO_BLUR, turn_kernel
from engine.problem import BlurProblem, Flaw, Light
from engine.reading.entries import Loaded
from engine.reading.sources import AUTO, Sources
from engine.records import Questions

FITTED_SHAPES = ("disk", "gaussian", "motion")
LOPSIDED_FROM = 0.1  # the share of a kernel's light that turning moves


def shape_to_find(text: str | None) -> str | None:
    """For "auto" or no text, "": any kernel. For "disk:auto", "disk". None if the text gives a kernel."""
    if not text:
        return ""
    shape, _, size = (word.strip() for word in text.lower().rpartition(":"))
    if size != AUTO or os.path.isfile(text):
        return None
    if shape not in ("", *FITTED_SHAPES):
        raise InputError(f"{text}: only {', '.join(FITTED_SHAPES)} can be fitted; {AUTO} alone finds any kernel")
    return shape


def lights_of(sources: Sources) -> tuple[Light, ...]:
    """What may have been blurred. The first holds until the data say otherwise."""
    asked = sources.options["light"]
    if _has_tone_curve(sources.inputs["source"]):
        return ("stored", "linear") if asked == AUTO else (asked,)
    if asked == "linear":
        sources.notes.append("These data are not a picture with a tone curve, so they are taken as linear already")
    return ("stored",)


def problem_so_far(sources: Sources, kernel: np.ndarray | None) -> BlurProblem:
    options, lights = sources.options, lights_of(sources)
    may_turn = kernel is not None and options["turn_kernel"] is None and _is_lopsided(kernel)
    refines = kernel is not None and options["refine_kernel"]
    if kernel is not None and kernel.size == 1:  # without blur the two lights are one model
        lights = lights[:1]
    questions = Questions(kernel, shape_to_find(options["kernel"]) or "", lights, may_turn, refines)
    is_open = kernel is None or may_turn or refines or len(lights) > 1
    measured, borders = sources.inputs["source"].array, options["borders"]
    if not (finding := sources.ask(questions) if is_open else None):
        return BlurProblem(measured, NO_BLUR if kernel is None else kernel, borders, light=lights[0])
    sources.notes += filter(None, [finding.sentence])
    flaws = None
    if finding.is_local and finding.wanted_region:
        flaws = np.full(measured.shape, Flaw.OTHER_BLUR, np.uint8)
        flaws[finding.wanted_region.slices] = 0
    kernel, light = finding.proposal.kernel, finding.proposal.light
    is_estimated = (questions.kernel is None or refines) and not finding.proposal.spec
    return BlurProblem(measured, kernel, borders, flaws=flaws, light=light, is_estimated=is_estimated)


def _has_tone_curve(source: Loaded) -> bool:
    """A picture's values follow sRGB's curve; an instrument's count light."""
    if any(choice.key == "tone" and choice.chosen == "linear" for choice in source.choices):
        return False
    is_picture = source.origin is not None and source.origin.header.is_picture
    is_photograph = source.full_scale == 255 or (source.full_scale == 65535 and source.array.ndim == 3)
    return bool(source.full_scale) and (is_picture or is_photograph)


def _is_lopsided(kernel: np.ndarray) -> bool:
    turned = turn_kernel(kernel)
    return bool(np.abs(turned - turn_kernel(turned)).sum() / 2 > LOPSIDED_FROM)
