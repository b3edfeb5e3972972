"""A photograph's kernel from the photograph alone: many proposals, among which hidden pixels choose."""

from dataclasses import replace

import numpy as np

from engine.denoisers.denoiser import Denoiser
from engine.finding.agreement import disagrees
from engine.finding.contest import Contest, Entrant, Step
from engine.finding.heats import free_forms
from engine.finding.judge import lead
from engine.finding.picture import Picture, window
from engine.finding.shapes import Shape, Spectrum, is_streak, shape_like
from engine.finding.support import extent_of
from engine.finding.wording import DISAGREEING, ONLY_THERE, TOO_SMALL, why_none, why_won
from engine.methods.regions import REGION_SIDE
from engine.methods.steps import within
from engine.models.blur.kernels import NO_BLUR
from engine.problem import Light, Region
from engine.records import Finding, Proposal, Questions, Update

SMALLEST_SIDE = 40
SPECTRUM_SIDE = 640
JUDGED_SIDE, JUDGED_EXTENTS, JUDGED_SHARE = (REGION_SIDE, 512), 4, 0.6  # of the largest kernel; of the shorter side
CLEAR_LEAD, FAINT_LEAD = 3.0, 1.5  # over no blur, in standard errors: to be used, and to be worth more work
NEAR = 1.06  # a proposal within this factor of the best may yet win
SIMPLER = 1.01  # a shape wins within this factor of a free form, which has fitted the hidden pixels too
STEPS = {"disk": 1.04, "gaussian": 1.2, "motion": 1.04}  # between the sizes that are tried
MOST_STEPS = 4


def estimated(
    whole: Picture, questions: Questions, wanted: Region | None, denoiser: Denoiser, seed: int
) -> Step[Finding]:
    picture, lights = whole.part(wanted) if wanted else whole, questions.lights
    if min(picture.shape) < SMALLEST_SIDE or not np.ptp(picture.grey):
        return Finding((Proposal("No blur", NO_BLUR, lights[0], 0.0),), 0, "", TOO_SMALL, wanted_region=wanted)
    middle = next(picture.richest(_judged_side(picture, [])))
    forms = yield from within(free_forms(picture, middle, lights, denoiser, seed), 0, 0.35)
    yield Update("Reading the spectrum", 0.35)
    spectrum = Spectrum(picture.grey[window(picture.shape, middle, SPECTRUM_SIDE).slices])
    shapes = [each for each in (spectrum.disk(), spectrum.motion()) if each and questions.shape in ("", each.name)]

    contest = Contest(picture, window(picture.shape, middle, _judged_side(picture, forms)), denoiser, seed)
    unblurred = yield from within(contest.enter("No blur", NO_BLUR, lights[0]), 0.36, 0.36)
    yield from within(_first_round(contest, forms, shapes, questions), 0.38, 0.6)

    def counts(entrant: Entrant) -> bool:
        return entrant is not unblurred and questions.shape in ("", entrant.shape and entrant.shape.name)

    winner = contest.best(counts) if any(map(counts, contest.entrants)) else unblurred
    if lead(winner.score.cells, unblurred.score.cells) > FAINT_LEAD:
        yield from within(_second_round(contest, winner, questions), 0.6, 0.92)
        winner = min(filter(counts, contest.entrants), key=lambda each: each.error / (SIMPLER if each.shape else 1))

    is_clear = lead(winner.score.cells, unblurred.score.cells) > CLEAR_LEAD and winner.error < unblurred.error
    is_uneven = is_clear and (yield from within(disagrees(whole, contest, winner, unblurred, wanted), 0.92, 1))
    finding = replace(contest.finding(winner, unblurred, counts), wanted_region=wanted)
    if wanted and finding.region:
        finding = replace(finding, region=finding.region.moved(wanted.top, wanted.left))
    proposals = winner.proposal, unblurred.proposal
    if is_clear and (wanted or not is_uneven):
        return replace(finding, reason=why_won(*proposals) + ONLY_THERE * is_uneven, is_local=is_uneven)
    warning = DISAGREEING if is_uneven else why_none(*proposals)
    return replace(finding, won=finding.proposals.index(unblurred.proposal), warning=warning)


def _judged_side(picture: Picture, kernels: list[np.ndarray]) -> int:
    extent = max(map(extent_of, kernels), default=0)
    side = int(np.clip(max(JUDGED_EXTENTS * extent, min(JUDGED_SHARE * min(picture.shape), 384)), *JUDGED_SIDE))
    return max(picture.shape) if np.prod(picture.shape) <= 1.4 * side**2 else side


def _first_round(contest: Contest, forms: list[np.ndarray], shapes: list[Shape], questions: Questions) -> Step[None]:
    light, free = questions.lights[0], []
    for index, kernel in enumerate(forms):
        free.append((yield from within(contest.enter_free("Free form", kernel, light), index / 6, index / 6)))
    like = min(free, key=lambda each: each.error).proposal.kernel
    for name in [questions.shape] if questions.shape else ["motion"] if is_streak(like) else ["gaussian", "disk"]:
        shape = shape_like(like, name)
        if not any(map(shape.is_near, shapes)):
            shapes = [*shapes, shape]
    for index, shape in enumerate(shapes):
        yield from within(contest.enter_shape(shape, light), 0.5 + index / 8, 0.5 + index / 8)


def _second_round(contest: Contest, leader: Entrant, questions: Questions) -> Step[None]:
    """The leader's light; then the sizes of the shapes that are near it, and a free form from it."""
    first_light, first_error, first_entrants = leader.proposal.light, leader.error, list(contest.entrants)
    in_lights = []
    for light in questions.lights:
        in_lights.append((yield from contest.enter_in(light, leader)))
    leader = min(in_lights, key=lambda each: each.error)
    for index, name in enumerate(STEPS):
        shaped = [each for each in first_entrants if each.shape and each.shape.name == name]
        best = min(shaped, key=lambda each: each.error, default=None)
        if best and best.error <= NEAR * first_error:
            yield from within(_sized(contest, best, leader.proposal.light), 0.1 * index, 0.1 * index)
    if (best := contest.best(lambda each: each.shape is not None or each is leader)).shape:
        for light in questions.lights:
            yield from within(contest.enter_in(light, best), 0.3, 0.3)
    if not questions.shape:
        # A kernel fitted in the wrong light has made up for that in part, so a near miss is refined too.
        hopeful = [
            each
            for each in in_lights
            if each is leader
            or (not each.shape and each.error <= NEAR * leader.error and each.proposal.light != first_light)
        ]
        for index, each in enumerate(hopeful):
            light, done = each.proposal.light, 0.4 + 0.6 * index / len(hopeful)
            kernel = yield from within(contest.refine(each.proposal.kernel, light), done, done)
            yield from within(contest.enter_refined(kernel, light, each), done + 0.25, done + 0.25)


def _sized(contest: Contest, start: Entrant, light: Light) -> Step[None]:
    """Larger, or else smaller, for as long as that helps."""
    best = yield from contest.enter_in(light, start)
    assert best.shape is not None
    for factor in (STEPS[best.shape.name], 1 / STEPS[best.shape.name]):
        first = best
        for _ in range(MOST_STEPS):
            assert best.shape is not None
            tried = yield from contest.enter_shape(best.shape.resized(factor * best.shape.values[0]), light)
            if tried is None or tried.error >= best.error:
                break
            best = tried
        if best is not first:
            return
