"""How the parameters for a blur are chosen: the pixels to hide, the criterion, and where PnP's search starts."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from engine.judging.decision import Agreement, CriterionRule
from engine.judging.holdout import HoldOut
from engine.models.blur.narrowness import has_deep_stop_band, is_compact, is_narrow, is_sharp, noise_gain
from engine.models.starts import PowerLaw, SearchStart, Strides
from engine.problem import BlurProblem, Flaw

if TYPE_CHECKING:
    from engine.models.blur.noise.kinds import BlurNoise

# Blocks are hidden on a lattice and scored without their rim, so noise shared with neighbours cannot be predicted.
HIDDEN_BLOCK = 5  # pixels a side; a compact kernel does not reach across that, so under it single pixels are hidden
HIDDEN_SPACING = 3  # blocks
ERROR_POWER = 1  # a few blocks on edges, which no candidate predicts, would outweigh the rest if squared

PERIODIC = CriterionRule("wgcv", "Weighted GCV decided, because the blur wraps around and the noise looks white.")
NOISE_FREE = CriterionRule("wgcv", "Weighted GCV decided, because the flat parts of the image show no noise.")
EXACT = CriterionRule(
    "wgcv", "Weighted GCV decided, at a λ as small as the data's precision allows, because they show no noise."
)
SHARP = CriterionRule(
    "wgcv", "Weighted GCV decided, because with hardly any blur hidden pixels would test filling in, not denoising."
)
UNSEEN = CriterionRule(
    "wgcv",
    "λ follows from the measured error of rounding or compression, which no criterion can see under so narrow a blur. "
    "Weighted GCV chose K.",
)
UNDER_DETAIL = CriterionRule(
    "wgcv", "λ was kept small, because any noise is fainter than the picture's finest detail. Weighted GCV chose K."
)
CORRELATED = CriterionRule(
    "guarded", "Guarded held-out error decided, because the noise is correlated, and GCV would take it for detail."
)
ESTIMATED = CriterionRule(
    "guarded", "Guarded held-out error decided, because GCV would take an estimated kernel's errors for detail."
)
IN_LIGHT = CriterionRule(
    "guarded", "Guarded held-out error decided, because in linear light GCV overlooks ringing in the shadows."
)
UNCONFIRMED = "decided, because hidden pixels do not confirm weighted GCV's pick."
BY_BLOCKS = CriterionRule("guarded", f"Guarded held-out error {UNCONFIRMED}", Agreement(heldout=1.15, wgcv=1.075))
# Under faint noise a larger lambda fills blocks in better even if the kernel is exact, and a wrong kernel shows more.
QUIET, BY_QUIET_BLOCKS = 0.002, replace(BY_BLOCKS, agreement=Agreement(heldout=1.2, wgcv=math.inf))  # of the range
BY_PIXELS = CriterionRule("heldout", f"Held-out error {UNCONFIRMED}", Agreement(heldout=1.06, wgcv=math.inf))

# For a kernel whose `noise_gain` is 1.
ALL_DATA = SearchStart("hqs", 0.165, PowerLaw(0.8, 0.09), PowerLaw(8.2, -0.13), Strides(0.25, 0.7, 0.35), 70)
# A lower first tau keeps mu0, and so the iterative data step, well conditioned.
HELD_OUT = replace(ALL_DATA, first_tau=PowerLaw(0.7), length=PowerLaw(8.3, -0.26), budget=90, tau_range=(4, 150))
NARROW_HELD_OUT = replace(HELD_OUT, first_tau=PowerLaw(0.55), length=PowerLaw(10, -0.2))
WEIGHT_EXPONENT, LENGTH_EXPONENT = 0.31, -0.14  # of the noise gain
LIGHT_WEIGHT = 0.1  # of the usual lambda, where the noise is fainter than the detail
# What the data step itself errs by, as a share of the contrast: beside a wide gap, at real borders, and at best.
GAP_NOISE, BORDER_NOISE, FLOAT32_NOISE = 1.5e-4, 3e-5, 5.5e-6
LINEAR_WEIGHT = 1.4  # in linear light, noise from bright parts rings into dark ones, which moves the cliff
TWO_CRITERIA_BUDGET, NARROW_BUDGET = 110, 80
LAMBDA_ONLY, NARROW, FIXED = Strides(0.5, 0, 0), Strides(0.4, 0, 0), Strides(0, 0, 0)
LONGEST_UNDER_CORRELATED = 12  # iterations: more only fit more of such noise
# What was clipped is filled in by the denoiser alone, in runs that are this many times as long, up to a limit.
SLOW_FILLING, LONGEST_FILLING, FILLING_TAU = 2.4, 30, PowerLaw(0.35)
EARLY_END = 0.45  # of the usual mu: with no blur to undo, later iterations only put compression's error back
CONCESSION = 0.5  # compression's error lies on print or stars alone, and seems stronger than it is
ASSUMED_FROM = 0.2  # a sigma under this share of the strongest noise shows that the latter was only assumed
LEAST_WEIGHT = 0.85  # where the noise is known, and the cliff just below the start may be hidden from the criterion


def hold_out(kernel: np.ndarray, noise: "BlurNoise", exact: np.ndarray, seed: int) -> HoldOut:
    block = 1 if is_compact(kernel) and not noise.is_correlated else HIDDEN_BLOCK
    return hidden_blocks(exact, seed, block, HIDDEN_SPACING * block)


def hidden_blocks(exact: np.ndarray, seed: int, block: int, period: int) -> HoldOut:
    random, rim = np.random.default_rng(seed), int(block > 1)
    places = [(np.arange(side) - random.integers(min(period, side - block))) % period for side in exact.shape[:2]]

    def lattice(low: int, high: int) -> np.ndarray:
        squares = np.outer(*((place >= low) & (place < high) for place in places))
        return np.broadcast_to(squares.T, exact.T.shape).T

    scored = (lattice(rim, block - rim) & exact).astype(np.float32)
    return HoldOut.scoring(lattice(0, block), scored, ERROR_POWER, 1 - (block / period) ** 2)


def criterion_rule(problem: BlurProblem, noise: "BlurNoise") -> CriterionRule:
    if noise.character == "kernel":
        return ESTIMATED
    if noise.character == "none":
        return EXACT
    # Blocks that a compact kernel does not reach across test filling in. An estimated one needs them all the same.
    is_beyond_blocks = is_narrow(problem.kernel) or (is_compact(problem.kernel) and not problem.is_estimated)
    if is_beyond_blocks and noise.character in ("compression", "terraces"):
        return UNSEEN
    if is_narrow(problem.kernel):
        if noise.character == "hidden":
            return UNDER_DETAIL
        return SHARP if is_sharp(problem.kernel) else BY_PIXELS
    if noise.character == "faint":
        return NOISE_FREE
    if noise.is_correlated:
        return CORRELATED
    if problem.light == "linear":
        return IN_LIGHT
    if problem.borders == "periodic":
        return PERIODIC
    if is_compact(problem.kernel):
        return BY_PIXELS
    span = np.ptp(problem.measured[np.isfinite(problem.measured)])
    return BY_QUIET_BLOCKS if noise.strongest < QUIET * span else BY_BLOCKS


def search_start(problem: BlurProblem, noise: "BlurNoise", rule: CriterionRule, is_clipped: bool) -> SearchStart:
    # The allowance for compression covers linear light too.
    kernel, is_linear = problem.kernel, problem.light == "linear" and noise.character != "compression"
    gain = noise_gain(kernel)
    start = _lengthened(ALL_DATA, gain**LENGTH_EXPONENT)
    if rule.holds_out:
        start = NARROW_HELD_OUT if is_narrow(kernel) else HELD_OUT
    start = replace(start, weight=start.weight * gain**WEIGHT_EXPONENT * (LINEAR_WEIGHT if is_linear else 1))
    if rule is EXACT:
        return replace(start, strides=LAMBDA_ONLY, quietest=_solver_noise(problem))
    if rule is UNSEEN:
        return replace(start, strides=FIXED, gain=EARLY_END if is_sharp(kernel) else 1)
    if rule is UNDER_DETAIL:  # one tau, and no stronger one before it that GCV could prefer
        weight = LIGHT_WEIGHT * start.weight  # so that the first step undoes what little blur there is
        return replace(start, weight=weight, strides=FIXED, tau_range=(1, 1), length=PowerLaw(4))
    if is_narrow(kernel):
        is_known = noise.character == "white" and noise.profile is None
        return replace(start, strides=NARROW, budget=NARROW_BUDGET, least_weight=LEAST_WEIGHT * is_known)
    if noise.is_correlated or rule in (NOISE_FREE, IN_LIGHT):  # no criterion ranks the schedules better
        is_known = noise.character in ("compression", "terraces", "faint", "kernel") or rule is IN_LIGHT
        is_known &= noise.sigma > ASSUMED_FROM * noise.strongest or noise.character != "faint"
        return replace(
            start,
            strides=LAMBDA_ONLY,
            longest=LONGEST_UNDER_CORRELATED if noise.is_correlated else start.longest,
            least_weight=LEAST_WEIGHT * is_known,
            concession=CONCESSION if noise.character == "compression" and not problem.is_estimated else 1,
        )
    if is_clipped:
        start = replace(_lengthened(start, SLOW_FILLING), first_tau=FILLING_TAU, longest=LONGEST_FILLING)
        start = replace(start, strides=Strides(start.strides.lam, 0, 0))  # GCV cannot see how well that goes
    return replace(start, budget=TWO_CRITERIA_BUDGET if rule.agreement else start.budget, has_cliff=True)


def _solver_noise(problem: BlurProblem) -> float:
    if problem.flaws is not None and (problem.flaws == Flaw.MARGIN).any():
        return GAP_NOISE
    return FLOAT32_NOISE if has_deep_stop_band(problem.kernel) else BORDER_NOISE


def _lengthened(start: SearchStart, factor: float) -> SearchStart:
    return replace(start, length=start.length._replace(factor=factor * start.length.factor))
