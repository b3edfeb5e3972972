"""The theme that the user chose."""

from explorer.window.widgets import theme
from explorer.window.widgets.preferences import recall


def apply_theme(presentation: bool = False) -> None:
    choice = recall("theme", "system")
    theme.apply(theme.system_is_dark() if choice == "system" else choice == "dark", presentation)
