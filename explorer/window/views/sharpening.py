"""The steps from smoother to sharper that lie about a pick."""

from engine.settings import Level, Parameters

STEPS = range(-5, 6)
NOISE_RATIO = 1.25  # each step restores as if the noise were this much stronger or weaker
CONTRAST = 100  # any that leaves the noise neither negligible nor overwhelming


def parameters_at(step: int, pick: Parameters) -> Parameters:
    return pick.moved(Level(1, CONTRAST), Level(NOISE_RATIO**-step, CONTRAST))


def step_of(parameters: Parameters, pick: Parameters) -> int:
    """0 if they are not one of the steps."""
    return next((step for step in STEPS if parameters == parameters_at(step, pick)), 0)


def step_name(step: int) -> str:
    return f"{'Sharper' if step > 0 else 'Smoother'} by {abs(step)}"
