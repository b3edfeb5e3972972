"""The proposals for one picture, each judged as it is entered."""

from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from engine.denoisers.denoiser import Denoiser
from engine.finding.judge import Judge, Score
from engine.finding.picture import Picture
from engine.finding.refining import refined
from engine.finding.shapes import Shape
from engine.finding.support import WIDER, extent_of, framed, reach_of, spread_of, trimmed
from engine.methods.steps import relayed
from engine.problem import Light, Region
from engine.records import Finding, Forming, Proposal, Update

SHOWN = 8  # proposals
# Evidence counts less and less, because a free form also takes up the ripples of a scene that repeats itself.
AMPLE_EVIDENCE, EVIDENCE_POWER, WEIGHTS = 200, 0.12, (0.25, 7)
MUTE = -80  # down to here, evidence against a kernel only shows how roughly the scene's spectrum is known

T = TypeVar("T")
Step = Generator[Update, None, T]


@dataclass(frozen=True, eq=False)
class Entrant:
    proposal: Proposal
    score: Score
    picture: Picture
    shape: Shape | None = None

    @property
    def error(self) -> float:
        return self.proposal.error

    @cached_property
    def evidence(self) -> float:
        return self.picture.evidence(self.proposal.kernel, self.proposal.light)

    @property
    def cost(self) -> float:
        """Its error, weighed with the spectrum's evidence."""
        evidence = max(self.evidence, 0) + min(self.evidence - MUTE, 0)
        return self.error / float(np.clip(1 + evidence / AMPLE_EVIDENCE, *WEIGHTS)) ** EVIDENCE_POWER

    @property
    def kind(self) -> tuple[str, Light]:
        return self.shape.name if self.shape else self.proposal.label, self.proposal.light

    def is_wider_than(self, other: "Entrant") -> bool:
        return spread_of(self.proposal.kernel) > WIDER * spread_of(other.proposal.kernel)


class Contest:
    def __init__(self, picture: Picture, region: Region, denoiser: Denoiser, seed: int) -> None:
        self.region, self.part, self.denoiser, self.seed = region, picture.part(region), denoiser, seed
        self.picture, self.judge = picture, Judge(self.part, denoiser, seed)
        self.entrants: list[Entrant] = []

    def enter(self, label: str, kernel: np.ndarray, light: Light, shape: Shape | None = None) -> Step[Entrant]:
        for earlier in self.entrants:
            if earlier.proposal.light == light and np.array_equal(earlier.proposal.kernel, kernel):
                return earlier
        activity = f"Testing on hidden pixels: {label}"
        score = yield from self.judge.score(kernel, light, Update(activity, 0))
        proposal = Proposal(label, kernel, light, score.error, shape.spec if shape else "")
        self.entrants.append(Entrant(proposal, score, self.part, shape))
        is_ahead = min(self.entrants, key=lambda each: each.error) is self.entrants[-1]
        yield Update(
            activity, 0, proposal=proposal, forming=Forming(kernel, score.image, self.region) if is_ahead else None
        )
        return self.entrants[-1]

    def enter_free(self, label: str, kernel: np.ndarray, light: Light) -> Step[Entrant]:
        """A kernel that was estimated pixel by pixel."""
        kernel = trimmed(framed(kernel, min(reach_of(kernel), (min(self.part.shape) - 1) // 2)))
        return self.enter(f"{label}, {extent_of(kernel)} pixels", kernel, light)

    def enter_shape(self, shape: Shape, light: Light) -> Step[Entrant | None]:
        """None if the picture is too small for it."""
        if not self.has_room_for(shape.kernel):
            return None
        return (yield from self.enter(shape.label, shape.kernel, light, shape))

    def enter_in(self, light: Light, entrant: Entrant) -> Step[Entrant]:
        return self.enter(entrant.proposal.label, entrant.proposal.kernel, light, entrant.shape)

    def in_best_light(self, entrant: Entrant, lights: Iterable[Light]) -> Step[Entrant]:
        for light in lights:
            other = yield from self.enter_in(light, entrant)
            entrant = other if other.error < entrant.error else entrant
        return entrant

    def has_room_for(self, kernel: np.ndarray) -> bool:
        return bool(np.less_equal(kernel.shape, self.part.shape).all())

    def refine(self, kernel: np.ndarray, light: Light) -> Step[np.ndarray]:
        def report(step: tuple[np.ndarray, np.ndarray, int]) -> Update:
            return Update("Refining the kernel", 0, passes=step[2], forming=Forming(step[0], step[1], self.region))

        return relayed(refined(self.part, kernel, light, self.denoiser, self.seed), report)

    def finding(self, winner: Entrant, rival: Entrant, counts: Callable[[Entrant], bool] = lambda _: True) -> Finding:
        """These two and the best of the others, in order of their errors. Of a shape only the best size is kept."""
        kept = {each.kind: each for each in sorted(filter(counts, self.entrants), key=lambda each: -each.error)}
        others = sorted((kept | {each.kind: each for each in (rival, winner)}).values(), key=lambda each: each.error)
        shown = sorted(list(dict.fromkeys([winner, rival, *others]))[:SHOWN], key=lambda each: each.error)
        region = None if self.part is self.picture else self.region
        return Finding(tuple(each.proposal for each in shown), shown.index(winner), "", region=region)
