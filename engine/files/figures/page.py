"""The size and the lettering of a figure, and its rendering as PNG, SVG or PDF."""

import io
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from engine.errors import InputError
from engine.files.atomic import atomic_write
from engine.files.writing import check_output

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = {".pdf": "PDF document", ".png": "PNG image", ".svg": "SVG drawing"}
MM_PER_INCH = 25.4
MM_PER_POINT = MM_PER_INCH / 72
ONE_COLUMN, TWO_COLUMNS = 88.0, 180.0  # in mm: within the limits of IEEE, Nature and Elsevier
SIDES, FONT_SIZES, RESOLUTIONS = (30, 600), (4, 36), (50, 1200)
MOST_PIXELS = 100_000_000
HAIRLINE = 0.5  # points
# The first that is installed is used. The last of each comes with matplotlib.
FONTS = {
    "sans": ("Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"),
    "serif": ("Times New Roman", "Liberation Serif", "STIXGeneral"),
}
IMAGE_PANEL = "image-panel"  # starts the id of axes that show the whole of the image

Box = tuple[float, float, float, float]  # left, top, width and height, as parts of the page

_styling = threading.Lock()  # matplotlib's style is global


@dataclass(frozen=True)
class Page:
    """Lengths are in mm. A figure is made at the size at which it is printed, so its letters keep theirs."""

    width: float = TWO_COLUMNS
    height: float | None = None  # None suits the contents
    font: str = "sans"  # a key of FONTS, or an installed family
    font_size: float = 8  # points
    dpi: int = 600  # of a PNG, and of the images within an SVG or a PDF

    def __post_init__(self) -> None:
        for name, value, (low, high), unit in (
            ("width", self.width, SIDES, "mm"),
            ("height", self.width if self.height is None else self.height, SIDES, "mm"),
            ("font size", self.font_size, FONT_SIZES, "points"),
            ("resolution", self.dpi, RESOLUTIONS, "dpi"),
        ):
            if not low <= value <= high:
                raise InputError(f"a figure's {name} must be between {low} and {high} {unit}")

    @property
    def em(self) -> float:
        """The font's size in mm."""
        return self.font_size * MM_PER_POINT

    def resize(self, figure: "Figure", height: float) -> None:
        if self.width * height * (self.dpi / MM_PER_INCH) ** 2 > MOST_PIXELS:
            raise InputError(f"{self.width:.0f} × {height:.0f} mm is too large at {self.dpi} dpi; lower the resolution")
        figure.set_size_inches(self.width / MM_PER_INCH, height / MM_PER_INCH)


class Drawing(Protocol):
    def draw(self, figure: "Figure", page: Page) -> None:
        """Give an empty figure its size and its contents."""


class Rendered(NamedTuple):
    content: bytes
    height: float  # mm
    image_panels: list[Box]


def render(drawing: Drawing, page: Page, ending: str = ".png") -> Rendered:
    import matplotlib
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    with _styling, matplotlib.rc_context():
        matplotlib.rcdefaults()  # a user's matplotlibrc may crop the page, or ask for TeX
        matplotlib.rcParams.update(_style(page))
        figure = Figure(dpi=page.dpi)
        FigureCanvasAgg(figure)
        drawing.draw(figure, page)
        # A PDF and an SVG measure text differently, so they are laid out as they are saved, which draws them twice.
        if ending == ".png" and (layout := figure.get_layout_engine()):
            layout.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(content := io.BytesIO(), format=ending.removeprefix("."))
    boxes = [axes.get_position() for axes in figure.axes if str(axes.get_gid()).startswith(IMAGE_PANEL)]
    panels = [(box.x0, 1 - box.y1, box.width, box.height) for box in boxes]
    return Rendered(content.getvalue(), figure.get_figheight() * MM_PER_INCH, panels)


def check_figure(path: str | Path) -> None:
    check_output(path, tuple(FORMATS))


def save_figure(path: str | Path, drawing: Drawing, page: Page) -> None:
    check_figure(path)
    content = render(drawing, page, Path(path).suffix.lower()).content
    with atomic_write(path) as scratch:
        scratch.write_bytes(content)


def installed_fonts() -> list[str]:
    """Less matplotlib's own fonts of mathematical symbols."""
    from matplotlib.font_manager import fontManager

    names = {font.name for font in fontManager.ttflist}
    symbols = ("cm", "STIXSize", "STIXNonUnicode", "Last Resort", ".")
    return sorted(name for name in names if not name.startswith(symbols) and not name.endswith(" Display"))


def family_of(font: str) -> str:
    installed = {name.lower(): name for name in installed_fonts()}
    for name in FONTS.get(font, (font,)):
        if name.lower() in installed:
            return installed[name.lower()]
    raise InputError(f"the font {font!r} is not installed; choose {', '.join(FONTS)} or an installed family")


def literal(text: str) -> str:
    """Text that matplotlib will not take for mathematics."""
    return text.replace("$", r"\$")


def lettered(index: int, title: str) -> str:
    """ "(a) Truth", by which a caption can refer to a panel."""
    rounds, letter = divmod(index, 26)
    return f"({chr(ord('a') + letter) * (rounds + 1)}) {title}".rstrip()


def _style(page: Page) -> dict[Any, Any]:
    family = family_of(page.font)
    return {
        "font.family": [family, "DejaVu Sans"],  # which has the Greek letters and subscripts that others may lack
        "font.sans-serif": [family],  # a custom set of mathematics is made from this
        "mathtext.fontset": "stix" if page.font == "serif" else "custom",
        "mathtext.cal": "sans",
        "font.size": page.font_size,
        "axes.titlesize": "medium",
        "axes.titlepad": 0.7 * page.font_size,  # clear of a marker on the top edge
        "axes.labelpad": page.font_size / 4,
        "axes.linewidth": HAIRLINE,
        "lines.linewidth": page.font_size / 7,
        "lines.solid_capstyle": "butt",
        "legend.frameon": False,
        "pdf.fonttype": 42,  # TrueType: publishers refuse matplotlib's default, Type 3
        **{
            f"{axis}tick.{name}": value
            for axis in "xy"
            for name, value in {
                "labelsize": 0.875 * page.font_size,
                "major.width": HAIRLINE,
                "minor.width": HAIRLINE,
                "major.size": page.font_size / 3,
                "minor.size": page.font_size / 6,
                "major.pad": page.font_size / 4,
            }.items()
        },
    }
