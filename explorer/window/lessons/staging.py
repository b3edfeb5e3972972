"""Lays the window out for a step, so that its subject is large."""

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QAbstractButton, QWidget

from explorer.window.lessons.lesson import LEARNING_PLOTS, LessonStep, PlotName
from explorer.window.lessons.performing import Performer
from explorer.window.views.layout import SLOTS, Layout

PLOTS: dict[PlotName, str] = {
    "lcurve": "tikhonov/choice/lcurve",
    "criteria": "tikhonov/choice/criteria",
    "filters": "tikhonov/filters",
    "signals": "tikhonov/signals",
    "curves": "pnp/curves",
    "landscape": "pnp/landscape",
    "pattern": "pattern/0",
    "candidates": "candidates/all",
}
PLOT_SHARE, PICTURES_SHARE = 0.67, 0.58  # of the width: for a plot, and for pictures of kernels


class Staging(QObject):
    """Imposes a layout only when it differs from the last, so that what the user rearranges meanwhile stays."""

    def __init__(self, performer: Performer, all_controls: QAbstractButton) -> None:
        super().__init__(performer)
        self.performer, self.views, self._all_controls = performer, performer.views, all_controls
        self._imposed: tuple[LessonStep, Layout] | None = None
        self._guest: QWidget | None = None
        for guest in (performer.cases, performer.learning):
            guest.setParent(self.views)
            guest.hide()
        all_controls.toggled.connect(self.follow)

    def follow(self) -> None:
        step = self.performer.step
        wanted = (step, self._layout(step)) if step else None
        if wanted != self._imposed:
            self._imposed = wanted
            if wanted:
                self.views.arranger.impose(wanted[1])
            else:
                self.views.arranger.release()
        self.views.tikhonov.choice.mark_only(self._picks_spoken_of(step))
        if (guest := self._guest_for(step)) is not self._guest:
            self._guest = guest
            self.views.set_stage(guest)

    def _layout(self, step: LessonStep) -> Layout:
        performer, in_full = self.performer, self._all_controls.isChecked()
        plots = PLOTS.get(step.plot, "") if step.plot else ""
        if not performer.has_own_method and plots.startswith(step.settings.method):
            plots = ""
        return Layout(
            images=step.panes if plots or not step.plot else SLOTS,
            plots=plots,
            beside=True,
            share=PICTURES_SHARE if step.plot in ("pattern", "candidates") else PLOT_SHARE,
            sidebar=in_full,
            toolbar=in_full and self._guest_for(step) is None,
            reason=in_full,
        )

    def _picks_spoken_of(self, step: LessonStep | None) -> set[str]:
        """On the L-curve the other criteria only pile up beside these. With the controls on show, all are marked."""
        is_bare = self.performer.is_on_topic and not self._all_controls.isChecked()
        if step is None or step.plot != "lcurve" or step.settings.criterion == "auto" or not is_bare:
            return set()
        return {step.settings.criterion, step.show, step.compare or "oracle", "oracle"}

    def _guest_for(self, step: LessonStep | None) -> QWidget | None:
        performer = self.performer
        if performer.shows_cases:
            return performer.cases
        if step and step.plot in LEARNING_PLOTS and performer.has_own_method:
            performer.learning.setCurrentWidget(performer.learning.plots[step.plot])
            return performer.learning
        return None
