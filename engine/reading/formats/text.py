"""A table of numbers as people, spreadsheets, MATLAB, NumPy, pandas and R write one."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes

from engine.errors import InputError
from engine.limits import MAX_TEXT_BYTES, MAX_TEXT_VALUES
from engine.reading.entries import Entry, Reading, in_memory

_NUMBER = re.compile(r"[-+]?(?:(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?|nan|inf)", re.IGNORECASE | re.ASCII)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_COMMENT = re.compile(r"^\s*%.*|(?:^|\s)#(?![A-Z#]).*")  # but #DIV/0! and #### are cells gone wrong
_DELIMITERS = ";\t,| "
_PLAIN = str.maketrans("\N{MINUS SIGN}\N{NO-BREAK SPACE}[]", "-   ")


@dataclass
class _Row:
    line: int
    cells: list[str]

    @cached_property
    def numbers(self) -> int:
        return sum(map(bool, map(_NUMBER.fullmatch, self.cells)))

    @property
    def words(self) -> int:
        return len(self.cells) - self.cells.count("") - self.numbers


@contextmanager
def open_entries(path: Path, reading: Reading) -> Iterator[list[Entry]]:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"it is past the limit of {MAX_TEXT_BYTES:,} bytes for text; save it as .npy")
    text = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if text is None:
        raise InputError("it is not a text file")
    yield [in_memory("table", parse_table(str(text)))]


def parse_table(text: str) -> np.ndarray:
    """Titles, headers, row labels, comments and blank lines are passed over; a damaged row never is."""
    bare = (_COMMENT.sub("", line) for line in text.translate(_PLAIN).splitlines())
    lines = [(number, line) for number, line in enumerate(bare, 1) if line.strip()]
    middle = [(number, line[:2000]) for number, line in lines[max(len(lines) // 2 - 10, 0) :][:20]]
    delimiter = max(_DELIMITERS, key=lambda delimiter: _fit(_split(middle, delimiter)))
    rows = _without_labels(_split(lines, delimiter))
    for row in rows:
        if row.numbers < len(row.cells):
            cell = next(cell for cell in row.cells if not _NUMBER.fullmatch(cell))
            raise InputError(f"line {row.line}: {repr(cell[:20]) if cell else 'an empty cell'} is not a number")
        if len(row.cells) != len(rows[0].cells):
            raise InputError(
                f"line {row.line} has {len(row.cells)} values but line {rows[0].line} has {len(rows[0].cells)}"
            )
    _check_separators(rows, delimiter)
    return np.array([[float(cell.replace(",", ".")) for cell in row.cells] for row in rows])


def _split(lines: list[tuple[int, str]], delimiter: str) -> list[_Row]:
    rows, count = [], 0
    for number, line in lines:
        line = " ".join(line.split()) if delimiter == " " else line
        cells = next(csv.reader([line.rstrip("; \t")], delimiter=delimiter, skipinitialspace=True))
        if (count := count + len(cells)) > MAX_TEXT_VALUES:
            raise InputError(f"it is past the limit of {MAX_TEXT_VALUES:,} values for text; save it as .npy")
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append(_Row(number, cells))
    return rows


def _fit(rows: list[_Row]) -> int:
    """Under the wrong delimiter, each right one spoils a cell."""
    return sum(row.numbers - 2 * row.words for row in rows if row.numbers)


def _without_labels(rows: list[_Row]) -> list[_Row]:
    body = [place for place, row in enumerate(rows) if row.numbers > row.words]
    if not body:
        raise InputError("it holds no table of numbers")
    width = len(rows[body[-1]].cells)
    # Above and below the table, a line as wide as it and with any number in it is a damaged row, not a title.
    body = sorted({*body, *(place for place, row in enumerate(rows) if row.numbers and len(row.cells) == width > 2)})
    above, rows = rows[: body[0]], rows[body[0] : body[-1] + 1]
    while not any(row.cells[0] for row in rows):  # the table starts further right
        above, rows = ([_Row(row.line, row.cells[1:] or [""]) for row in part] for part in (above, rows))
    if len(rows) > 2 and _is_numbering(rows[0].cells, rows[1:]):
        above, rows = rows[:1], rows[1:]
    if above and not above[-1].cells[0] and len(above[-1].cells) == len(rows[0].cells) > 1:
        rows = [_Row(row.line, row.cells[1:]) for row in rows]  # an empty corner stands over row labels
    return rows


def _is_numbering(cells: list[str], below: list[_Row]) -> bool:
    """Whether the row is the header 0, 1, 2 ... of pandas: after an empty corner, or over values that are not whole."""
    labels = cells if cells[0] else cells[1:]
    counts = len(labels) > 1 and labels == [str(number) for number in range(len(labels))]
    return counts and (not cells[0] or not any(cell.isdigit() for row in below for cell in row.cells))


def _check_separators(rows: list[_Row], delimiter: str) -> None:
    """Refuse a table in which 1,234 could mean over a thousand, or 1.234 could between semicolons."""
    cells = [(row.line, cell) for row in rows for cell in row.cells]
    commas, points = ([(line, cell) for line, cell in cells if mark in cell] for mark in ",.")
    suspects = commas or (points if delimiter == ";" else [])
    has_whole = any(cell.isdigit() and cell.strip("0") for _, cell in cells)
    if (commas and points) or (suspects and has_whole and all(_THOUSANDS.fullmatch(cell) for _, cell in suspects)):
        line, cell = suspects[0]
        raise InputError(f"line {line}: {cell!r} is ambiguous; use one kind of decimal mark and no thousands separator")
