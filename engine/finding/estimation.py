"""A photograph's kernel from the photograph alone: many proposals, among which hidden pixels choose."""

from dataclasses import replace

import numpy as np

from engine.denoisers.denoiser import Denoiser
from engine.finding.agreement import disagrees
from engine.finding.contest import Contest, Entrant, Step
from engine.finding.edges import Draft
from engine.finding.heats import free_forms
from engine.finding.judge import lead
from engine.finding.picture import Picture, window
from engine.finding.shapes import Shape, Spectrum, is_streak, shape_like
from engine.finding.support import extent_of
from engine.finding.wording import DISAGREEING, ONLY_THERE, REFINED, TOO_SMALL, why_none, why_won
from engine.methods.regions import REGION_SIDE
from engine.methods.steps import held_at, within
from engine.models.blur.kernels import NO_BLUR
from engine.problem import Light, Region
from engine.records import Finding, Proposal, Questions, Update

SMALLEST_SIDE = 40
SPECTRUM_SIDE = 640
JUDGED_SIDE, JUDGED_EXTENTS, JUDGED_SHARE = (REGION_SIDE, 512), 4, 0.6  # of the largest kernel; of the shorter side
CLEAR_LEAD, FAINT_LEAD = 3.0, 1.5  # over no blur, in standard errors: to be used, and to be worth more work
NEAR = 1.06  # a proposal within this factor of the best may yet win
SIMPLER = 1.02  # within this factor a shape beats a free form
ALIKE, ALIKE_LEAD = 1.03, 2.0  # and within this factor and this lead a Gaussian beats any other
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

    contest = Contest(
        picture, window(picture.shape, middle, _judged_side(picture, [each.kernel for each in forms])), denoiser, seed
    )
    unblurred = yield from held_at(0.36, contest.enter("No blur", NO_BLUR, lights[0]))
    yield from within(_first_round(contest, forms, shapes, questions), 0.38, 0.6)

    def counts(entrant: Entrant) -> bool:
        return entrant is not unblurred and questions.shape in ("", entrant.shape and entrant.shape.name)

    winner = contest.best(counts) if any(map(counts, contest.entrants)) else unblurred
    if lead(winner.score.cells, unblurred.score.cells) > FAINT_LEAD:
        yield from within(_second_round(contest, winner, questions), 0.6, 0.92)
        winner = _winner(list(filter(counts, contest.entrants)))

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


def _first_round(contest: Contest, drafts: list[Draft], shapes: list[Shape], questions: Questions) -> Step[None]:
    """The free forms, the shapes that the spectrum suggests, and those that are like the best free form."""
    free = []
    for draft in drafts:
        free.append((yield from contest.enter_free("Free form", draft.kernel, draft.light)))
    best = min(free, key=lambda each: each.error).proposal
    for name in (
        [questions.shape] if questions.shape else ["motion"] if is_streak(best.kernel) else ["gaussian", "disk"]
    ):
        like = shape_like(best.kernel, name)
        shapes = shapes if any(map(like.is_near, shapes)) else [*shapes, like]
    for index, shape in enumerate(shapes, 2):
        yield from held_at(index / (len(shapes) + 2), contest.enter_shape(shape, best.light))


def _second_round(contest: Contest, leader: Entrant, questions: Questions) -> Step[None]:
    """The leader's light; then the sizes of the shapes that are near it, and a free form from it."""
    near = [each for each in contest.entrants if each.error <= NEAR * leader.error]
    shapes = {each.shape.name: each for each in sorted(near, key=lambda each: -each.error) if each.shape}
    in_lights = []
    for light in questions.lights:
        in_lights.append((yield from contest.enter_in(light, leader)))
    leader = min(in_lights, key=lambda each: each.error)
    for index, start in enumerate(shapes.values(), 1):
        yield from held_at(0.15 * index, _sized(contest, start, leader.proposal.light))
    if not questions.shape:
        kernel = yield from held_at(0.6, contest.refine(leader.proposal.kernel, leader.proposal.light))
        yield from held_at(0.9, contest.enter_free(REFINED, kernel, leader.proposal.light))


def _sized(contest: Contest, start: Entrant, light: Light) -> Step[None]:
    """Larger, or else smaller, for as long as that helps."""
    best = first = yield from contest.enter_in(light, start)
    assert start.shape is not None
    for direction in (1, -1):
        for steps in range(1, MOST_STEPS + 1):
            size = start.shape.values[0] * STEPS[start.shape.name] ** (direction * steps)
            tried = yield from contest.enter_shape(start.shape.resized(size), light)
            if tried is None or tried.error >= best.error:
                break
            best = tried
        if best is not first:
            return


def _winner(entrants: list[Entrant]) -> Entrant:
    """The lowest error, unless another comes close that is known to restore better at a like error.

    A free form has fitted the hidden pixels too, so a shape is the safer. A Gaussian has no zeros to show its size, so
    any narrower kernel explains the data as well, and the widest that does so is nearest to the truth.
    """
    best = min(
        entrants,
        key=lambda each: (
            each.error / (SIMPLER if each.shape else 1 + (SIMPLER - 1) / 2 * each.proposal.label.startswith(REFINED))
        ),
    )
    gaussians = [each for each in entrants if each.shape and each.shape.name == "gaussian"]
    alike = [
        each
        for each in gaussians
        if each.error <= ALIKE * best.error and lead(best.score.cells, each.score.cells) < ALIKE_LEAD
    ]
    return max(alike, key=lambda each: each.proposal.kernel.size, default=best)
