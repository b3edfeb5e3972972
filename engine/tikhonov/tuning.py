"""Tikhonov as jobs: choose the lambdas, reconstruct, and fill in what the views show."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from engine.errors import InputError
from engine.noise import estimate_sigma
from engine.parameters import Parameters, TikhonovParameters
from engine.picks import Making, finish_picks, scored, scores_of
from engine.problem import BlurProblem, MriProblem, Problem
from engine.records import Evaluation, Job, Pick, Results, Stage, Summary, Update, best_of
from engine.regions import choose_region, in_tiles
from engine.settings import LABELS, Metric, Settings
from engine.tikhonov.bases import as_image, basis_for, is_diagonal, planes
from engine.tikhonov.choice import CRITERIA, WHY_UNDEFINED, Lambdas, Search
from engine.tikhonov.regularisers import norm
from engine.tikhonov.spectrum import Spectrum
from engine.tikhonov.steps import Steps, reporting

if TYPE_CHECKING:
    from engine.tikhonov.iterative import Iterative

# A diagonal problem is tuned whole, and solved whole, up to these sizes; past them by region and in tiles.
MOST_TUNED_PIXELS, MOST_SOLVED_PIXELS = 1 << 22, 1 << 24


def tune(problem: Problem, settings: Settings, truth: np.ndarray | None = None) -> Job:
    """Every criterion's pick, and the image for the one that `settings` asks for."""
    if settings.search == "manual" and isinstance(settings.parameters, TikhonovParameters):
        yield from reconstruct(problem, settings, settings.parameters, truth, "result", whole=True)
        yield Update("Done", 1, finished=True)
        return
    run = _Run(problem, settings, settings.regularisers, truth)
    search = run.search
    if settings.sigma is None and isinstance(run.model, Spectrum) and isinstance(problem, BlurProblem):
        # With exact traces the search itself measures the noise, and more cheaply than `estimate_sigma`.
        run.sigma = (yield from reporting(search.safe_choice(), Update("Choosing λ", 0))).variance ** 0.5
    summary = run.summary("gcv", "Sweeping λ.")
    yield Update("Sweeping λ", 0, summary=summary)
    evaluations = yield from run.evaluate(search.sweep[::-1], "search", "Sweeping λ", (0, 0.6))

    defined = [name for name in CRITERIA if name == "gcv" or search.is_defined(name)]
    if settings.criterion not in ("auto", *defined):
        cause = WHY_UNDEFINED[settings.criterion]
        raise InputError(f"the criterion {settings.criterion} does not apply here: {cause}; choose auto or gcv")
    found: dict[str, Lambdas] = {}
    for index, name in enumerate(defined):
        waiting = Update(f"Minimising: {LABELS[name]}", 0.6 + 0.3 * index / len(CRITERIA))
        found[name] = yield from reporting(search.minimise(name), waiting)
        evaluations += yield from run.evaluate([found[name]], "search", waiting.activity, (waiting.fraction,) * 2)
        yield replace(waiting, picks={name: Pick(evaluations[-1]), **_oracle(evaluations, settings.metric)})

    criterion, lambdas, reason, _ = yield from reporting(search.safe_choice(), Update("Choosing λ", 0.9))
    if lambdas not in found.values():
        evaluations += yield from run.evaluate([lambdas], "search", "Choosing λ", (0.9, 0.9))
    if settings.criterion in found:
        criterion, lambdas = settings.criterion, found[settings.criterion]
        reason = f"{LABELS[criterion]} decided, as asked."
    notes = ("λ is at the edge of the range that was searched.",) * search.is_at_edge(lambdas)
    if set(settings.regularisers) in ({"dxx"}, {"dyy"}):
        notes += ("Differences along one axis leave noise along the other untouched: add a second regulariser.",)
    yield Update("Reconstructing", 0.9, summary=replace(summary, criterion=criterion, reason=reason, notes=notes))
    chosen = next(each for each in evaluations if _lambdas(each) == lambdas)
    result = scored((yield from run.pick(chosen, True, (0.9, 1))), truth)
    yield Update("Done", 1, picks={"result": result, **_oracle(evaluations, settings.metric)}, finished=True)


