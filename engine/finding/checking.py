"""A kernel that was given: which way round it lies, the light it acted in, and, if asked, a better one."""

from dataclasses import replace

from engine.denoisers.denoiser import Denoiser
from engine.finding.contest import Contest, Step
from engine.finding.judge import lead
from engine.finding.picture import Picture
from engine.finding.wording import REFINED, why_changed
from engine.methods.regions import REGION_SIDE, choose_region
from engine.methods.steps import held_at
from engine.models.blur.kernels import turn_kernel
from engine.problem import Region
from engine.records import Finding, Questions

GIVEN, TURNED = "As given", "Turned by 180°"
CLEAR_GAIN, CLEAR_LEAD = 0.97, 3.0  # a turned kernel's error over the given one's; and its lead in standard errors


def checked(
    picture: Picture, questions: Questions, wanted: Region | None, denoiser: Denoiser, seed: int
) -> Step[Finding]:
    assert questions.kernel is not None
    region = choose_region(picture.model, wanted)
    region = region or next(picture.richest(max(REGION_SIDE, 3 * max(questions.kernel.shape))))
    contest = Contest(picture, region, denoiser, seed)
    given = yield from contest.enter(GIVEN, questions.kernel, questions.lights[0])
    best = yield from held_at(0.2, contest.in_best_light(given, questions.lights))
    kernel = turn_kernel(questions.kernel)
    if questions.may_turn and contest.has_room_for(kernel):
        turned = yield from held_at(0.4, contest.enter(TURNED, kernel, best.proposal.light))
        if turned.error < best.error:
            turned = yield from held_at(0.5, contest.in_best_light(turned, questions.lights))
        if turned.error < CLEAR_GAIN * best.error and lead(turned.score.cells, best.score.cells) > CLEAR_LEAD:
            best = turned
    is_turned = best.proposal.label == TURNED
    if questions.refines:
        kernel = yield from held_at(0.6, contest.refine(best.proposal.kernel, best.proposal.light))
        refined = yield from held_at(0.9, contest.enter(REFINED, kernel, best.proposal.light))
        best = refined if refined.error < best.error else best
    reason = why_changed(best.proposal, given.proposal, is_turned, questions.refines)
    return replace(contest.finding(best, given), reason=reason, wanted_region=wanted)
