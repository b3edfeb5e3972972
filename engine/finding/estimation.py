"""A photograph's kernel from the photograph alone: many proposals, among which hidden pixels choose."""

from dataclasses import replace

import numpy as np

from engine.denoisers.denoiser import Denoiser
from engine.finding.agreement import disagrees
from engine.finding.contest import Contest, Entrant, Step
from engine.finding.edges import Draft
from engine.finding.heats import free_forms
from engine.finding.picture import Picture, window
from engine.finding.ruling import (
    LINEAR_SLACK,
    SOFTNESS,
    TELLING,
    beats_no_blur,
    hides_its_light,
    leader_among,
    shows_in_spectrum,
    winner_among,
)
from engine.finding.shapes import Shape, Spectrum, is_streak, shape_like
from engine.finding.support import extent_of
from engine.finding.wording import DISAGREEING, ONLY_THERE, REFINED, RIPPLES, TOO_SMALL, why_none, why_won
from engine.methods.regions import REGION_SIDE
from engine.methods.steps import held_at, within
from engine.models.blur.kernels import NO_BLUR
from engine.problem import Light, Region
from engine.records import Finding, Proposal, Questions, Update

SMALLEST_SIDE = 40
LARGE_SIDE = 320  # is judged of a large picture, unless its kernel needs more
SPECTRUM_SIDE = 768
JUDGED_SIDE, JUDGED_EXTENTS, JUDGED_SHARE = (REGION_SIDE, 512), 4, 0.6  # of the largest kernel; of the shorter side
PROMISING = 0.6  # the share of a clear margin from which a kernel is worth more work
NEAR, HOPEFUL = 1.06, 1.2  # within these factors of the best, a shape and a much wider kernel may yet win
STEPS = {"disk": 1.04, "gaussian": 1.2, "motion": 1.04}  # between the sizes that are tried
MOST_STEPS = 4
MOST_REFININGS, MUCH_GAIN = 3, 0.965


def estimated(
    whole: Picture, questions: Questions, wanted: Region | None, denoiser: Denoiser, seed: int
) -> Step[Finding]:
    picture, lights = whole.part(wanted) if wanted else whole, questions.lights
    if min(picture.shape) < SMALLEST_SIDE or not np.ptp(picture.grey):
        return Finding((Proposal("No blur", NO_BLUR, lights[0], 0.0),), 0, "", TOO_SMALL, wanted_region=wanted)
    middle = next(picture.richest(_judged_side(picture, [])))
    forms = yield from within(free_forms(picture, middle, lights, denoiser, seed), 0, 0.35)
    yield Update("Reading the spectrum", 0.35)
    around = picture.part(window(picture.shape, middle, SPECTRUM_SIDE))
    spectra = [Spectrum(around.grey_in(light)) for light in lights]
    shapes = [each for spectrum in spectra for each in (spectrum.disk(), spectrum.motion()) if each]
    shapes = [each for each in shapes if questions.shape in ("", each.name)]

    side = _judged_side(picture, [each.kernel for each in forms])
    contest = Contest(picture, window(picture.shape, middle, side), denoiser, seed)
    unblurred = yield from held_at(0.36, contest.enter("No blur", NO_BLUR, lights[0]))
    softened = yield from held_at(0.37, contest.enter(SOFTNESS.label, SOFTNESS.kernel, lights[0], SOFTNESS))
    yield from within(_first_round(contest, forms, shapes, questions), 0.38, 0.6)

    def counts(entrant: Entrant) -> bool:
        return entrant is not unblurred and questions.shape in ("", entrant.shape and entrant.shape.name)

    winner = leader_among(list(filter(counts, contest.entrants)) or [unblurred])
    has_ripples = any(shows_in_spectrum(each, unblurred, softened) for each in contest.entrants)
    if has_ripples or beats_no_blur(winner, unblurred, softened, PROMISING):
        yield from within(_second_round(contest, winner, questions), 0.6, 0.92)
        winner = winner_among(list(filter(counts, contest.entrants)))
        if "linear" in lights and hides_its_light(winner):
            in_light = yield from held_at(0.92, _sized(contest, winner, "linear", (-1,)))
            winner = in_light if in_light.cost <= LINEAR_SLACK * winner.cost else winner

    is_clear = beats_no_blur(winner, unblurred, softened)
    is_uneven = is_clear and (yield from within(disagrees(whole, contest, winner, unblurred, wanted), 0.92, 1))
    finding = replace(contest.finding(winner, unblurred, counts), wanted_region=wanted)
    if wanted and finding.region:
        finding = replace(finding, region=finding.region.moved(wanted.top, wanted.left))
    proposals = winner.proposal, unblurred.proposal
    if is_clear and (wanted or not is_uneven):
        return replace(
            finding,
            reason=why_won(*proposals) + RIPPLES * (winner.evidence > TELLING) + ONLY_THERE * is_uneven,
            is_local=is_uneven,
        )
    warning = DISAGREEING if is_uneven else why_none(*proposals)
    return replace(finding, won=finding.proposals.index(unblurred.proposal), warning=warning)