def reconstruct(
    problem: Problem,
    settings: Settings,
    parameters: TikhonovParameters,
    truth: np.ndarray | None = None,
    name: str = "manual",
    summary: Summary | None = None,
    whole: bool = False,
) -> Job:
    """One candidate's numbers and image. Of a large image only the tuning region is solved, unless `whole`."""
    run = _Run(problem, settings, parameters.regularisers, truth, summary)
    yield Update("Reconstructing", 0, summary=None if summary else run.summary("gcv", "λ was given, not chosen."))
    (evaluation,) = yield from run.evaluate([parameters.lambdas], "manual", "Reconstructing", (0, 0.1))
    yield Update("Done", 1, picks={name: scored((yield from run.pick(evaluation, whole, (0.1, 1))), truth)})


def complete_picks(problem: Problem, settings: Settings, results: Results, truth: np.ndarray | None = None) -> Job:
    """Give every pick its image and scores, and add the candidates that only the plots need."""
    results, runs = results.copy(), dict[tuple[str, ...], _Run]()

    def run_for(parameters: Parameters) -> _Run:
        assert isinstance(parameters, TikhonovParameters)
        if parameters.regularisers not in runs:
            runs[parameters.regularisers] = _Run(problem, settings, parameters.regularisers, truth, results.summary)
        return runs[parameters.regularisers]

    def restore(evaluation: Evaluation, whole: bool) -> Making:
        return run_for(evaluation.parameters).pick(evaluation, whole, (0, 1))

    def stages() -> Job:
        yield from finish_picks(results, truth, settings.metric, restore)
        tried = [each for each in results.evaluations if each.stage != "manual"]
        if not tried or "result" not in results.picks:
            return
        run = run_for(tried[0].parameters)
        known = {_lambdas(each) for each in (tried if truth is None else results.contenders())}
        wanted: dict[Stage, list[Lambdas]] = {
            "search": [_lambdas(each) for each in tried if each.stage == "search"],
            "landscape": run.landscape(_lambdas(results.picks["result"].evaluation)),
        }
        for (stage, candidates), span in zip(wanted.items(), ((0, 0.3), (0.3, 1)), strict=True):
            missing = [lambdas for lambdas in dict.fromkeys(candidates) if lambdas not in known]
            yield from run.evaluate(missing, stage, "Filling in the plots", span)
        if truth is not None:  # the oracle may lie among the new candidates
            yield from finish_picks(results, truth, settings.metric, restore)

    for update in stages():
        results.absorb(update)
        yield update


def _lambdas(evaluation: Evaluation) -> Lambdas:
    assert isinstance(evaluation.parameters, TikhonovParameters)
    return evaluation.parameters.lambdas


def _oracle(evaluations: Sequence[Evaluation], metric: Metric) -> dict[str, Pick]:
    return {"oracle": Pick(best)} if (best := best_of(evaluations, metric)) else {}


