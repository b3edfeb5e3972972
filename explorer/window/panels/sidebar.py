"""The left column: the three cards, which scroll when they must, over the Tune button and the picks."""

from PySide6.QtCore import QEvent, QObject, QPoint, QRect, QSize, Qt, QTimer
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QScrollArea, QVBoxLayout, QWidget

from explorer.window.panels.sharpness import Sharpness
from explorer.window.views.results import ResultViews
from explorer.window.widgets import theme
from explorer.window.widgets.fields import Card, label

# In line heights.
LEAST_WIDTH, PRESENTATION_WIDTH = 20.1, 17.5
SCROLL_DELAY_MS = 30


class Sidebar(QWidget):
    def __init__(self, cards: list[Card], controls: QWidget, views: ResultViews) -> None:
        super().__init__()
        self._cards, self._picks, self._arranger = cards, views.picks, views.arranger
        self._is_displaced = False
        self._candidates = views.model.candidates
        self._candidates_title = label("Kernels tried, by error on hidden pixels", "muted")
        self.sharpness = Sharpness(views)
        self._page = QWidget()
        stack = QVBoxLayout(self._page)
        stack.setContentsMargins(0, 0, 0, 0)
        stack.setSpacing(5)
        for card in cards:
            stack.addWidget(card)
        self.outline = QFrame(self._page)  # around the control that the layout names
        self.outline.setProperty("role", "outline")
        self.outline.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._outlining = QTimer(self, singleShot=True, interval=SCROLL_DELAY_MS)
        self._outlining.timeout.connect(self._draw_outline)
        self.area = QScrollArea(widgetResizable=True)
        self.area.setFrameShape(QFrame.Shape.NoFrame)
        self.area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.area.setWidget(self._page)
        self.outline.hide()
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(6)
        column.addWidget(self.area, 1000)  # served first, up to its maximum height
        column.addWidget(controls)
        column.addWidget(self.sharpness)
        column.addWidget(self._candidates_title)
        column.addWidget(self._candidates, 1)
        column.addWidget(self._picks, 1)
        column.addStretch()
        self._page.installEventFilter(self)
        theme.signals.changed.connect(self._follow_theme)
        self._arranger.changed.connect(self._follow_layout)
        views.model.candidates_changed.connect(self._offer_candidates)
        self._follow_theme()

    @property
    def controls(self) -> dict[str, QWidget]:
        """Those that a layout may name."""
        return {name: control for card in self._cards for name, control in card.controls().items()}

    def set_displaced(self, is_displaced: bool) -> None:
        """Whether something else has its place for a while."""
        self._is_displaced = is_displaced
        self._follow_layout()

    def scroll_to_end(self) -> None:
        """Once the layout has taken in the new controls."""
        bar = self.area.verticalScrollBar()
        QTimer.singleShot(SCROLL_DELAY_MS, bar, lambda: bar.setValue(bar.maximum()))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self._fit()
        return False

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def _follow_theme(self) -> None:
        line = theme.control_line()
        self.setMinimumWidth(round((PRESENTATION_WIDTH if theme.current().presentation else LEAST_WIDTH) * line))
        self._follow_layout()

    def _follow_layout(self) -> None:
        layout = self._arranger.layout
        if self.parent() is not None:  # or it would show as a window of its own
            self.setVisible(layout.sidebar and not self._is_displaced)
        self._picks.setVisible(layout.details)
        self.sharpness.setVisible(not layout.details)
        self._offer_candidates()
        for card in self._cards:
            card.is_unabridged, card.is_detailed = False, layout.details
            card.reflect()
            if (control := card.controls().get(layout.control)) and (
                card is self._cards[0] or not control.isVisibleTo(card)
            ):
                card.is_unabridged = True
                card.reflect()
        self._cards[0].setVisible(not self._cards[0].is_plain)
        self._fit()

    def _offer_candidates(self) -> None:
        for widget in (self._candidates_title, self._candidates):
            widget.setVisible(bool(self._candidates.count()) and not self._arranger.layout.details)

    def _fit(self) -> None:
        self.area.setMaximumHeight(max(self._page.heightForWidth(self.width()), self._page.minimumSizeHint().height()))
        self._outlining.start()

    def _draw_outline(self) -> None:
        control = self.controls.get(self._arranger.layout.control)
        self.outline.setVisible(control is not None and control.isVisible())
        if control is not None and self.outline.isVisible():
            box = QRect(control.mapTo(self._page, QPoint()), control.size())
            self.outline.setGeometry(box.adjusted(-3, -3, 3, 3))
            self.area.ensureWidgetVisible(self.outline)
