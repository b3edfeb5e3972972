"""Runs candidates in batches and gives every criterion at every iteration. It never sees a truth."""

import math
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from engine.denoisers.denoiser import Denoiser
from engine.errors import InputError
from engine.judging import criteria
from engine.judging.holdout import HoldOut
from engine.methods.pnp.iteration import Iteration
from engine.methods.pnp.parameters import PnpParameters, Schedule
from engine.methods.pnp.scaling import Scaled
from engine.models.protocol import ForwardModel
from engine.operators.tensors import dot
from engine.records import Evaluation, Stage
from engine.settings import METRICS

STEP_SECONDS = 0.2
MULTIPLY_ADDS_A_SECOND = {"cpu": 5e10, "mps": 1e12, "cuda": 1e14}  # roughly; they only size the batches
LARGEST_BATCH = 64

Ending = Callable[[Sequence[Evaluation]], bool]  # given a run's evaluations so far: is that enough?


@dataclass(frozen=True, eq=False)
class Batch:
    """One iteration of one batch: the evaluations that are new, and their rows in it."""

    evaluations: list[Evaluation]
    rows: list[int]
    passes: int
    state: Iteration
    scaled: Scaled

    @cached_property
    def images(self) -> Tensor:
        """The evaluations', in the data's units. Combining coils costs as much as a data step, so only on demand."""
        return self.scaled.in_units(self.state.term.image(self.scaled.y, self.state.x[0][self.rows]))


