"""Makes Qt's SVG look the same in every program."""

import re
from xml.dom import minidom

from PySide6.QtCore import QPointF
from PySide6.QtGui import QTransform

_POINT = re.compile(r"([-+.\de]+),([-+.\de]+)")


def in_page_coordinates(drawing: bytes) -> bytes:
    """Qt writes a curve in the data's coordinates and marks its stroke as not scaling with them.

    Many editors and converters ignore that mark, and draw a line as wide as the plot. pyqtgraph's own exporter has the
    same aim, but fails on closed paths.
    """
    document = minidom.parseString(drawing)
    for group in document.getElementsByTagName("g"):
        shapes = [child for child in group.childNodes if isinstance(child, minidom.Element)]
        if not group.hasAttribute("transform") or any(shape.tagName == "g" for shape in shapes):
            continue
        matrix = group.getAttribute("transform")
        group.removeAttribute("transform")
        for shape in shapes:
            if shape.getAttribute("vector-effect") == "non-scaling-stroke":
                shape.removeAttribute("vector-effect")
                _transform(shape, QTransform(*map(float, matrix.removeprefix("matrix(").rstrip(")").split(","))))
            else:
                shape.setAttribute("transform", matrix)
    return document.toxml("utf-8")


def _transform(shape: minidom.Element, transform: QTransform) -> None:
    def moved(found: re.Match[str]) -> str:
        point = transform.map(QPointF(float(found[1]), float(found[2])))
        return f"{point.x():.2f},{point.y():.2f}"

    if shape.tagName == "rect":
        x, y, width, height = (float(shape.getAttribute(name)) for name in ("x", "y", "width", "height"))
        shape.tagName = "polygon"
        shape.setAttribute("points", f"{x},{y} {x + width},{y} {x + width},{y + height} {x},{y + height}")
    for name in ("d", "points"):
        if shape.hasAttribute(name):
            shape.setAttribute(name, _POINT.sub(moved, shape.getAttribute(name)))