class _Run:
    """One problem under one set of regularisers. The truth scores what the search found, and never reaches it."""

    def __init__(
        self,
        problem: Problem,
        settings: Settings,
        names: tuple[str, ...],
        truth: np.ndarray | None,
        earlier: Summary | None = None,
    ) -> None:
        self.problem, self.settings, self.names, self.truth = problem, settings, names, truth
        is_quick = is_diagonal(problem) and np.prod(problem.shape) <= MOST_TUNED_PIXELS and settings.region is None
        self.region = earlier.region if earlier else None if is_quick else choose_region(problem, settings.region)
        self.tuned = problem.cropped(self.region) if self.region and isinstance(problem, BlurProblem) else problem
        self.sigma = earlier.sigma if earlier else settings.sigma
        self.model = self._model(self.tuned)
        self.search = Search(self.model, [1 / norm(name) for name in names])

    def know_noise(self) -> float:
        if self.sigma is None:
            self.sigma = estimate_sigma(self.tuned)
        self.search.variance = self.sigma**2 * (2 if isinstance(self.problem, MriProblem) else 1)
        return self.sigma

    def parameters(self, lambdas: Lambdas) -> TikhonovParameters:
        return TikhonovParameters(lambdas, self.names)

    def summary(self, criterion: str, reason: str) -> Summary:
        device = "CPU" if isinstance(self.model, Spectrum) else self.model.device_name
        hides = not isinstance(self.model, Spectrum)
        return Summary(criterion, reason, self.know_noise(), self.settings.sigma is None, device, hides, self.region)

    def evaluate(
        self, candidates: Sequence[Lambdas], stage: Stage, activity: str, span: tuple[float, float]
    ) -> Generator[Update, None, list[Evaluation]]:
        self.know_noise()
        evaluations = []
        for index, lambdas in enumerate(candidates, 1):
            progress = Update(activity, span[0] + (span[1] - span[0]) * index / len(candidates))
            if not isinstance(self.model, Spectrum):
                self.search.value("heldout", lambdas)  # the first of three solves, as a step of its own
                yield progress
            values = self.search.values(lambdas)
            if self.truth is not None:
                values |= scores_of(self.model.image(lambdas), self.truth, self.region)
            evaluations.append(Evaluation(self.parameters(lambdas), values, stage))
            yield replace(progress, evaluations=(evaluations[-1],))
        return evaluations

    def landscape(self, centre: Lambdas) -> list[Lambdas]:
        """A finer curve through `centre`, where that is cheap; and a plane over the first two of several lambdas."""
        scales, is_quick = self.search.scales, isinstance(self.model, Spectrum)
        steps = [10 ** (step / 10) for step in range(-20, 21) if step and is_quick]
        curve = [tuple(step * lam for lam in centre) for step in steps]
        if len(centre) == 1:
            return curve
        size = max(lam / scale for lam, scale in zip(centre, scales, strict=True))
        factors = (size * np.logspace(-2, 1, 13 if is_quick else 5)).tolist()
        return curve + [(x * scales[0], y * scales[1], *centre[2:]) for x in factors for y in factors]

    def pick(self, evaluation: Evaluation, whole: bool, span: tuple[float, float]) -> Making:
        """The candidate's image from all the data."""
        lambdas, waiting = _lambdas(evaluation), Update("Reconstructing", span[0])
        if self.region is None or not whole:
            image = yield from reporting(self._solve(self.model, lambdas), waiting)
            return Pick(evaluation, image, region=self.region, final=True)
        image = yield from self._solve_large(lambdas, span)
        return Pick(evaluation, image, final=True)

    def _model(self, problem: Problem) -> "Spectrum | Iterative":
        if is_diagonal(problem):
            return Spectrum(basis_for(problem, self.names), planes(problem))
        from engine.devices import choose_device
        from engine.tikhonov.iterative import Iterative

        return Iterative(
            problem, self.names, self.settings.seed, self.settings.hold_lines, choose_device(self.settings.device)
        )

    def _solve(self, model: "Spectrum | Iterative", lambdas: Lambdas) -> Steps[np.ndarray]:
        return model.image(lambdas) if isinstance(model, Spectrum) else (yield from model.solve(lambdas))

    def _solve_large(self, lambdas: Lambdas, span: tuple[float, float]) -> Generator[Update, None, np.ndarray]:
        def progress(part: float) -> Update:
            return Update("Reconstructing the whole image", span[0] + part * (span[1] - span[0]))

        def restore(tile: Problem, start: float, _: float) -> Generator[Update, None, np.ndarray]:
            return reporting(self._solve(self._model(tile), lambdas), progress(start))

        if not is_diagonal(self.problem) or np.prod(self.problem.shape) > MOST_SOLVED_PIXELS:
            return (yield from in_tiles(self.problem, restore))
        basis, measured = basis_for(self.problem, self.names), planes(self.problem)
        gain, channels = basis.c.conj() * basis.reciprocal(lambdas), np.empty(measured.shape, np.float32)
        for index, channel in enumerate(measured):
            yield progress(index / len(measured))
            channels[index] = basis.synthesise(gain * basis.analyse(channel))
        return as_image(channels)
