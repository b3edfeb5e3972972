"""`--figure` and its options."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import TYPE_CHECKING

from engine.errors import InputError
from engine.files.figures.page import FONTS, Page, check_figure, family_of, save_figure
from engine.problem import Region
from engine.settings import METHODS, Settings
from explorer.command.fields import flag, number, numbers

if TYPE_CHECKING:
    from engine.files.figures.comparison import Comparison
    from engine.files.workspace import Workspace
    from engine.scene import Scene

PAGE_OPTIONS = {f"figure_{name}": name for name in ("width", "font", "font_size", "dpi")}
CONTENT_OPTIONS = ("figure_show", "figure_zoom", "figure_errors")
NO_ZOOM = "none"


def add_figure(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the image figure").add_argument
    meaning = "the images side by side, with scores, error maps and a zoom inset: .pdf, .png or .svg"
    add("--figure", metavar="FILE", help=meaning)
    meaning = "from truth, measured, result, oracle and the criteria (default: truth,measured,result)"
    add("--figure-show", type=lambda text: text.split(","), metavar="NAME,...", help=meaning)
    meaning = f"what the inset enlarges, or {NO_ZOOM} (default: the most detailed part)"
    add("--figure-zoom", type=_zoom, metavar="TOP,LEFT,HEIGHT,WIDTH", help=meaning)
    meaning = "where the error maps' colour bar ends, as a fraction of white; 0 leaves them out"
    add("--figure-errors", type=number, metavar="LIMIT", help=meaning)
    add("--figure-width", type=number, metavar="MM", help=f"as printed (default: {Page.width:g})")
    add("--figure-font", metavar="|".join([*FONTS, "FAMILY"]), help=f"(default: {Page.font})")
    add("--figure-font-size", type=number, metavar="POINTS", help=f"(default: {Page.font_size:g})")
    add("--figure-dpi", type=int, metavar="N", help=f"(default: {Page.dpi})")


def _zoom(text: str) -> Region | str:
    return text if text == NO_ZOOM else numbers(Region)(text)


class FigureRequest:
    """What the options ask for. Making one checks them, as far as can be done before the run."""

    def __init__(self, arguments: Namespace, scene: "Scene", settings: Settings) -> None:
        from engine.files.figures.comparison import check_zoom

        self.path, self.names = arguments.figure, arguments.figure_show or []
        self.zoom, self.error_limit = arguments.figure_zoom, arguments.figure_errors
        self.method = settings.method
        given = [name for name in (*PAGE_OPTIONS, *CONTENT_OPTIONS) if getattr(arguments, name) is not None]
        for name in given:
            if not (self.path or (arguments.html and name in CONTENT_OPTIONS)):
                raise InputError(f"{flag(name)} has no use without --figure")
        self.page = Page(**{field: getattr(arguments, name) for name, field in PAGE_OPTIONS.items() if name in given})
        if self.path:
            check_figure(self.path)
            family_of(self.page.font)
        if isinstance(self.zoom, Region):
            check_zoom(self.zoom, Region(0, 0, *scene.problem.shape))
        if self.error_limit is not None and not self.error_limit >= 0:
            raise InputError("--figure-errors must be zero or positive")
        known = ["measured", "result"] if scene.truth is None else ["truth", "measured", "result"]
        if settings.search != "manual":
            known += [*METHODS[self.method].criteria[1:], *["oracle"] * (scene.truth is not None)]
        if unknown := [name for name in self.names if name not in known]:
            raise InputError(f"--figure-show: this run has no {unknown[0]!r}; choose from {', '.join(known)}")

    @property
    def needs_picks(self) -> bool:
        """Whether it shows images that a search does not compute by itself."""
        return bool(set(self.names) - {"truth", "measured", "result"})

    def comparison(self, workspace: "Workspace") -> "Comparison":
        from engine.files.figures.comparison import Comparison
        from engine.files.figures.panels import subjects, usual_subjects

        offered = {key[1]: each for key, each in subjects(workspace).items() if key[0] in ("scene", self.method)}
        for name in self.names:
            if name not in offered:
                print(f"Note: the figure leaves out {name}, which made no pick in this run")
        chosen = [offered[name] for name in self.names if name in offered]
        comparison = Comparison.of(chosen or [each for each in usual_subjects(workspace) if each.has_image])
        if self.zoom is not None:
            comparison = replace(comparison, zoom=None if self.zoom == NO_ZOOM else self.zoom)
        if self.error_limit is not None and comparison.error_limit:
            comparison = replace(comparison, error_limit=self.error_limit or None)
        return comparison

    def save(self, comparison: "Comparison") -> None:
        save_figure(self.path, comparison, self.page)
        print(f"Wrote {self.path}")
