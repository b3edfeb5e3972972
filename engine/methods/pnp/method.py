"""Plug and play as a method: a search, one candidate's criteria, an image, and the landscape."""

import math
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np
import torch
from torch import Tensor

from engine.denoisers.download import download_steps
from engine.denoisers.loading import load_denoiser
from engine.errors import InputError
from engine.judging.decision import PREFERRED, CriterionRule
from engine.judging.scores import Scorer
from engine.methods.pnp.adaptive import AdaptiveSearch
from engine.methods.pnp.evaluator import Batch, Evaluator
from engine.methods.pnp.grid import Lattice, edge_note, grid_candidates, grid_lattice, lattices_around, plane_candidates
from engine.methods.pnp.iteration import Iteration
from engine.methods.pnp.leaders import Leaders
from engine.methods.pnp.parameters import PnpParameters
from engine.methods.pnp.planes import Pair, search_path
from engine.methods.pnp.scaling import Scaled
from engine.methods.pnp.shortening import SHORTENED_FROM, shortened_if_as_good
from engine.methods.pnp.space import Space, space_for
from engine.methods.pnp.steadiness import UNSTEADY, steadiest
from engine.methods.pnp.trial import trial
from engine.methods.protocol import Restorer, Restoring
from engine.methods.setup import Setup
from engine.methods.steps import relayed
from engine.models.protocol import ForwardModel
from engine.models.starts import with_algorithm
from engine.operators.devices import ROUNDING_CPU, choose_device, describe_device
from engine.operators.tensors import to_array
from engine.problem import Problem, white_level
from engine.records import Evaluation, Frame, Job, Pick, Results, Summary, Update, best_of, loss
from engine.settings import LABELS, METHODS, PAPER_GRID, Parameters, Settings

FLAT = 1.002  # the criterion's highest value over its lowest, along the whole search
LEAST_GIVEN_SIGMA = 0.8  # of the estimate: far too low a lambda lies on a plateau, with no slope to follow
CRITERIA = tuple(name for name in METHODS["pnp"].criteria if name != "auto")


