"""The left column: the three cards, which scroll when they must, over the Tune button and the picks."""

from PySide6.QtCore import QEvent, QObject, QSize, Qt, QTimer
from PySide6.QtGui import QFontMetrics, QResizeEvent
from PySide6.QtWidgets import QApplication, QFrame, QScrollArea, QVBoxLayout, QWidget

from explorer.window.widgets import theme

# In line heights.
LEAST_WIDTH, PRESENTATION_WIDTH = 19.8, 17.5
LEAST_PICKS_HEIGHT = 6.5
SCROLL_DELAY_MS = 30


class Sidebar(QWidget):
    def __init__(self, cards: list[QWidget], controls: QWidget, picks: QWidget) -> None:
        super().__init__()
        self._cards, self._picks = cards, picks
        self._page = QWidget()
        stack = QVBoxLayout(self._page)
        stack.setContentsMargins(0, 0, 0, 0)
        stack.setSpacing(5)
        for card in cards:
            stack.addWidget(card)
        self.area = QScrollArea(widgetResizable=True)
        self.area.setFrameShape(QFrame.Shape.NoFrame)
        self.area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.area.setWidget(self._page)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(6)
        column.addWidget(self.area, 1000)  # served first, up to its maximum height
        column.addWidget(controls)
        column.addWidget(picks, 1)
        self._page.installEventFilter(self)
        theme.signals.changed.connect(self._follow_theme)
        self._follow_theme()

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
        line = QFontMetrics(QApplication.font()).height()
        self._cards[0].setVisible(not theme.current().presentation)
        self.setMinimumWidth(round((PRESENTATION_WIDTH if theme.current().presentation else LEAST_WIDTH) * line))
        self._picks.setMinimumHeight(round(LEAST_PICKS_HEIGHT * line))

    def _fit(self) -> None:
        self.area.setMaximumHeight(max(self._page.heightForWidth(self.width()), self._page.minimumSizeHint().height()))
