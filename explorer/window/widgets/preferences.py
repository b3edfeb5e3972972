"""What the window remembers between launches."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import QSettings

MOST_RECENT = 10


def recall(key: str, default: Any = None) -> Any:
    return _store().value(key) if default is None else _store().value(key, default, type(default))


def remember(key: str, value: object) -> None:
    _store().setValue(key, value)


def recent_files() -> list[str]:
    return recall("recent", [])


def note_recent(path: Path) -> None:
    remember("recent", list(dict.fromkeys([str(path), *recent_files()]))[:MOST_RECENT])
    remember("folder", str(path.parent))


def recovery_folder() -> Path:
    return Path(_store().fileName()).with_name("recovery")


def _store() -> QSettings:
    return QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "pnp-explorer", "window")