class Pnp(Restorer):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        is_colour = setup.model.problem.channels == "colour"
        device = choose_device(setup.settings.device)
        # A run that did not round goes on, and replays, without rounding.
        is_exact = device.type == "cpu" and setup.earlier is not None and setup.earlier.device != ROUNDING_CPU
        self.denoiser = load_denoiser(setup.settings.denoiser, is_colour, device, torch.float32 if is_exact else None)

    @classmethod
    def prepare(cls, settings: Settings, problem: Problem) -> Job:
        if settings.denoiser == "drunet":
            for fraction in download_steps(problem.channels == "colour"):
                yield Update("Downloading DRUNet", fraction)

    @classmethod
    def warm_up(cls, settings: Settings) -> None:
        device = choose_device(settings.device)
        if settings.denoiser != "drunet":
            load_denoiser(settings.denoiser, settings.denoiser != "compact", device).warm_up()

    def summary(self) -> Summary:
        rule, device = self._rule, describe_device(self.denoiser.device, self.denoiser.dtype)
        return self.setup.summary(rule.criterion, rule.reason, device, rule.holds_out)

    def fixed_parameters(self) -> Parameters:
        """DPIR's schedule, unless others are given."""
        settings = self.setup.settings
        if settings.parameters:
            return super().fixed_parameters()
        return PnpParameters.dpir(self.setup.sigma, self._white, "admm" if settings.algorithm == "admm" else "hqs")

    def search(self, known: Results) -> Generator[Update, None, tuple[Pick, Summary]]:
        summary, leaders = self.summary(), self._leaders(known.picks)
        searched = [each for each in known.evaluations if each.stage == "search"]
        self._evaluator.remember(searched)
        yield Update("Searching", 0, summary=summary)
        space = self._space()
        is_large = self.setup.region is not None and math.prod(self.setup.model.problem.shape) > SHORTENED_FROM
        if is_large and self.denoiser.device.type == "cpu" and space.algorithm == "hqs" and not self._lattice:
            space = yield from shortened_if_as_good(space, self._evaluator, self._rule.criterion)
        batches, expected = self._batches(space)

        for batch in batches:
            evaluations = leaders.scored(batch)
            searched.extend(evaluations)
            picks = leaders.improved(batch, evaluations, [*CRITERIA, "oracle"], self.setup.settings.metric)
            before = summary.criterion
            if picks and self._rule.agreement:
                best = [pick.evaluation for name, pick in leaders.picks.items() if name in CRITERIA]
                criterion, reason = self._rule.given(best)
                summary = replace(summary, criterion=criterion, reason=reason)
            if summary.criterion in picks or summary.criterion != before:
                picks["result"] = leaders.picks[summary.criterion]
            yield Update("Searching", min(len(searched) / expected, 0.99), evaluations, picks, summary, batch.passes)

        if summary.criterion not in leaders.picks:
            raise InputError("every candidate diverged; try larger values of λ and μ₀")
        pick, notes = leaders.picks[summary.criterion], [*self._notes(searched, summary.criterion)]
        is_left_to_us = self.setup.settings.criterion == "auto" and not self._lattice
        if is_left_to_us and summary.criterion == PREFERRED:
            steady = steadiest(searched, PREFERRED)
            if steady.parameters != pick.evaluation.parameters:
                pick, notes = Pick(steady), [*notes, UNSTEADY]
        return pick, replace(summary, notes=tuple(notes))

    def evaluate(self, parameters: Parameters) -> Generator[Update, None, Evaluation]:
        assert isinstance(parameters, PnpParameters)
        leaders = self._leaders({})
        for batch in self._evaluator.run([parameters], "manual"):
            (evaluation,) = leaders.scored(batch)
            fraction = batch.state.count / parameters.iterations
            yield Update("Computing the criteria", fraction, (evaluation,), passes=batch.passes)
        return evaluation

    def restore(self, model: ForwardModel, parameters: Parameters, frames: bool = False) -> Restoring:
        assert isinstance(parameters, PnpParameters)
        scaled = Scaled(model, self.denoiser.device)
        state = Iteration(scaled.term, scaled.through_curve(self.denoiser), scaled.y[None], [parameters], scaled.scale)

        def picture(x: Tensor) -> np.ndarray:
            return to_array(scaled.in_units(scaled.term.operator.crop(x[0, 0])))

        for k in range(1, parameters.iterations + 1):
            state.step()
            frame = Frame(k, picture(state.noisy), picture(state.x), parameters.tau(k)) if frames else None
            yield Update("Reconstructing", k / parameters.iterations, passes=self.denoiser.passes(state.x), frame=frame)
        return to_array(scaled.in_units(scaled.term.image(scaled.y, state.x[0, 0])))

    def landscape(self, known: Results, centre: Parameters, pairs: Sequence[tuple[str, str]]) -> Job:
        assert isinstance(centre, PnpParameters)
        evaluator, leaders = self._evaluator, self._leaders(known.picks)
        usable = (each for each in known.evaluations if self.setup.truth is None or each.scores)
        evaluator.remember(each for each in usable if each.stage != "manual")
        lattices = [self._lattice] if self._lattice else lattices_around(centre)
        levels = [plane_candidates(lattice, centre, cast(Sequence[Pair], pairs)) for lattice in lattices]
        left = total = sum(max(each.iterations - len(evaluator.known.get(each.schedule, ())), 0) for each in levels[-1])
        for candidates in levels:
            for batch in evaluator.run(candidates, "landscape"):
                evaluations = leaders.scored(batch)
                left -= len(evaluations)
                picks = leaders.improved(batch, evaluations, ["oracle"], self.setup.settings.metric)
                yield Update("Filling in the landscape", 1 - left / total, evaluations, picks, passes=batch.passes)

    def hidden_ratio(self, evaluation: Evaluation) -> Generator[Update, None, float | None]:
        part, hold_out = self.setup.part, self._evaluator.hold_out
        if hold_out is None:
            return None
        errors = part.data()  # those of predicting zero, as a zero-filled scan does
        if untouched := part.untouched():
            job = trial(untouched, self.denoiser, hold_out, part.noise.strongest)
            errors, _ = yield from relayed(job, lambda passes: Update("Checking the result", 1, passes=passes))
        rival = hold_out.error(errors)
        return evaluation.values["heldout"] / rival if rival else None

    @cached_property
    def _rule(self) -> CriterionRule:
        criterion = self.setup.settings.criterion
        return self.setup.part.criterion_rule() if criterion == "auto" else CriterionRule.asked_for(criterion)

    @cached_property
    def _evaluator(self) -> Evaluator:
        part, settings = self.setup.part, self.setup.settings
        hold_out = part.hold_out(settings.seed, settings.hold_lines) if self.summary().held_out else None
        probes = self.setup.every_criterion or self._rule.watched != ("heldout",)
        return Evaluator(part, self.denoiser, self.setup.sigma, settings.seed, hold_out, probes)

    @cached_property
    def _white(self) -> float:
        return white_level(self.setup.part.first_image())

    @cached_property
    def _lattice(self) -> Lattice | None:
        grid = {"paper": PAPER_GRID, "grid": self.setup.settings.grid}.get(self.setup.settings.search)
        return grid_lattice(grid, self._white) if grid else None

    def _leaders(self, picks: Mapping[str, Pick]) -> Leaders:
        setup = self.setup
        scorer = None if setup.truth is None else Scorer(setup.truth, self.denoiser.device, setup.region)
        return Leaders(scorer, setup.part, setup.region, self.summary().held_out, picks)

    def _space(self) -> Space:
        part, settings, scaled = self.setup.part, self.setup.settings, self._evaluator.scaled
        start = part.search_start(self._rule)
        if settings.search == "paper" or (settings.algorithm == "auto" and self._lattice):  # a grid's ranges are HQS's
            start = with_algorithm(start, "hqs")
        elif settings.algorithm != "auto":
            start = with_algorithm(start, settings.algorithm)
        sigma = part.noise.strongest
        if settings.sigma is not None:
            sigma = max(
                settings.sigma * (sigma / part.noise.sigma if part.noise.sigma else 1), LEAST_GIVEN_SIGMA * sigma
            )
        first_image = scaled.scale * to_array(scaled.term.operator.crop(scaled.term.start(scaled.y)))
        return space_for(start, first_image, sigma, self._rule.watched)

    def _batches(self, space: Space) -> tuple[Iterator[Batch], int]:
        """The search, and about how many evaluations it holds."""
        if self._lattice:
            candidates = grid_candidates(self._lattice, space.algorithm, space.parameters(space.start))
            return self._evaluator.run(candidates, "search"), sum(each.iterations for each in candidates)
        search = AdaptiveSearch(self._evaluator, space, self._rule)
        return search.batches(), search.expected_evaluations

    def _notes(self, searched: Sequence[Evaluation], criterion: str) -> Iterator[str]:
        best = best_of(searched, criterion)
        assert best is not None and isinstance(best.parameters, PnpParameters)
        if self._lattice and (note := edge_note(self._lattice, best.parameters)):
            yield note
        values = [loss(each, criterion) for each in search_path(searched, criterion)]
        if len(values) > 2 and max(values) - min(values) <= (FLAT - 1) * abs(min(values)):
            yield f"The landscape is flat: {LABELS[criterion]} hardly tells the candidates apart."


RESTORER = Pnp
