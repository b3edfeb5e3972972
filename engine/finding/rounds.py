"""Which proposals enter the contest: a first round of guesses, and a second that improves the leaders."""

import numpy as np

from engine.finding.contest import Contest, Entrant, Step
from engine.finding.edges import Draft
from engine.finding.ruling import (
    LINEAR_SLACK,
    TELLING,
    leader_among,
)
from engine.finding.shapes import Shape, is_streak, shape_like
from engine.finding.wording import REFINED
from engine.methods.steps import held_at, within
from engine.problem import Light
from engine.records import Questions

NEAR, HOPEFUL = 1.06, 1.2  # within these factors of the best, a shape and a much wider kernel may yet win
STEPS = {"disk": 1.04, "gaussian": 1.2, "motion": 1.04}  # between the sizes that are tried
MOST_STEPS = 4
MOST_REFININGS, MUCH_GAIN = 3, 0.965  # and the cost's factor under which another follows


def first_round(contest: Contest, drafts: list[Draft], shapes: list[Shape], questions: Questions) -> Step[None]:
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
        return contest.part.evidence(shape.kernel, *questions.lights)

    fitting = (each for each in shapes if contest.has_room_for(each.kernel))
    return list({each.name: each for each in sorted(fitting, key=evidence)}.values())


def _likely_light(contest: Contest, kernel: np.ndarray, expected: Light, questions: Questions) -> Light:
    """The expected one, unless the kernel's ripples show clearly better in another."""
    evidence = {light: contest.part.evidence(kernel, light) for light in questions.lights}
    clearest = max(evidence, key=evidence.__getitem__)
    return clearest if evidence[clearest] > max(evidence[expected], 0) + TELLING / 2 else expected


def second_round(contest: Contest, leader: Entrant, questions: Questions) -> Step[None]:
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
        starts = [leader, *_hopefuls(contest, leader)[:1]]
        for index, start in enumerate(starts[-1:] if leader.shape else starts):
            yield from within(_refined(contest, start, questions), 0.6 + 0.2 * index, 0.8 + 0.2 * index)


def _hopefuls(contest: Contest, leader: Entrant) -> list[Entrant]:
    """A small kernel is never far wrong, and so may lead a wide one that is right but still rough."""
    least = max(leader.evidence, 0) + TELLING
    evident = (each for each in contest.entrants if not each.shape and each.evidence > least)
    wider = (each for each in contest.entrants if each.is_wider_than(leader) and each.cost < HOPEFUL * leader.cost)
    return [*sorted(evident, key=lambda each: -each.evidence), *sorted(wider, key=lambda each: each.cost)]


def _refined(contest: Contest, start: Entrant, questions: Questions) -> Step[None]:
    """Again and again, while it gains much."""
    for _ in range(MOST_REFININGS):
        kernel = yield from held_at(0.3, contest.refine(start.proposal.kernel, start.proposal.light))
        light = _likely_light(contest, kernel, start.proposal.light, questions)
        before, start = start, (yield from held_at(0.75, contest.enter_free(REFINED, kernel, light)))
        if start.cost > MUCH_GAIN * before.cost:
            return


def in_linear_light_if_alike(contest: Contest, winner: Entrant) -> Step[Entrant]:
    """By the error alone: the spectrum of light fits any smooth kernel worse, since its noise is uneven."""
    in_light = yield from _sized(contest, winner, "linear", (-1,))
    return in_light if in_light.error <= LINEAR_SLACK * winner.error else winner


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
