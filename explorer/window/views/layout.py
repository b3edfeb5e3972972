"""Which parts of the window are on show, as a plain record."""

from dataclasses import dataclass
from typing import Literal

Slot = Literal["measured", "result", "comparison"]
SLOTS: tuple[Slot, ...] = ("measured", "result", "comparison")
BEFORE_AND_AFTER: tuple[Slot, ...] = ("comparison", "result")
AUTO = "auto"  # the chosen method's plots, once there is something in them
PLOT_PATHS = (
    "pnp",
    "pnp/curves",
    *(f"pnp/curves/{name}" for name in ("gcv", "sure", "heldout", "guarded", "psnr", "ssim")),
    "pnp/landscape",
    "pnp/landscape/mu0-lam",
    "tikhonov",
    "tikhonov/choice",
    *(f"tikhonov/choice/{name}" for name in ("lcurve", "criteria", "error")),
    "tikhonov/filters",
    *(f"tikhonov/filters/{name}" for name in ("factors", "picard")),
    "tikhonov/plane",
    "tikhonov/signals",
    *(f"tikhonov/signals/{name}" for name in ("profile", "alone")),
    "picks",
    "slices",
    "pattern",
    "pattern/0",
    "pattern/1",
    "candidates",
    "candidates/all",
)


@dataclass(frozen=True)
class Layout:
    images: tuple[Slot, ...] = SLOTS  # from left to right
    wipe: bool = False  # whether the two images share one canvas
    plots: str = AUTO  # or "" for none, or a path: a tab, then perhaps one of its figures, then one of that one's plots
    beside: bool = False  # whether the plots stand to the right of the images, or under them
    share: float | None = None  # the plots' part of the room; None is wherever the user left the divider
    sidebar: bool = True
    toolbar: bool = True
    reason: bool = True  # the warning over the images, and the sentence and the notes under them
    details: bool = True  # the picks and their parameters, in place of one slider
    control: str = ""  # in the sidebar, to draw the eye to

    @property
    def path(self) -> list[str]:
        return self.plots.split("/")


# What each kind of work opens in, until the user arranges it otherwise.
DEFAULTS = {
    "photograph": Layout(BEFORE_AND_AFTER, wipe=True, plots="", details=False),
    "portrait": Layout(BEFORE_AND_AFTER, plots="", details=False),
    "research": Layout(),
}
