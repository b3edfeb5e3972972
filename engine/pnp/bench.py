"""One problem, set up for PnP: the region, the noise level, the criterion and an evaluator to match."""

from collections.abc import Generator, Mapping
from dataclasses import replace

import numpy as np
from torch import Tensor

from engine.denoisers.denoiser import Denoiser
from engine.denoisers.download import download_steps
from engine.denoisers.loading import load_denoiser
from engine.devices import choose_device, describe_device
from engine.errors import InputError
from engine.estimation.flaws import examined
from engine.noise import estimate_noise
from engine.operators.base import to_array
from engine.operators.factory import operator_for
from engine.parameters import Algorithm, PnpParameters
from engine.pnp.choice import choose
from engine.pnp.evaluator import Evaluator
from engine.pnp.iteration import Iteration
from engine.pnp.ledger import Ledger
from engine.pnp.space import Space, natural_algorithm, space_for
from engine.problem import BlurProblem, Problem, nominal_white
from engine.records import Evaluation, Frame, Pick, Summary, Update
from engine.regions import choose_region, in_tiles
from engine.scores import Scorer, check_truth, score
from engine.settings import Settings


class Bench:
    def __init__(self, problem: Problem, settings: Settings, denoiser: Denoiser, earlier: Summary | None) -> None:
        """With an `earlier` summary, candidates are judged just as that run's were, and so compare with them."""
        problem = examined(problem) if isinstance(problem, BlurProblem) else problem
        self.problem, self.settings, self.denoiser = problem, settings, denoiser
        region = earlier.region if earlier else choose_region(problem, settings.region)
        self.tuned = problem.cropped(region) if region and isinstance(problem, BlurProblem) else problem
        self.noise = estimate_noise(self.tuned)
        self.choice = choose(self.tuned, self.noise, settings.criterion)
        self.summary = earlier or Summary(
            self.choice.criterion,
            self.choice.reason,
            self.noise.sigma if settings.sigma is None else settings.sigma,
            settings.sigma is None,
            describe_device(denoiser.device),
            self.choice.held_out,
            region,
        )
        self.evaluator = Evaluator(
            self.tuned,
            denoiser,
            self.summary.sigma,
            settings.seed,
            self.summary.held_out,
            settings.hold_lines,
            self.noise.profile,
        )
        self.white = nominal_white(self.evaluator.white + self.evaluator.black)

    @property
    def algorithm(self) -> Algorithm:
        search, wanted = self.settings.search, self.settings.algorithm
        if search == "paper" or (wanted == "auto" and search != "auto"):  # a grid's ranges are HQS's
            return "hqs"
        return natural_algorithm(self.problem) if wanted == "auto" else wanted

    def space(self) -> Space:
        operator, white = self.evaluator.complete, self.evaluator.white
        first_image = white * to_array(operator.crop(operator.start(self.evaluator.y)))
        # Far too low a lambda lies on a plateau with no slope to follow, so no given sigma starts the search there.
        sigma = self.noise.strongest
        sigma = sigma if self.summary.sigma_estimated else max(self.summary.sigma, 0.8 * sigma)
        return space_for(self.tuned, first_image, sigma, self.noise, self.choice, self.algorithm)

    def ledger(self, truth: np.ndarray | None, picks: Mapping[str, Pick]) -> Ledger:
        region, scorer = self.summary.region, None
        if truth is not None:
            check_truth(truth, self.problem.image_shape)
            scorer = Scorer(truth, self.denoiser.device, region)
        return Ledger(scorer, region, self.summary.held_out, picks)

    def finished_pick(
        self, evaluation: Evaluation, truth: np.ndarray | None, whole: bool, start: float = 0, frames: bool = False
    ) -> Generator[Update, None, Pick]:
        """The image from all the data, of the tuning region or the `whole`. Progress runs from `start`."""
        parameters, white, black = evaluation.parameters, self.evaluator.white, self.evaluator.black
        assert isinstance(parameters, PnpParameters)

        def restore(tile: Problem, begin: float, end: float) -> Generator[Update, None, np.ndarray]:
            levelled = tile.above(black) if isinstance(tile, BlurProblem) else tile
            operator = operator_for(levelled, self.denoiser.device)
            state = Iteration(
                operator, self.denoiser, operator.load(levelled.measured)[None] / white, [parameters], white
            )

            def picture(x: Tensor) -> np.ndarray:
                return black + white * to_array(operator.crop(x[0, 0]))

            for k in range(1, parameters.iterations + 1):
                state.step()
                done = begin + (end - begin) * k / parameters.iterations
                frame = Frame(k, picture(state.noisy), picture(state.x), parameters.tau(k)) if frames else None
                passes = self.denoiser.passes(state.x)
                yield Update("Reconstructing", start + (1 - start) * done, passes=passes, frame=frame)
            image = black + white * to_array(operator.result(state.data[0, 0], state.x[0, 0]))
            return tile.with_flaws_kept(image) if isinstance(tile, BlurProblem) else image

        region = None if whole else self.summary.region
        image = (
            yield from in_tiles(self.problem, restore) if whole and self.summary.region else restore(self.tuned, 0, 1)
        )
        if not np.isfinite(image).all():
            raise InputError(f"the reconstruction diverged with {parameters.describe()}; try a larger λ or μ₀")
        return scored(Pick(evaluation, image, region=region, final=True), truth)


def scored(pick: Pick, truth: np.ndarray | None) -> Pick:
    return pick if truth is None or pick.image is None else replace(pick, scores=score(pick.image, truth, pick.region))


def set_up(problem: Problem, settings: Settings, earlier: Summary | None = None) -> Generator[Update, None, Bench]:
    colour = len(problem.image_shape) == 3
    if settings.denoiser == "drunet":
        for fraction in download_steps(colour):
            yield Update("Downloading DRUNet", fraction)
    return Bench(problem, settings, load_denoiser(settings.denoiser, colour, choose_device(settings.device)), earlier)