class Evaluator:
    def __init__(
        self,
        model: ForwardModel,
        denoiser: Denoiser,
        sigma: float,
        seed: int,
        hold_out: HoldOut | None = None,
        probes: bool = True,
    ) -> None:
        """Unless it `probes`, it gives held-out error alone, at half the cost."""
        self.denoiser, self.hold_out = denoiser, hold_out
        self.scaled = scaled = Scaled(model, denoiser.device)
        self.term = scaled.term.hiding(hold_out.hidden) if hold_out else scaled.term
        operator = self.term.operator
        self.scored = operator.load_weights(hold_out.weights) if hold_out else None
        self.weights = model.residual_weights(operator)
        self.variance = sigma**2 * model.problem.noisy_parts
        # A probe as uneven as the noise makes d count each value's freedom by its variance.
        profile = 1 if model.noise.profile is None else operator.load_weights(model.noise.profile)
        self.gains, probe = scaled.error_gains(), profile * _probe(scaled.y, seed)
        self.data, self.probe = torch.stack([scaled.y, probe / self.gains][: 1 + probes]), self.term.observed * probe
        self.weighted_probe = self.weights.apply(self.probe)
        self.count = float(self.term.observed.sum())
        self.weighted_count = float((self.weights.diagonal * self.term.observed).sum())
        self.capacity = self._capacity()
        self.batch = int(np.clip(self.capacity, 1, LARGEST_BATCH))
        self.known: dict[Schedule, list[Evaluation]] = {}

    def _capacity(self) -> float:
        """How many candidates fit in the device's memory and in the time of one step."""
        state, network, device = self.term.start(self.data), self.denoiser.network, self.denoiser.device
        pixels = self.denoiser.passes(state) * state.shape[-2:].numel()
        size = STEP_SECONDS * MULTIPLY_ADDS_A_SECOND[device.type] / (pixels * network.multiply_adds())
        if device.type == "cuda":
            activations = 12 * pixels * network.head.out_channels / 4**network.compact
            size = min(size, 0.5 * torch.cuda.mem_get_info(device)[0] / (activations + 12 * self.data.nbytes))
        return size

    def remember(self, evaluations: Iterable[Evaluation]) -> None:
        """Take earlier evaluations as done. Their scores against a truth are left behind."""
        for each in evaluations:
            assert isinstance(each.parameters, PnpParameters)
            run = self.known.setdefault(each.parameters.schedule, [])
            if each.parameters.iterations == len(run) + 1:
                values = {name: value for name, value in each.values.items() if name not in METRICS}
                run.append(replace(each, values=values))

    def run(
        self, candidates: Sequence[PnpParameters], stage: Stage, ending: Ending = lambda run: False
    ) -> Generator[Batch, None, list[list[Evaluation]]]:
        """Take each candidate to its K, or until `ending` says so; what is known already is not run again."""

        def finished(candidate: PnpParameters) -> list[Evaluation] | None:
            run = self.known.setdefault(candidate.schedule, [])
            ends = (k for k in range(1, len(run) + 1) if k == candidate.iterations or ending(run[:k]))
            return run[:end] if (end := next(ends, 0)) else None

        waiting = [each for each in dict.fromkeys(candidates) if finished(each) is None]
        while waiting:
            size = math.ceil(len(waiting) / math.ceil(len(waiting) / self.batch))
            batch, waiting = waiting[:size], waiting[size:]
            share = self.hold_out.penalty_share if self.hold_out else 1.0
            denoise = self.scaled.through_curve(self.denoiser)
            state = Iteration(self.term, denoise, self.data, batch, self.scaled.scale, share)
            yield from self._advance(state, batch, stage, ending)
        return [finished(each) or [] for each in candidates]

    def _advance(
        self, state: Iteration, batch: Sequence[PnpParameters], stage: Stage, ending: Ending
    ) -> Generator[Batch, None, None]:
        # A run that has ended rides along: a batch that keeps its shape keeps the GPU's convolution plans.
        live = set(range(len(batch)))
        while live:
            stepped = state.stepped_or_none()
            if stepped is None:
                if len(batch) == 1:
                    raise InputError("out of memory: choose the CPU as the device, or the compact denoiser")
                self.batch = math.ceil(len(batch) / 2)
                for part in filter(None, (sorted(live)[: self.batch], sorted(live)[self.batch :])):
                    yield from self._advance(state.only(part), [batch[row] for row in part], stage, ending)
                return
            state, new = stepped, {}
            statistics = self._statistics(state.x).tolist()  # the one wait for the device in a step
            for row in sorted(live):
                run = self.known[batch[row].schedule]
                if state.count > len(run):
                    parameters = replace(batch[row], iterations=state.count)
                    new[row] = Evaluation(parameters, self._criteria(*statistics[row]), stage)
                    run.append(new[row])
                if state.count == batch[row].iterations or ending(run[: state.count]):
                    live.remove(row)
            yield Batch(list(new.values()), list(new), self.denoiser.passes(state.x), state, self.scaled)

    def _statistics(self, x: Tensor) -> Tensor:
        """For each candidate the error on hidden values; then |r|^2 and d = Re <b, b - A j>, and the same under W."""
        errors = self.gains * (self.data[:, None] - self.term.operator.forward(x))
        columns = [errors.real.new_zeros(x.shape[1])]
        if self.hold_out and self.scored is not None:
            power = self.hold_out.power
            columns = [dot(errors[0].abs() ** power, self.scored) ** (2 / power)]
        if len(errors) > 1:
            residual, leftover = self.term.observed * errors
            columns += [dot(residual, residual), dot(leftover, self.probe)]
            columns += [dot(residual, self.weights.apply(residual)), dot(leftover, self.weighted_probe)]
        return torch.stack(columns, 1)

    def _criteria(self, hidden: float, *fit: float) -> dict[str, float]:
        values, units = {}, self.scaled.scale**2
        if not fit:
            return {"heldout": units * hidden}
        residual, freedom, weighted, weighted_freedom = fit
        diverged = not (0 < freedom < math.inf and math.isfinite(residual))
        for prefix, r, d, count in (
            ("", residual, freedom, self.count),
            ("w", weighted, weighted_freedom, self.weighted_count),
        ):
            gap = diverged or not d > 0
            values[prefix + "gcv"] = math.nan if gap else criteria.gcv(units * r, d, count)
            values[prefix + "sure"] = math.nan if gap else criteria.sure(units * r, d, count, self.variance)
        if self.hold_out:
            values["heldout"] = math.nan if diverged else units * hidden
            values["guarded"] = criteria.guarded(values["heldout"], max(values["wgcv"], 1e-300))
        return values


def _probe(y: Tensor, seed: int) -> Tensor:
    """Random signs or phases, the same on every device. Its stream differs from that of simulated noise."""
    uniform = np.random.default_rng([seed, 1]).random(y.shape)
    probe = np.exp(2j * np.pi * uniform) if y.is_complex() else np.where(uniform < 0.5, -1, 1)
    return torch.tensor(probe, dtype=y.dtype, device=y.device)