def _judged_side(picture: Picture, kernels: list[np.ndarray]) -> int:
    extent = max(map(extent_of, kernels), default=0)
    side = int(np.clip(max(JUDGED_EXTENTS * extent, min(JUDGED_SHARE * min(picture.shape), LARGE_SIDE)), *JUDGED_SIDE))
    return max(picture.shape) if np.prod(picture.shape) <= 1.4 * side**2 else side


def _first_round(contest: Contest, drafts: list[Draft], shapes: list[Shape], questions: Questions) -> Step[None]:
    """The free forms, the shapes that the spectrum suggests, and those that are like the best free form."""
    free = []
    for draft in drafts:
        light = _likely_light(contest, draft.kernel, draft.light, questions)
        free.append((yield from contest.enter_free("Free form", draft.kernel, light)))
    best = leader_among(free).proposal
    resembled = ["motion"] if is_streak(best.kernel) else ["gaussian", "disk"]
    shapes = _most_evident(contest, shapes, questions)
    for name in [questions.shape] if questions.shape else resembled:
        like = shape_like(best.kernel, name)
        shapes = shapes if any(map(like.is_near, shapes)) else [*shapes, like]
    for index, shape in enumerate(shapes, 2):
        light = _likely_light(contest, shape.kernel, best.light, questions)
        yield from held_at(index / (len(shapes) + 2), contest.enter_shape(shape, light))


def _most_evident(contest: Contest, shapes: list[Shape], questions: Questions) -> list[Shape]:
    """One of each kind."""

    def evidence(shape: Shape) -> float:
        return max(contest.part.evidence(shape.kernel, light) for light in questions.lights)

    fitting = (each for each in shapes if contest.has_room_for(each.kernel))
    return list({each.name: each for each in sorted(fitting, key=evidence)}.values())


def _likely_light(contest: Contest, kernel: np.ndarray, expected: Light, questions: Questions) -> Light:
    """The expected one, unless the kernel's ripples show clearly better in another."""
    evidence = {light: contest.part.evidence(kernel, light) for light in questions.lights}
    clearest = max(evidence, key=evidence.__getitem__)
    return clearest if evidence[clearest] > max(evidence[expected], 0) + TELLING / 2 else expected


def _second_round(contest: Contest, leader: Entrant, questions: Questions) -> Step[None]:
    """The leader's light; then the sizes of the shapes that are near it, and a free form from it."""
    near = [each for each in contest.entrants if each.cost <= NEAR * leader.cost and not leader.is_wider_than(each)]
    shapes = {
        each.shape.name: each
        for each in sorted(near, key=lambda each: -each.cost)
        if each.shape and questions.shape in ("", each.shape.name)
    }
    in_each_light = []
    for light in questions.lights:
        in_each_light.append((yield from contest.enter_in(light, leader)))
    leader = leader_among(in_each_light)
    for index, start in enumerate(shapes.values(), 1):
        yield from held_at(0.15 * index, _sized(contest, start, leader.proposal.light))
    if not questions.shape:
        # A small kernel is never far wrong, and so may lead a wide one that is right but still rough.
        wider = (each for each in contest.entrants if each.is_wider_than(leader) and each.cost < HOPEFUL * leader.cost)
        evident = (
            each for each in contest.entrants if not each.shape and each.evidence > max(leader.evidence, 0) + TELLING
        )
        hopeful = [*sorted(evident, key=lambda each: -each.evidence), *sorted(wider, key=lambda each: each.cost)]
        starts = [leader, *hopeful[:1]]
        for index, start in enumerate(starts[-1:] if leader.shape else starts):
            yield from within(_refined(contest, start, questions), 0.6 + 0.2 * index, 0.8 + 0.2 * index)


def _refined(contest: Contest, start: Entrant, questions: Questions) -> Step[None]:
    """Again and again, while it gains much."""
    for _ in range(MOST_REFININGS):
        kernel = yield from held_at(0.3, contest.refine(start.proposal.kernel, start.proposal.light))
        light = _likely_light(contest, kernel, start.proposal.light, questions)
        before, start = start, (yield from held_at(0.75, contest.enter_free(REFINED, kernel, light)))
        if start.cost > MUCH_GAIN * before.cost:
            return


def _sized(contest: Contest, start: Entrant, light: Light, directions: tuple[int, ...] = (1, -1)) -> Step[Entrant]:
    """Larger, or else smaller, for as long as that helps."""
    best = first = yield from contest.enter_in(light, start)
    assert start.shape is not None
    for direction in directions:
        for steps in range(1, MOST_STEPS + 1):
            size = start.shape.values[0] * STEPS[start.shape.name] ** (direction * steps)
            tried = yield from contest.enter_shape(start.shape.resized(size), light)
            if tried is None or tried.cost >= best.cost:
                break
            best = tried
        if best is not first:
            break
    return best
