"""Tikhonov as a method: the search for its lambdas, one candidate's criteria, an image, and what its plots need."""

import math
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from engine.errors import InputError
from engine.methods.picks import scores_of
from engine.methods.protocol import Restorer, Restoring
from engine.methods.setup import Setup
from engine.methods.steps import reporting, within
from engine.methods.tikhonov.parameters import TikhonovParameters
from engine.methods.tikhonov.search import CRITERIA, WHY_UNDEFINED, Lambdas, LambdaSearch
from engine.methods.tikhonov.spectrum import Spectrum
from engine.models.protocol import ForwardModel
from engine.operators.bases import Convolution, as_image
from engine.operators.regularisers import norm
from engine.records import Evaluation, Job, Pick, Results, Stage, Summary, Update, best_of
from engine.settings import LABELS, Parameters

if TYPE_CHECKING:
    from engine.methods.tikhonov.iterative import Iterative

# A diagonal problem is tuned whole, and solved whole, up to these sizes; past them by region and in tiles.
MOST_TUNED_PIXELS, MOST_SOLVED_PIXELS = 1 << 22, 1 << 24
SWEEP_SHARE = 0.65  # of a search's work
CURVE_STEPS, STEPS_A_DECADE = 20, 10  # each way from the pick, where that is cheap
PLANE_DECADES, PLANE_POINTS, COSTLY_PLANE_POINTS = (-2, 1), 13, 5

Names = tuple[str, ...]


