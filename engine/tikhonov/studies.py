"""The two numerical studies of Chung and Español's talk, on any images."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.files.batches import Progress, Row
from engine.methods.steps import Steps, reporting
from engine.methods.tikhonov.parameters import TikhonovParameters
from engine.problem import BlurProblem
from engine.tikhonov.examples import Plan, gather_examples
from engine.tikhonov.learning import Report, learn, one_by_one
from engine.tikhonov.losses import Huber, Loss, Norm
from engine.tikhonov.training import Training

REGULARISERS = ("identity", "dxx", "dyy", "laplacian")  # the talk's L1 to L4
LOSSES: tuple[Loss, ...] = (Norm(2), Huber(), Norm(5))
PARTS = 3 + len(LOSSES)


def run_studies(
    images: Sequence[str],
    others: Sequence[str],
    kernel: np.ndarray,
    size: int = 256,
    rotations: int = 10,
    seed: int = 0,
) -> Iterator[Progress]:
    """`others` are the images of another kind, on which the lambdas learned in 2-D under the 2-norm are tried.

    A step with rows is a finished table, and its activity is the title.
    """
    problem = BlurProblem(np.zeros(np.maximum(kernel.shape, size)), kernel, "reflexive")
    common = Plan(tuple(images), relative=True, size=size, seed=seed)
    signals = replace(common, columns=True, noise=(0.2, 0.25), validation=0.5)
    for part, (name, by_file) in enumerate((("columns split at random", False), ("validated on other images", True))):
        yield from _study(
            f"1-D deconvolution, {name}", part, replace(signals, by_file=by_file), problem, ("free", "bound")
        )

    plan = replace(common, regularisers=REGULARISERS, noise=(0.1, 0.15), rotations=rotations, validation=0.2)
    learned = []
    for part, loss in enumerate(LOSSES, 2):
        learned.append((yield from _study("2-D deblurring", part, replace(plan, loss=loss), problem, ("gcv",))))

    waiting, rows = Progress("Images of another kind: squared relative error", (PARTS - 1) / PARTS), []
    for path in others:
        rows.append(
            (yield from reporting(_try(replace(plan, sharp=(path,), rotations=1), problem, learned[0]), waiting))
        )
    yield replace(waiting, fraction=1, rows=tuple(rows))


def _study(
    name: str, part: int, plan: Plan, problem: BlurProblem, extras: tuple[str, ...]
) -> Generator[Progress, None, TikhonovParameters]:
    report = Report()
    for progress in learn(plan, problem, extras):
        report.absorb(progress)
        yield Progress(f"{name}, {plan.loss}: {progress.activity}", (part + progress.fraction) / PARTS)
    assert report.learned is not None
    rows = tuple(outcome.row() for outcome in report.outcomes.values())
    yield Progress(f"{name}: learned from {report.learned.origin}", (part + 1) / PARTS, rows)
    return report.learned.parameters


def _try(plan: Plan, problem: BlurProblem, learned: TikhonovParameters) -> Steps[Row]:
    data = yield from gather_examples(plan, problem)
    basis, (measured, sharp) = data.basis(learned.regularisers), data.training
    training = Training(basis, measured, sharp, plan.loss)
    errors = {
        "measurement": np.sum((measured - sharp) ** 2) / np.sum(sharp**2),
        "opt-multi": (yield from training.relative_errors(basis.reciprocal(learned.lambdas)))[0],
    }
    for name, by_gcv in (("GCV-multi", True), ("best per image", False)):
        errors[name] = (yield from one_by_one(basis, data.training, plan.loss, learned, by_gcv))[1][0]
    return {"image": Path(plan.sharp[0]).name, **{name: f"{error:.3e}" for name, error in errors.items()}}
