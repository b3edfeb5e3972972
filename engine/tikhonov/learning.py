"""Learning lambdas from examples, and the methods that the talk compares them with."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from engine.methods.steps import Steps, T, reporting
from engine.methods.tikhonov.parameters import TikhonovParameters
from engine.methods.tikhonov.search import Lambdas, LambdaSearch
from engine.methods.tikhonov.spectrum import Spectrum
from engine.operators.bases import Basis, Svd
from engine.operators.regularisers import NAMES, norm
from engine.problem import Problem
from engine.tikhonov.examples import Data, Examples, Plan, gather_examples
from engine.tikhonov.learned import FreeFilter, Learned
from engine.tikhonov.losses import Loss
from engine.tikhonov.training import Training

CURVE_POINTS = 7
STARTS = np.geomspace(1e-3, 10, 5)  # of lambda |L|: Gauss-Newton starts from the best of these


@dataclass(frozen=True, eq=False)
class Outcome:
    """How one method did. An error is an example's loss over that of its sharp signal."""

    name: str
    objective: float  # the mean loss on the training set, which learning minimises
    training: np.ndarray
    validation: np.ndarray
    parameters: TikhonovParameters | None = None  # None for a free filter, or where each example has its own

    def row(self) -> dict[str, str]:
        """For a table: errors as their mean (standard deviation)."""
        training, validation = (
            f"{e.mean():.3e} ({e.std():.2e})" if e.size else "" for e in (self.training, self.validation)
        )
        lambdas = " ".join(f"{lam:.3g}" for lam in self.parameters.lambdas) if self.parameters else ""
        return {
            "method": self.name,
            "objective": f"{self.objective:.5g}",
            "training": training,
            "validation": validation,
            "λ": lambdas,
        }


@dataclass(frozen=True, eq=False)
class LearningProgress:
    """What one short step added."""

    activity: str
    fraction: float
    outcome: Outcome | None = None
    learned: Learned | None = None
    curve: tuple[int, dict[str, float]] | None = None  # a number of training signals, and the mean validation errors
    example: dict[str, np.ndarray] = field(default_factory=dict)  # one signal: "sharp", "measured", or by method


@dataclass(eq=False)
class Report:
    """The running total of `LearningProgress`."""

    outcomes: dict[str, Outcome] = field(default_factory=dict)
    learned: Learned | None = None
    curve: dict[int, dict[str, float]] = field(default_factory=dict)
    example: dict[str, np.ndarray] = field(default_factory=dict)

    def absorb(self, progress: LearningProgress) -> None:
        if progress.outcome:
            self.outcomes[progress.outcome.name] = progress.outcome
        if progress.curve:
            self.curve[progress.curve[0]] = progress.curve[1]
        self.learned = progress.learned or self.learned
        self.example |= progress.example

    def run(self, job: Iterator[LearningProgress]) -> "Report":
        for progress in job:
            self.absorb(progress)
        return self


class _Family(NamedTuple):
    """The filters of one basis."""

    tikhonov: str
    free: str | None
    regularisers: tuple[str, ...]


EXTRAS = ("gcv", "free", "bound", "curve")


def learn(plan: Plan, problem: Problem, extras: tuple[str, ...] = ()) -> Iterator[LearningProgress]:
    """Learn each regulariser's lambda alone and then all together, under the operator of `problem`.

    `extras` may add "gcv" (chosen for each image without its truth), "free" (the free filter), "bound" (each example's
    own best lambdas) and "curve" (validation error against the number of training signals).
    """
    data = yield from reporting(gather_examples(plan, problem), LearningProgress("Preparing the examples", 0))
    yield from _Comparison(plan, data, extras).run()
    yield LearningProgress("Learned", 1)


