"""Gives a lesson as a teacher does, by clicks and keys. The tests and the benchmark share it."""

import re

from explorer.window.lessons.facts import facts_of
from explorer.window.views.images.canvas import Canvas
from explorer.window.views.plots.figure import figures_in
from tests.explorer.driver import User, pause, wait_until
from tests.explorer.looks import share_of

PROJECTOR = (1280, 720)
LEAST_SHARE = 0.4  # of the window, for a step's subject


class Teacher(User):
    def __init__(self, window):
        super().__init__(window)
        self.teaching, self.views = window.teaching, window.views
        self.panel, self.knobs, self.performer = self.teaching.panel, self.teaching.knobs, self.teaching.performer

    @property
    def sentence(self):
        return self.panel.sentence.text().replace("\N{NO-BREAK SPACE}", " ")

    @property
    def facts(self):
        return facts_of(self.performer)

    @property
    def scores(self):
        """The PSNR that is written under each picture on show."""
        captions = [each.caption for each in self.performer.cases.columns] or self.images.captions
        found = (re.search(r"PSNR (\S+)", each.text()) for each in captions if each.isVisible())
        return [float(each[1]) if each else None for each in found]

    @property
    def share(self):
        """Of the window that the step's subject takes: its plot alone if it has one, and otherwise its pictures."""
        if figures := figures_in(self.views):
            return share_of(self.window, *figures)
        pictures = [each for each in self.views.findChildren(Canvas) if each.layers]
        candidates = self.views.model.all_candidates
        boxes = [candidates.visualItemRect(candidates.item(row)) for row in range(candidates.count())]
        seen = [box & candidates.viewport().rect() for box in boxes if candidates.isVisible()]
        thumbnails = sum(box.width() * box.height() for box in seen) / (self.window.width() * self.window.height())
        return share_of(self.window, *pictures) + thumbnails

    def wait(self):
        """Until the step has made its point. The background may still be filling in its plots."""

        def is_shown():
            panes = [
                pane for pane, canvas in zip(self.images.panes, self.images.canvases, strict=True) if canvas.isVisible()
            ]
            return self.error or (not self.teaching.busy and all(pane.picture for pane in panes))

        for _ in range(2):  # one job may set off the next
            wait_until(is_shown, 600)
            pause(10)
        assert not self.error, self.error

    def begin(self, number):
        self.menu("Lessons", str(number))
        self.wait()

    def turn(self, key="PgDown"):
        self.press(key)
        self.wait()

    def set(self, dial, value):
        self.type(dial.number, value)
        self.wait()

    def try_candidate(self, index):
        candidates = self.views.model.all_candidates
        self.click(candidates.viewport(), candidates.visualItemRect(candidates.item_of(index)).center())
        self.wait()
