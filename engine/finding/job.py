"""Finding the model: the job that comes before tuning."""

from collections.abc import Generator
from dataclasses import replace

from engine.errors import InputError
from engine.methods.steps import relayed
from engine.problem import BlurProblem, Region, size_text
from engine.records import Update
from engine.scene import Scene
from engine.settings import Settings


def needs_finding(scene: Scene, settings: Settings) -> bool:
    """Tikhonov is meant to be instant, so it takes a given kernel and the stored values as they are."""
    if scene.questions is None:
        return False
    is_estimated = scene.questions.kernel is None or scene.questions.refines
    if scene.finding:
        return is_estimated and scene.finding.wanted_region != settings.region
    return is_estimated or settings.method == "pnp"


def find_model(scene: Scene, settings: Settings) -> Generator[Update, None, Scene]:
    """Returns the scene with its open questions answered from the data, or the same one if it has none."""
    if not needs_finding(scene, settings):
        return scene
    from engine.denoisers.loading import load_denoiser
    from engine.finding.checking import checked
    from engine.finding.estimation import estimated
    from engine.finding.picture import Picture
    from engine.operators.devices import choose_device

    problem, questions, region = scene.asking().problem, scene.questions, settings.region
    assert isinstance(problem, BlurProblem) and questions is not None
    if region and region.overlap(Region(0, 0, *problem.shape)) < 1:
        raise InputError(f"the region does not lie within the image's {size_text(problem.shape)} pixels")
    # The judge's constants were fitted with the small network, which is also always at hand.
    denoiser = load_denoiser("compact", False, choose_device(settings.device))
    search = estimated if questions.kernel is None else checked
    reached = 0.0

    def steadily(update: Update) -> Update:
        nonlocal reached
        reached = max(reached, update.fraction)
        return replace(update, fraction=reached)

    steps = search(Picture(problem, denoiser.device), questions, region, denoiser, settings.seed)
    return scene.answered((yield from relayed(steps, steadily)))