class _Comparison:
    def __init__(self, plan: Plan, data: Data, extras: tuple[str, ...]) -> None:
        self.plan, self.data = plan, data
        self.families = _families(plan)
        unfit = {"gcv"} if plan.columns else set()
        unfit |= set() if len(data.validation.sharp) else {"curve"}
        self.extras = set(extras) - unfit
        self.stage, self.stages = 0, 1 + len(self.families) + len(self.extras) + (plan.columns and "free" in extras)

    def run(self) -> Iterator[LearningProgress]:
        plan, data, alone = self.plan, self.data, list[float]()
        shown = (data.validation if len(data.validation.sharp) else data.training).part(slice(1))
        if plan.columns:
            yield LearningProgress("Preparing", 0, example={"sharp": shown.sharp[0], "measured": shown.measured[0]})
        origin = f"{len(data.training.sharp):,} {'columns' if plan.columns else 'images'}, {plan.loss}"
        for family in self.families:
            basis = data.basis(family.regularisers)
            training = self._training(basis, data.training)
            starts: list[Lambdas]
            if len(family.regularisers) == 1:
                starts = [(float(start) / norm(family.regularisers[0]),) for start in STARTS]
            else:  # from the best single regulariser, so that several can only do better
                starts = [tuple(row) for row in np.diag(alone).tolist()]
            lambdas = yield from self._stage(f"Learning {family.tikhonov}", _descend(training, starts))
            alone.append(lambdas[0])
            parameters, gain, free = TikhonovParameters(lambdas, family.regularisers), basis.reciprocal(lambdas), None
            yield from self._score(family.tikhonov, training, gain, shown, parameters)
            if family is self.families[-1]:
                yield replace(self._progress("Learned"), learned=Learned(parameters, origin))
            if family.free and "free" in self.extras:
                gain = yield from self._stage(f"Learning {family.free}", training.learn_filter(gain))
                yield from self._score(family.free, training, gain, shown)
                free = FreeFilter.of(basis, gain)
        yield replace(self._progress("Learned"), learned=Learned(parameters, origin, free))

        several = "-multi" * (len(lambdas) > 1)
        for extra, name in (("gcv", f"GCV{several}"), ("bound", "MSE-Tik-GSVD" if plan.columns else "best per image")):
            if extra in self.extras:
                self.stage += 1
                waiting, scores = self._progress(f"Choosing λ for each example: {name}"), []
                for examples in (data.training, data.validation):
                    steps = one_by_one(basis, examples, plan.loss, parameters, by_gcv=extra == "gcv")
                    scores.append((yield from reporting(steps, waiting)))
                (losses, errors), (_, unseen) = scores
                yield replace(waiting, outcome=Outcome(name, float(losses.mean()), errors, unseen))
        if "curve" in self.extras:
            self.stage += 1
            for count in np.unique(
                np.geomspace(1, len(data.training.sharp), CURVE_POINTS).round().astype(int)
            ).tolist():
                activity = f"Learning from {count} of the examples"
                means = yield from reporting(self._from_fewer(family, basis, lambdas, count), self._progress(activity))
                yield replace(self._progress(activity), curve=(count, means))

    def _progress(self, activity: str) -> LearningProgress:
        return LearningProgress(activity, self.stage / self.stages)

    def _stage(self, activity: str, steps: Steps[T]) -> Generator[LearningProgress, None, T]:
        self.stage += 1
        return reporting(steps, self._progress(activity))

    def _training(self, basis: Basis, examples: Examples) -> Training:
        return Training(basis, *examples, self.plan.loss)

    def _score(
        self,
        name: str,
        training: Training,
        gain: np.ndarray,
        shown: Examples,
        parameters: TikhonovParameters | None = None,
    ) -> Iterator[LearningProgress]:
        basis, waiting = training.basis, self._progress(f"Scoring {name}")
        objective = (yield from reporting(training.expand(gain), waiting)).value
        errors = yield from reporting(training.relative_errors(gain), waiting)
        unseen = yield from reporting(self._training(basis, self.data.validation).relative_errors(gain), waiting)
        example = {name: self._training(basis, shown).restored(gain, slice(1))[0]} if isinstance(basis, Svd) else {}
        yield replace(waiting, outcome=Outcome(name, objective, errors, unseen, parameters), example=example)

    def _from_fewer(self, family: _Family, basis: Basis, start: Lambdas, count: int) -> Steps[dict[str, float]]:
        training, validation = (
            self._training(basis, part) for part in (self.data.training.part(slice(count)), self.data.validation)
        )
        gains = {family.tikhonov: basis.reciprocal((yield from training.learn_lambdas(start)))}
        if family.free and "free" in self.extras:
            gains[family.free] = yield from training.learn_filter(gains[family.tikhonov])
        errors = {}
        for name, gain in gains.items():
            errors[name] = float(np.mean((yield from validation.relative_errors(gain))))
        return errors


def one_by_one(
    basis: Basis, examples: Examples, loss: Loss, learned: TikhonovParameters, by_gcv: bool
) -> Steps[tuple[np.ndarray, np.ndarray]]:
    """Each example's loss and relative error under lambdas of its own: GCV's, or the best, found with its truth."""
    scales = [1 / norm(regulariser) for regulariser in learned.regularisers]
    losses, wholes = np.empty((2, len(examples.sharp)))
    for index in range(len(losses)):
        example = examples.part(slice(index, index + 1))
        single = Training(basis, *example, loss)
        if by_gcv:
            lambdas = yield from LambdaSearch(Spectrum(basis, example.measured), scales).minimise("gcv")
        else:
            lambdas = yield from single.learn_lambdas(learned.lambdas)
        losses[index] = (yield from single.expand(basis.reciprocal(lambdas))).value
        wholes[index] = loss.rho(np.abs(example.sharp)).sum()
    return losses, losses / wholes


def _families(plan: Plan) -> list[_Family]:
    """The last is the one to keep."""
    if plan.columns:
        general = next((name for name in plan.regularisers if name != "identity"), "gradient")
        return [
            _Family("opt-Tik-SVD", "opt-error-SVD", ("identity",)),
            _Family("opt-Tik-GSVD", "opt-error-GSVD", (general,)),
        ]
    families = [
        _Family(f"opt-{name if name in NAMES else f'stencil {place}'}", None, (name,))
        for place, name in enumerate(plan.regularisers, 1)
    ]
    if len(families) > 1:
        families.append(_Family("opt-multi", None, plan.regularisers))
    return [*families[:-1], families[-1]._replace(free="opt-error")]


def _descend(training: Training, starts: list[Lambdas]) -> Steps[Lambdas]:
    return (yield from training.learn_lambdas((yield from training.best_of(starts))))
