"""A photograph's kernel from the photograph alone: many proposals, among which hidden pixels choose."""

from dataclasses import replace

import numpy as np

from engine.denoisers.denoiser import Denoiser
from engine.finding.agreement import disagrees
from engine.finding.contest import Contest, Entrant, Step
from engine.finding.heats import free_forms
from engine.finding.picture import Picture, window
from engine.finding.rounds import first_round, in_linear_light_if_alike, second_round
from engine.finding.ruling import (
    SOFTNESS,
    TELLING,
    beats_no_blur,
    hides_its_light,
    leader_among,
    shows_in_spectrum,
    winner_among,
)
from engine.finding.shapes import Spectrum
from engine.finding.support import extent_of
from engine.finding.wording import DISAGREEING, ONLY_THERE, RIPPLES, TOO_SMALL, why_none, why_won
from engine.methods.regions import REGION_SIDE
from engine.methods.steps import held_at, within
from engine.models.blur.kernels import NO_BLUR
from engine.problem import Region
from engine.records import Finding, Proposal, Questions, Update

SMALLEST_SIDE = 40
LARGE_SIDE = 320  # is judged of a large picture, unless its kernel needs more
SPECTRUM_SIDE = 768
JUDGED_SIDE, JUDGED_EXTENTS, JUDGED_SHARE = (REGION_SIDE, 512), 4, 0.6  # of the largest kernel; of the shorter side
READERS = {"disk": Spectrum.disk, "motion": Spectrum.motion}
PROMISING = 0.6  # the share of a clear margin from which a kernel is worth more work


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
    readers = [read for name, read in READERS.items() if questions.shape in ("", name)]
    shapes = [shape for spectrum in spectra for read in readers if (shape := read(spectrum))]

    side = _judged_side(picture, [each.kernel for each in forms])
    contest = Contest(picture, window(picture.shape, middle, side), denoiser, seed)
    unblurred = yield from held_at(0.36, contest.enter("No blur", NO_BLUR, lights[0]))
    softened = yield from held_at(0.37, contest.enter(SOFTNESS.label, SOFTNESS.kernel, lights[0], SOFTNESS))
    yield from within(first_round(contest, forms, shapes, questions), 0.38, 0.6)

    def counts(entrant: Entrant) -> bool:
        return entrant is not unblurred and questions.shape in ("", entrant.shape and entrant.shape.name)

    winner = leader_among(list(filter(counts, contest.entrants)) or [unblurred])
    has_ripples = any(shows_in_spectrum(each, unblurred, softened) for each in contest.entrants)
    if has_ripples or beats_no_blur(winner, unblurred, softened, PROMISING):
        yield from within(second_round(contest, winner, questions), 0.6, 0.92)
        winner = winner_among(list(filter(counts, contest.entrants)))
        if "linear" in lights and hides_its_light(winner):
            winner = yield from held_at(0.92, in_linear_light_if_alike(contest, winner))

    is_clear = beats_no_blur(winner, unblurred, softened)
    is_uneven = is_clear and (yield from within(disagrees(whole, contest, winner, unblurred, wanted), 0.92, 1))
    finding = replace(contest.finding(winner, unblurred, counts), wanted_region=wanted)
    if wanted and finding.region:
        finding = replace(finding, region=finding.region.moved(wanted.top, wanted.left))
    proposals = winner.proposal, unblurred.proposal
    if is_clear and (wanted or not is_uneven):
        reason = why_won(*proposals) + RIPPLES * (winner.evidence > TELLING) + ONLY_THERE * is_uneven
        return replace(finding, reason=reason, is_local=is_uneven)
    warning = DISAGREEING if is_uneven else why_none(*proposals)
    return replace(finding, won=finding.proposals.index(unblurred.proposal), warning=warning)


def _judged_side(picture: Picture, kernels: list[np.ndarray]) -> int:
    extent = max(map(extent_of, kernels), default=0)
    side = int(np.clip(max(JUDGED_EXTENTS * extent, min(JUDGED_SHARE * min(picture.shape), LARGE_SIDE)), *JUDGED_SIDE))
    return max(picture.shape) if np.prod(picture.shape) <= 1.4 * side**2 else side
