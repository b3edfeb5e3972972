"""Text files, and tables as text."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path

from engine.files.atomic import atomic_write

Rows = Sequence[Mapping[str, object]]


def columns_of(rows: Rows) -> list[str]:
    """Every key of any row, in order of first appearance."""
    return list(dict.fromkeys(key for row in rows for key in row))


def delimited(rows: Rows, delimiter: str = ",") -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns_of(rows), delimiter=delimiter, lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: _inert(value) for key, value in row.items()} for row in rows)
    return text.getvalue()


def write_csv(path: str | Path, rows: Rows) -> None:
    write_text(path, delimited(rows), "utf-8-sig")  # without the mark, Excel reads the system's code page


def write_text(path: str | Path, text: str, encoding: str = "utf-8") -> None:
    with atomic_write(Path(path)) as temporary:
        temporary.write_text(text, encoding, errors="replace")  # a file's name need not be valid Unicode


def _inert(cell: object) -> object:
    """A spreadsheet would run a file name such as "=1+1.png" as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
