"""What is true of the window just now, by the names that a lesson's findings use."""

from engine.records import Pick
from engine.settings import Parameters
from explorer.window.lessons.lesson import strength_of
from explorer.window.lessons.performing import Performer
from explorer.window.views.images import derived
from explorer.window.views.images.panes import Pane
from explorer.window.views.results import ResultViews

Unsure = dict[str, float | None]


def facts_of(performer: Performer) -> dict[str, float]:
    """Those that are not known, such as scores without a truth, are left out."""
    views = performer.views
    facts = _of_problem(views) | performer.learning.facts()
    facts |= performer.cases.scores() if performer.shows_cases else _of_picks(views) | _of_images(views)
    return {name: value for name, value in facts.items() if value is not None}


def _of_problem(views: ResultViews) -> Unsure:
    state = views.state
    recipe, strength = state.recipe, strength_of(state.recipe)
    sigma = state.sigma if state.settings.sigma is None else state.settings.sigma
    finding = state.scene.finding if state.scene else None
    winning = finding.proposals[finding.won].error if finding else 0
    return {
        "hidden_excess": finding.proposal.error / winning - 1 if finding and winning else None,
        "noise": recipe.noise if recipe.mode == "simulate" else None,
        "sigma": sigma / state.scene.white if sigma is not None and state.scene else None,
        "rate": strength[1] if strength and strength[0].name == "rate" else None,
    }


def _of_picks(views: ResultViews) -> Unsure:
    facts: Unsure = {}
    for name, pick in _picks(views).items():
        facts[name] = (pick.scores or pick.evaluation.values).get("psnr")
        facts[f"{name}.lambda"] = _lambda(pick.evaluation.parameters)
    if views.shown is None or views.shown[1] != "manual":  # the user has looked away from what they tried
        facts["manual"] = None
    return facts


def _of_images(views: ResultViews) -> Unsure:
    left, middle = views.images.panes[:2]
    frame, pick = views.images.scrubber.current, views.state.pick(views.shown)
    facts = {"data_step" if frame else "measured": _psnr(views, left), "shown": _psnr(views, middle)}
    if frame:
        facts |= {"iteration": frame.iteration, "tau": frame.tau}
    if pick:
        facts["lambda"] = _lambda(pick.evaluation.parameters)
    elif views.sketch is not None and views.tikhonov.dials:
        facts["lambda"] = _lambda(views.tikhonov.parameters)
    return facts


def _picks(views: ResultViews) -> dict[str, Pick]:
    results = views.state.results.get(views.state.settings.method)
    return results.picks if results else {}


def _psnr(views: ResultViews, pane: Pane) -> float | None:
    """As its caption has it."""
    truth = views.state.scene.truth if views.state.scene else None
    if pane.image is None or truth is None:
        return None
    pick = next((each for each in _picks(views).values() if each.image is pane.image), None)
    if pick is not None:
        return (pick.scores or pick.evaluation.values).get("psnr")
    return (views.images.slow.get(derived.scores, pane.image, truth, pane.region) or {}).get("psnr")


def _lambda(parameters: Parameters) -> float | None:
    """None where there are several."""
    weights = [value for name, value in parameters.columns().items() if name.startswith("lam")]
    return weights[0] if len(weights) == 1 else None