class Tikhonov(Restorer):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._searches: dict[Names, tuple[Spectrum | Iterative, LambdaSearch]] = {}

    @classmethod
    def tunes_whole(cls, model: ForwardModel) -> bool:
        return model.is_diagonal and math.prod(model.problem.shape) <= MOST_TUNED_PIXELS

    @classmethod
    def restores_whole(cls, model: ForwardModel) -> bool:
        return model.is_diagonal and math.prod(model.problem.shape) <= MOST_SOLVED_PIXELS

    def summary(self) -> Summary:
        if self.setup.part.is_diagonal:
            return self.setup.summary("gcv", "Sweeping λ.", "CPU", held_out=False)
        from engine.operators.devices import choose_device, describe_device

        device = describe_device(choose_device(self.setup.settings.device))
        return self.setup.summary("gcv", "Sweeping λ.", device, held_out=True)

    def search(self, known: Results) -> Generator[Update, None, tuple[Pick, Summary]]:
        settings, names = self.setup.settings, self.setup.settings.regularisers
        solver, search = self._search(names)
        if isinstance(solver, Spectrum) and isinstance(solver.basis, Convolution):
            # With exact traces the search itself measures the noise, and more cheaply than the model does.
            variance = (yield from reporting(search.safe_pick(), Update("Choosing λ", 0))).variance
            self.setup.measured_noise(variance**0.5)
        summary = self.summary()
        yield Update("Sweeping λ", 0, summary=summary)
        evaluations = yield from within(self._sweep(names), 0, SWEEP_SHARE)

        defined = [name for name in CRITERIA if name == "gcv" or search.is_defined(name)]
        if settings.criterion not in ("auto", *defined):
            cause = WHY_UNDEFINED[settings.criterion]
            raise InputError(f"the criterion {settings.criterion} does not apply here: {cause}; choose auto or gcv")
        found: dict[str, Lambdas] = {}
        for index, name in enumerate(each for each in defined if each in self._wanted):
            waiting = Update(f"Minimising: {LABELS[name]}", SWEEP_SHARE + (1 - SWEEP_SHARE) * index / len(defined))
            found[name] = yield from reporting(search.minimise(name), waiting)
            job = self._evaluate(names, [found[name]], "search", waiting.activity)
            evaluations += yield from within(job, waiting.fraction, waiting.fraction)
            yield replace(waiting, picks={name: Pick(evaluations[-1]), **self._oracle(evaluations)})

        criterion, lambdas, reason, _ = yield from reporting(search.safe_pick(), Update("Choosing λ", 1))
        if lambdas not in found.values():
            evaluations += yield from self._evaluate(names, [lambdas], "search", "Choosing λ")
        if settings.criterion in found:
            criterion, lambdas = settings.criterion, found[settings.criterion]
            reason = f"{LABELS[criterion]} decided, as asked."
        elif (rule := self.setup.part.tikhonov_rule()) and rule.criterion in found:
            criterion, lambdas, reason = rule.criterion, found[rule.criterion], rule.reason
        summary = replace(summary, criterion=criterion, reason=reason, notes=tuple(_notes(search, lambdas, names)))
        yield Update("Choosing λ", 1, picks=self._oracle(evaluations), summary=summary)
        return Pick(next(each for each in evaluations if _lambdas(each) == lambdas)), summary

    def evaluate(self, parameters: Parameters) -> Generator[Update, None, Evaluation]:
        assert isinstance(parameters, TikhonovParameters)
        job = self._evaluate(parameters.regularisers, [parameters.lambdas], "manual", "Computing the criteria")
        return (yield from job)[0]

    def restore(self, model: ForwardModel, parameters: Parameters, frames: bool = False) -> Restoring:
        assert isinstance(parameters, TikhonovParameters)
        names, lambdas = parameters.regularisers, parameters.lambdas
        if not model.is_diagonal:
            steps = self._iterative(model, names).solve(lambdas)
            return model.stored((yield from reporting(steps, Update("Reconstructing", 0))))
        basis, planes = model.basis(names), model.planes()
        gain, channels = basis.inverse(lambdas, planes), np.empty_like(planes)
        for index, plane in enumerate(planes):  # one at a time, which bounds the memory that a large image takes
            yield Update("Reconstructing", index / len(planes))
            channels[index] = basis.synthesise(gain * basis.coefficients(plane))
        return model.stored(as_image(channels))

    def landscape(self, known: Results, centre: Parameters, pairs: Sequence[tuple[str, str]]) -> Job:
        """Also scores the search's own candidates, if the truth came after them."""
        assert isinstance(centre, TikhonovParameters)
        tried = [each for each in known.evaluations if each.stage != "manual"]
        done = {_lambdas(each) for each in (tried if self.setup.truth is None else known.contenders())}
        wanted: dict[Stage, list[Lambdas]] = {
            "search": [_lambdas(each) for each in tried if each.stage == "search"],
            "landscape": self._around(centre),
        }
        for (stage, candidates), span in zip(wanted.items(), ((0, 0.3), (0.3, 1)), strict=True):
            missing = [lambdas for lambdas in dict.fromkeys(candidates) if lambdas not in done]
            yield from within(self._evaluate(centre.regularisers, missing, stage, "Filling in the plots"), *span)

    @property
    def _wanted(self) -> Names:
        """The criteria whose own picks are needed, besides the automatic one."""
        rule, asked = self.setup.part.tikhonov_rule(), self.setup.settings.criterion
        return tuple(
            name for name in CRITERIA if self.setup.every_criterion or name in (asked, rule and rule.criterion)
        )

    def _sweep(self, names: Names) -> Generator[Update, None, list[Evaluation]]:
        """From smooth to sharp. An iterative solver goes only as far as the picks need; the landscape goes on."""
        (solver, search), evaluations = self._search(names), []
        for index, lambdas in enumerate(search.whole_sweep[::-1]):
            span = index / len(search.sweep), (index + 1) / len(search.sweep)
            evaluations += yield from within(self._evaluate(names, [lambdas], "search"), *span)
            if not isinstance(solver, Spectrum) and search.end_sweep_at(lambdas, self._wanted):
                break
        return evaluations

    def _evaluate(
        self, names: Names, candidates: Sequence[Lambdas], stage: Stage, activity: str = "Sweeping λ"
    ) -> Generator[Update, None, list[Evaluation]]:
        """The truth scores what the search found, and never reaches it."""
        setup, (solver, search) = self.setup, self._search(names)
        search.variance = setup.sigma**2 * setup.model.problem.noisy_parts
        evaluations = []
        for index, lambdas in enumerate(candidates, 1):
            progress = Update(activity, index / len(candidates))
            if not isinstance(solver, Spectrum):
                search.value("heldout", lambdas)  # the first of three solves, as a step of its own
                yield progress
            values = search.values(lambdas)
            if setup.truth is not None:
                values |= scores_of(setup.part.stored(solver.image(lambdas)), setup.truth, setup.region)
            evaluations.append(Evaluation(TikhonovParameters(lambdas, names), values, stage))
            yield replace(progress, evaluations=(evaluations[-1],))
        return evaluations

    def _around(self, centre: TikhonovParameters) -> list[Lambdas]:
        """A finer curve through `centre`, or the rest of a costly sweep; and a plane over the first two lambdas."""
        lambdas, is_cheap = centre.lambdas, self.setup.part.is_diagonal
        steps = [10 ** (step / STEPS_A_DECADE) for step in range(-CURVE_STEPS, CURVE_STEPS + 1) if step and is_cheap]
        search = self._search(centre.regularisers)[1]
        curve = [tuple(step * lam for lam in lambdas) for step in steps] or search.whole_sweep[::-1]
        if len(lambdas) == 1:
            return curve
        scales = search.scales
        size = max(lam / scale for lam, scale in zip(lambdas, scales, strict=True))
        factors = (size * np.logspace(*PLANE_DECADES, PLANE_POINTS if is_cheap else COSTLY_PLANE_POINTS)).tolist()
        return curve + [(x * scales[0], y * scales[1], *lambdas[2:]) for x in factors for y in factors]

    def _search(self, names: Names) -> tuple["Spectrum | Iterative", LambdaSearch]:
        if names not in self._searches:
            part = self.setup.part
            solver = Spectrum(part.basis(names), part.planes()) if part.is_diagonal else self._iterative(part, names)
            self._searches[names] = solver, LambdaSearch(solver, [1 / norm(name) for name in names])
        return self._searches[names]

    def _iterative(self, model: ForwardModel, names: Names) -> "Iterative":
        from engine.methods.tikhonov.iterative import Iterative
        from engine.operators.devices import choose_device

        settings = self.setup.settings
        return Iterative(model, names, settings.seed, settings.hold_lines, choose_device(settings.device))

    def _oracle(self, evaluations: Sequence[Evaluation]) -> dict[str, Pick]:
        return {"oracle": Pick(best)} if (best := best_of(evaluations, self.setup.settings.metric)) else {}


def _notes(search: LambdaSearch, lambdas: Lambdas, names: Names) -> Iterator[str]:
    if search.is_at_edge(lambdas):
        yield "λ is at the edge of the range that was searched."
    if set(names) in ({"dxx"}, {"dyy"}):
        yield "Differences along one axis leave noise along the other untouched: add a second regulariser."


def _lambdas(evaluation: Evaluation) -> Lambdas:
    assert isinstance(evaluation.parameters, TikhonovParameters)
    return evaluation.parameters.lambdas


RESTORER = Tikhonov
