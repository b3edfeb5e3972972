"""The sentences that say which account of a blur won, and why."""

from engine.records import Proposal

LEFT_ALONE = "so the picture was not sharpened."
TOO_SMALL = f"There is too little in it to find a blur from, {LEFT_ALONE}"
DISAGREEING = (
    f"Parts of the picture disagree about the blur, and any one kernel would make some of them ring, {LEFT_ALONE} "
    "Choose a region to sharpen only that."
)
ONLY_THERE = " Other parts of the picture are blurred otherwise, so only the chosen region is sharpened."
RIPPLES = " The picture's spectrum also shows its ripples."
REFINED = "Refined"
IN_LIGHT = " in linear light"


def why_won(winner: Proposal, unblurred: Proposal) -> str:
    light = IN_LIGHT if winner.light == "linear" else ""
    return f"{winner.label}{light}: it predicts hidden pixels {_gain(winner, unblurred)} better than no blur does."


def why_none(best: Proposal, unblurred: Proposal) -> str:
    if best.error >= unblurred.error:
        return f"No kernel predicts hidden pixels better than no blur does, {LEFT_ALONE}"
    return f"No kernel clearly beats no blur on hidden pixels (the best by {_gain(best, unblurred)}), {LEFT_ALONE}"


def why_changed(best: Proposal, given: Proposal, is_turned: bool, was_to_refine: bool) -> str:
    is_refined = best.label == REFINED
    changes = {
        "the kernel was the wrong way round, and is turned by 180°": is_turned,
        "the kernel is refined": is_refined,
        f"the blur is undone{IN_LIGHT}": best.light != given.light,
    }
    made = " and ".join(change for change, is_made in changes.items() if is_made)
    sentences = (
        [f"{made[0].upper()}{made[1:]}: that predicts hidden pixels {_gain(best, given)} better."] if made else []
    )
    if was_to_refine and not is_refined:
        sentences.append("Refining did not improve the kernel on hidden pixels, so it stays as it is.")
    return " ".join(sentences)


def _gain(proposal: Proposal, rival: Proposal) -> str:
    gain = 1 - proposal.error / (rival.error or 1)
    return f"{gain:.0%}" if gain >= 0.1 else f"{gain:.1%}"
