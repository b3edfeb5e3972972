"""Colours, marker shapes and text size, for widgets and plots alike."""

from dataclasses import asdict, dataclass, replace
from functools import cache
from importlib import resources
from pathlib import Path
from string import Template

from PySide6.QtCore import QObject, QSize, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QFontMetrics, QIcon, QPainter, QPalette, QPen, QPixmap
from PySide6.QtWidgets import QApplication, QWidget

# isort: split
import pyqtgraph as pg  # after PySide6, or it would bind to a PyQt that happens to be installed
from pyqtgraph.graphicsItems.ScatterPlotItem import Symbols, drawSymbol

from engine.files.palette import BLUE, GOLD, GREEN, GREY, MARKS, OTHER_MARK, PURPLE, VERMILION


@dataclass(frozen=True)
class Theme:
    dark: bool
    window: str
    surface: str  # behind plots, tables and fields
    text: str
    muted: str
    line: str
    accent: str
    fill: str  # the accent behind white text
    tint: str  # the accent behind ordinary text
    error: str
    backdrop: str  # around an image
    presentation: bool = False
    growth: float = 1.0  # of what a class reads, beyond the controls
    pixel_ratio: float = 1.0  # of the screen


LIGHT = Theme(
    False, "#f0f2f5", "#ffffff", "#1a2029", "#566070", "#d0d5dd", "#1565c0", "#1565c0", "#dfebfa", "#c62828", "#dde1e7"
)
DARK = Theme(
    True, "#15181d", "#20242b", "#e9ecf1", "#a3acba", "#3a414c", "#6cb2ff", "#2470cc", "#22364f", "#ff7b72", "#242830"
)
DISABLED = "#8a929e"
PRESENTATION_SCALE = 1.3
SMALL_PROJECTOR, MOST_GROWTH = QSize(1280, 720), 1.5


class _Signals(QObject):
    changed = Signal()


signals = _Signals()
_current = LIGHT
pg.setConfigOptions(imageAxisOrder="row-major", antialias=True, background=LIGHT.surface, foreground=LIGHT.text)


def current() -> Theme:
    return _current


def system_is_dark() -> bool:
    return QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark


def apply(dark: bool, presentation: bool = False) -> None:
    """Restyle the running application."""
    global _current
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    growth, ratio = _current.growth if presentation else 1, application.devicePixelRatio()
    _current = replace(DARK if dark else LIGHT, presentation=presentation, growth=growth, pixel_ratio=ratio)
    pg.setConfigOptions(background=_current.surface, foreground=_current.text)
    if not application.styleSheet():
        application.setStyle("Fusion")
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.GeneralFont)
    font.setPointSizeF(max(font.pointSizeF(), 10) * (PRESENTATION_SCALE if presentation else 1))
    application.setFont(font)
    application.setPalette(_palette(_current))
    folder = Path(str(resources.files("assets") / "theme"))
    sheet = Template((folder / "style.qss").read_text(encoding="utf-8"))
    application.setStyleSheet(sheet.substitute(asdict(_current), folder=folder.as_posix()))
    signals.changed.emit()


def grow_to(window: QSize) -> None:
    """A presentation's words and marks fill a larger window as they do a small projector.

    The controls stay as they are, or they would keep the window from shrinking again.
    """
    global _current
    room = min(window.width() / SMALL_PROJECTOR.width(), window.height() / SMALL_PROJECTOR.height(), MOST_GROWTH)
    if _current.presentation and (growth := max(round(room, 1), 1)) != _current.growth:
        _current = replace(_current, growth=growth)
        signals.changed.emit()


class _Growing(QObject):
    def __init__(self, widget: QWidget) -> None:
        super().__init__(widget)
        signals.changed.connect(self.follow)

    def follow(self) -> None:
        # setFont would drop the style sheet's bold and serifs.
        sheet = f"font-size: {figure_font().pointSizeF():.1f}pt" if _current.growth > 1 else ""
        if isinstance(widget := self.parent(), QWidget) and widget.styleSheet() != sheet:
            widget.setStyleSheet(sheet)


def let_grow(*widgets: QWidget) -> None:
    """Keep their text, and their children's, at the size of `figure_font`."""
    for widget in widgets:
        _Growing(widget).follow()


def control_line() -> int:
    """The height of a line of the controls' text, which does not grow."""
    return QFontMetrics(QApplication.font()).height()


def mark_scale() -> float:
    return PRESENTATION_SCALE * _current.growth if _current.presentation else 1


def figure_font() -> QFont:
    """For the titles and labels of plots."""
    font = QApplication.font()
    font.setPointSizeF(_current.growth * font.pointSizeF())
    return font


def small_font() -> QFont:
    """For ticks and keys."""
    font = figure_font()
    font.setPointSizeF(0.9 * font.pointSizeF())
    return font


def colour(name: str) -> QColor:
    """The colour of a criterion or pick."""
    mark = MARKS.get(name, OTHER_MARK)
    return QColor(mark.dark if _current.dark else mark.light)


def symbol(name: str) -> str:
    """The pyqtgraph marker shape of a criterion or pick."""
    return MARKS.get(name, OTHER_MARK).shape


def pen(name: str, width: float = 2, dashed: bool = False) -> QPen:
    return stroke(colour(name), width, Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine)


def stroke(ink: QColor | str, width: float = 1, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> QPen:
    """A plot's pen. Qt counts its width in the device's own pixels, which are tiny on HiDPI screens."""
    is_hairline = width <= 1  # a jagged line any wider is many times slower to paint
    return pg.mkPen(ink, width=width * (1 if is_hairline else _current.pixel_ratio), style=style)


def icon(name: str) -> QIcon:
    return _icon(symbol(name), colour(name).name())


def series(index: int) -> QColor:
    """A colour for the `index`th of several things that are not criteria."""
    hues = (BLUE, VERMILION, GREEN, PURPLE, GOLD, GREY)
    return QColor(hues[index % len(hues)][_current.dark])


def colour_map() -> pg.ColorMap:
    """From worst to best. One quiet hue, so that the criteria's markers stand out on it."""
    stops = (
        ("#242a35", "#304865", "#4f80ab", "#c3e0f2") if _current.dark else ("#f5f7fa", "#d0e0ee", "#86b0d4", "#2f5f96")
    )
    return pg.ColorMap([0, 0.35, 0.7, 1], stops)


@cache
def _icon(shape: str, fill: str) -> QIcon:
    pixmap = QPixmap(48, 48)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.translate(24, 24)
        drawSymbol(painter, Symbols[shape], 34 if shape in "os" else 44, pg.mkPen(None), pg.mkBrush(fill))
    result = QIcon(pixmap)
    for mode in (QIcon.Mode.Selected, QIcon.Mode.Disabled):
        result.addPixmap(pixmap, mode)
    return result


def _palette(theme: Theme) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme.surface), QColor(theme.window))
    texts = (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)
    for roles, value in (
        (texts, theme.text),
        ((role.Base, role.Button, role.ToolTipBase), theme.surface),
        ((role.AlternateBase,), theme.window),
        ((role.PlaceholderText,), theme.muted),
        ((role.Mid,), theme.line),
        ((role.Highlight, role.Accent), theme.fill),
        ((role.HighlightedText,), "white"),
        ((role.Link,), theme.accent),
    ):
        for each in roles:
            palette.setColor(each, QColor(value))
    for each in texts:
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(DISABLED))
    return palette
