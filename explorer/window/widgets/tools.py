"""Buttons with an icon, for the toolbar."""

from functools import cache
from pathlib import Path

import qtawesome
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QToolButton

from explorer.window.widgets import theme
from explorer.window.widgets.small import plain_tip

ICON_LINES = 1.25


@cache
def _icons() -> qtawesome.IconicFont:
    """`qtawesome.icon` would load all its twelve fonts before the window shows."""
    folder = Path(qtawesome.get_fonts_info()[0])
    font, names = (next(folder.glob(f"materialdesignicons6-*.{ending}")).name for ending in ("ttf", "json"))
    return qtawesome.IconicFont(("mdi6", font, names))


def themed_icon(glyph: str) -> QIcon:
    return _icons().icon(f"mdi6.{glyph}", color=theme.current().text, color_disabled=theme.DISABLED)


class Tool(QToolButton):
    """`glyph` names one of the Material Design Icons."""

    def __init__(self, glyph: str, text: str, tip: str, checkable: bool = False) -> None:
        super().__init__(autoRaise=True)
        self._glyph = glyph
        self.setText(text)
        self.setToolTip(plain_tip(f"{text}. {tip}"))
        self.setCheckable(checkable)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setProperty("role", "tool")
        theme.signals.changed.connect(self._draw_icon)
        self._draw_icon()

    def set_glyph(self, glyph: str) -> None:
        if glyph != self._glyph:
            self._glyph = glyph
            self._draw_icon()

    @property
    def shows_text(self) -> bool:
        return self.toolButtonStyle() != Qt.ToolButtonStyle.ToolButtonIconOnly

    def show_text(self, shown: bool) -> None:
        styles = Qt.ToolButtonStyle
        self.setToolButtonStyle(styles.ToolButtonTextBesideIcon if shown else styles.ToolButtonIconOnly)

    def _draw_icon(self) -> None:
        side = round(ICON_LINES * theme.control_line())
        self.setIcon(themed_icon(self._glyph))
        self.setIconSize(QSize(side, side))
