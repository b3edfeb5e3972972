"""Places pictures of one shape so that they come out as large as they can."""

import math

from PySide6.QtCore import QRect, QSize

GAP = 6
SMALL_PART = 1 / 3  # of the room, for the two that stand beside a featured picture
WORTH_FEATURING = 1.45  # times the area of equal pictures, which are the easier to compare


def tiles(room: QRect, count: int, aspect: float, trim: int = 0, featured: int | None = None) -> list[QRect]:
    """One cell for each picture. `aspect` is their width over their height, and `trim` the height of a cell's text.

    Of three, the one at the place `featured` may be made larger than the others.
    """

    def area(cells: list[QRect]) -> float:
        return sum(min(cell.width(), max(cell.height() - trim, 0) * aspect) ** 2 for cell in cells)

    fillings = [columns for columns in range(count, 0, -1) if count % columns == 0 or count > 3]
    equal = max((_grid(room, count, columns) for columns in fillings), key=area, default=[])
    if featured is None or count != 3:
        return equal
    unequal = max(_featuring(room, featured), key=area)
    return unequal if area(unequal) > WORTH_FEATURING * area(equal) else equal


def _grid(room: QRect, count: int, columns: int) -> list[QRect]:
    rows = math.ceil(count / columns)
    size = QSize((room.width() + GAP) // columns - GAP, (room.height() + GAP) // rows - GAP)
    first = QRect(room.topLeft(), size)
    places = (divmod(index, columns) for index in range(count))
    return [first.translated(column * (size.width() + GAP), row * (size.height() + GAP)) for row, column in places]


def _featuring(room: QRect, place: int) -> list[list[QRect]]:
    """With the other two in a column to its left, or in a row under it."""
    width, height = round(SMALL_PART * room.width()), round(SMALL_PART * room.height())
    column = _grid(room.adjusted(0, 0, width - room.width(), 0), 2, 1)
    column.insert(place, room.adjusted(width + GAP, 0, 0, 0))
    row = _grid(room.adjusted(0, room.height() - height, 0, 0), 2, 2)
    row.insert(place, room.adjusted(0, 0, 0, -height - GAP))
    return [column, row]
