"""Measures what the window looks like: how much room a picture has, and whether any text is cut off."""

from PySide6.QtCore import QPoint, QRect, QRectF
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractScrollArea,
    QComboBox,
    QLabel,
    QStyle,
    QStyleOptionComboBox,
    QTabBar,
    QWidget,
)

from explorer.window.views.images.canvas import Canvas
from explorer.window.views.plots.axis import Plot
from explorer.window.views.plots.figure import figures_in
from explorer.window.views.plots.legend import Legend
from explorer.window.widgets.small import Caption
from tests.explorer.driver import pause

SLACK = 2  # pixels


def share_of(window, *widgets):
    """Of a canvas, only the part that its picture covers counts."""
    boxes = [each.frame() if isinstance(each, Canvas) else each.rect() for each in widgets if each.isVisible()]
    return sum(box.width() * box.height() for box in boxes) / (window.width() * window.height())


def cut_off(root):
    """The texts on show that are elided, squeezed, or partly outside what holds them."""
    found = []
    for _ in range(5):  # layouts settle over several turns of the event loop, and on a busy machine a pause is one
        pause(4)
    for widget in root.findChildren(QWidget):
        text = _text(widget) if widget.isVisible() else ""
        if text and not (_fits(widget) and _is_inside_its_parents(widget)):
            found.append(text)
    for figure in figures_in(root):
        if not figure.message:
            figure.refresh()
            figure.grab()  # an axis learns the room that its numbers need by being painted
            figure.ci.layout.activate()
            found += _cut_in_figure(figure)
    return found


def _text(widget):
    if isinstance(widget, QComboBox):
        return widget.currentText()
    if isinstance(widget, QAbstractButton) and isinstance(widget.parent(), QTabBar):
        return "the tabs' scroll arrows"
    return widget.text() if isinstance(widget, QLabel | QAbstractButton) else ""


def _fits(widget):
    if isinstance(widget, QComboBox):
        widget.initStyleOption(option := QStyleOptionComboBox())
        field = widget.style().subControlRect(QStyle.CC_ComboBox, option, QStyle.SC_ComboBoxEditField, widget)
        needed = widget.fontMetrics().horizontalAdvance(widget.currentText())
        return option.currentText == widget.currentText() and needed <= field.width()
    if isinstance(widget, Caption):
        return widget.fontMetrics().horizontalAdvance(widget.text()) <= widget.width()
    if isinstance(widget, QLabel) and widget.wordWrap():
        return widget.heightForWidth(widget.width()) <= widget.height() + SLACK
    needed = widget.sizeHint()
    is_tab_arrow = isinstance(widget.parent(), QTabBar)
    return not is_tab_arrow and needed.width() <= widget.width() + SLACK and needed.height() <= widget.height() + SLACK


def _is_inside_its_parents(widget):
    """What a scroll bar can bring into view is not cut off."""
    holder = widget.parentWidget()
    while holder is not None:
        box = QRect(widget.mapTo(holder, QPoint()), widget.size())
        if isinstance(holder.parentWidget(), QAbstractScrollArea):
            return box.left() >= 0 and box.right() <= holder.width()
        if not holder.rect().adjusted(-SLACK, -SLACK, SLACK, SLACK).contains(box):
            return False
        holder = None if holder.isWindow() else holder.parentWidget()
    return True


def _cut_in_figure(figure):
    page = QRectF(figure.viewport().rect()).adjusted(-SLACK, -SLACK, SLACK, SLACK)
    for item in figure.ci.items:
        if isinstance(item, Legend) and (
            item.least_height > item.height() or not page.contains(item.sceneBoundingRect())
        ):
            yield f"the key of {figure.name}"
        if isinstance(item, Plot) and item.isVisible():
            axes = (item.getAxis(side).label for side in ("left", "bottom"))
            for label in (*axes, item.titleLabel.item):
                margin = label.document().documentMargin()
                box = label.sceneBoundingRect().adjusted(margin, margin, -margin, -margin)
                room = item.sceneBoundingRect().adjusted(-margin, -margin, margin, margin) & page
                if label.isVisible() and label.toPlainText().strip() and not room.contains(box):
                    yield label.toPlainText()
            if item.legend is not None and not item.sceneBoundingRect().contains(item.legend.sceneBoundingRect()):
                yield f"the legend of {item.titleLabel.text}"
