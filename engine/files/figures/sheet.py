"""A page of images and captions that is filled from the top, and learns its height at the end."""

from typing import TYPE_CHECKING

from engine.files.figures.page import MM_PER_INCH, MM_PER_POINT, Page

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

GAP, LINE = 0.3, 1.25  # in units of the font's size


class Sheet:
    """Lengths are in mm. Things are added at `top`, which moves down."""

    def __init__(self, figure: "Figure", page: Page) -> None:
        from matplotlib.transforms import Affine2D

        self.figure, self.page = figure, page
        self.top = 0.0
        figure.set_figwidth(page.width / MM_PER_INCH)
        self._places: dict[Axes, tuple[float, float, float, float]] = {}
        self._to_inches = Affine2D().scale(1 / MM_PER_INCH, -1 / MM_PER_INCH)

    def axes(self, left: float, width: float, height: float) -> "Axes":
        axes = self.figure.add_axes((0, 0, width / self.page.width, 1))
        self._places[axes] = left, self.top + height, width, height
        return axes

    def write_row(self, texts: dict[float, list[str]], joint: str, width: float, size: float, align: str) -> None:
        """Centre each text, given as its parts, on its key, in lines of at most this `width`."""
        wrapped = {middle: self._wrapped(parts, joint, width, size) for middle, parts in texts.items()}
        if not (count := max(map(len, wrapped.values()))):
            return
        step = LINE * size * self.page.em
        for middle, lines in wrapped.items():
            for number, line in enumerate(lines, count - len(lines) if align == "bottom" else 0):
                self.figure.text(
                    middle,
                    self.top + (number + 0.75) * step,
                    line,
                    fontsize=size * self.page.font_size,
                    ha="center",
                    parse_math=False,
                    transform=self._to_inches + self.figure.dpi_scale_trans,
                )
        self.top += count * step + GAP * self.page.em

    def width_of(self, text: str, size: float) -> float:
        from matplotlib.font_manager import FontProperties
        from matplotlib.textpath import text_to_path

        font = FontProperties(size=size * self.page.font_size)
        return text_to_path.get_text_width_height_descent(text, font, False)[0] * MM_PER_POINT

    def finish(self) -> None:
        self.page.resize(self.figure, self.top)
        self._to_inches.translate(0, self.top / MM_PER_INCH)
        for axes, (left, bottom, width, height) in self._places.items():
            across, down = self.page.width, self.top
            axes.set_position((left / across, 1 - bottom / down, width / across, height / down))

    def _wrapped(self, parts: list[str], joint: str, width: float, size: float) -> list[str]:
        def fits(text: str) -> bool:
            return len(text) < 2 or self.width_of(text, size) <= width - GAP * self.page.em

        lines: list[str] = []
        for part in parts:
            if lines and fits(lines[-1] + joint + part):
                lines[-1] += joint + part
                continue
            while part:  # a file's name may be wider than the column
                length = next(count for count in range(len(part), 0, -1) if fits(part[:count]))
                lines.append(part[:length])
                part = part[length:]
        return lines
