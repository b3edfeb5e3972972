"""The colour and marker shape of each criterion, shared by the window and by charts drawn without Qt."""

from typing import NamedTuple

# (on a light ground, on a dark one). After Okabe and Ito's hues, which colour-blind readers can tell apart.
BLUE, VERMILION, GREEN = ("#0072b2", "#56b4e9"), ("#d55e00", "#ff8547"), ("#008f68", "#2fd3a3")
PURPLE, GOLD = ("#b8579a", "#e69cc8"), ("#a98600", "#f0e442")
INK, GREY = ("#1a2029", "#e9ecf1"), ("#566070", "#a3acba")


class Mark(NamedTuple):
    light: str
    dark: str
    shape: str  # pyqtgraph's name for it


# Criteria that share a hue never meet in one method, and no two share a shape.
MARKS = {
    "gcv": Mark(*BLUE, "o"),
    "sure": Mark(*VERMILION, "s"),
    "heldout": Mark(*GREEN, "t1"),
    "wgcv": Mark(*PURPLE, "d"),
    "wsure": Mark(*GOLD, "t"),
    "guarded": Mark("#6a3fc8", "#b39dff", "h"),
    "lcurve": Mark(*PURPLE, "p"),
    "discrepancy": Mark(*GOLD, "t2"),
    "manual": Mark(*GREY, "x"),
    **dict.fromkeys(("oracle", "ssim", "psnr"), Mark(*INK, "star")),
    **dict.fromkeys(("result", "auto"), Mark("#c2185b", "#ff6b9d", "+")),
}
OTHER_MARK = Mark(*GREY, "t3")
