"""Desktop habits, lessons and the dialogs that the menus open."""

import subprocess
import sys

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QAbstractButton, QAbstractSpinBox, QComboBox, QSlider, QTextBrowser

from explorer.window.widgets import theme
from explorer.window.widgets.appearance import apply_theme
from explorer.window.widgets.fields import Number
from tests.benchmarks.soak import Soak
from tests.explorer.driver import Key, QTest, pause, wait_until, write_case


def controls_of(widget):
    kinds = (QAbstractButton, QAbstractSpinBox, QComboBox, QSlider)
    return [each for kind in kinds for each in widget.findChildren(kind) if each.isVisible()]


def test_the_window_is_built_without_torch_or_scipy():
    code = "from explorer.window.app import *; a = QApplication(); w = Window()"
    code += "; print({'torch', 'scipy'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_every_control_has_a_tooltip_and_is_reached_by_tab(user):
    window = user.window
    user.tune()
    user.press("Esc")
    user.click(window.method.more)
    user.select(window.operator.builder, "Straight")
    user.settle()
    assert [each for each in controls_of(window) if not each.toolTip()] == []
    assert window.sidebar.area.widget().width() <= window.sidebar.area.viewport().width()  # nothing is clipped
    reached = set()
    for _ in range(80):
        user.press("Tab")
        reached.add(window.focusWidget())
    wanted = [each for each in controls_of(window) if each.isEnabled() and not isinstance(each, QSlider)]
    wanted = [each for each in wanted if not (isinstance(each, QAbstractButton) and each.group())]  # those take arrows
    assert [each.toolTip() for each in wanted if each not in reached] == []
    user.window.method.method.buttons["pnp"].setFocus()
    user.press("Right")
    assert user.state.settings.method == "tikhonov"


def test_themes_and_presentation_mode_fit_a_small_screen_and_the_layout_is_remembered(user, launch):
    window = user.window
    size = window.method.criterion.font().pointSizeF()
    user.menu("View", "Dark")
    assert window.grab().toImage().pixelColor(2, 400).lightness() < 60
    user.press("F9")
    assert window.method.criterion.font().pointSizeF() > 1.2 * size and not window.image.isVisible()
    pause(20)
    assert window.width() == 1280 and window.height() == 800
    words = window.teaching.panel.sentence, user.images.captions[1], user.images.choosers[1]

    def sizes():
        window.teaching.panel.ensurePolished()
        return [font.pointSizeF() for font in (theme.small_font(), *(each.font() for each in words))]

    small = sizes()
    window.resize(1920, 1080)
    assert sizes() == pytest.approx([1.5 * each for each in small], abs=0.1) and words[2].font().bold()
    window.resize(1280, 800)
    assert sizes() == small and window.height() == 800
    user.press("F9")
    assert window.image.isVisible()
    handle = window.views.stage.handle(1)
    user.drag(handle, handle.rect().center(), handle.rect().center() + QPoint(0, 40))
    share = window.views.stage.sizes()[0] / sum(window.views.stage.sizes())
    user.press("Ctrl+Q")

    theme.apply(dark=False)
    apply_theme()
    (again := launch()).show_details()
    sizes = again.window.views.stage.sizes()
    assert theme.current().dark and sizes[0] / sum(sizes) == pytest.approx(share, abs=0.02) and share > 0.52


def test_help_lists_the_shortcuts_and_the_credits(user):
    for entry, words in (("Keyboard", "Ctrl+S"), ("About", "Ekmekci"), ("About", "Varshney")):
        user.menu("Help", entry)
        assert words in user.dialog().findChild(QTextBrowser).toPlainText()
        QTest.keyClick(user.dialog(), Key.Key_Escape)
    assert user.dialog() is None and not user.window.windowIcon().pixmap(32).isNull()


def test_the_folder_and_study_dialogs_start_from_the_windows_work(user):
    pick = user.tune().picks["result"]
    user.menu("Run", "Apply to a folder")
    assert user.dialog().parameters == pick.evaluation.parameters and user.runner.idle
    QTest.keyClick(user.dialog(), Key.Key_Escape)
    user.menu("Run", "Study")
    assert user.dialog().settings == user.state.settings


def test_what_is_learned_is_applied_to_the_windows_image_and_can_be_saved(user, tmp_path):
    (examples := tmp_path / "examples").mkdir()
    for seed in range(4):
        write_case(tmp_path, name=f"sharp{seed}", seed=9 * seed)[2].rename(examples / f"{seed}.npy")
    user.select(user.window.operator.borders, "Periodic")
    user.loaded()
    for button, name in (("filter", "free.npy"), ("apply", "learned.npy")):
        user.menu("Run", "Learn")
        dialog = user.dialog()
        QTest.keyClicks(dialog.folder.line, str(examples))
        user.click(dialog.start_button)
        wait_until(lambda dialog=dialog: not dialog.worker.busy)
        user.click(getattr(dialog, button))
        dialog.reject()
        user.settle()
        user.click(user.buttons["save"])
        user.choose_file(tmp_path / name)
        user.settle()
        assert np.array_equal(np.load(tmp_path / name), user.picture)
    assert np.array_equal(user.picture, user.state.pick(("tikhonov", "learned")).image)
    assert not np.array_equal(user.picture, np.load(tmp_path / "free.npy"))


@pytest.mark.parametrize(("typed", "value"), [("3e-6", 3e-6), (" 0,5 ", 0.5), ("7", 1), ("nan", 0.25), ("x", 0.25)])
def test_numbers_are_read_as_people_type_them(qtbot, typed, value):
    number = Number("tip", 0, 1)
    qtbot.addWidget(number)
    number.display(0.25)
    number.selectAll()
    QTest.keyClicks(number, typed)
    QTest.keyClick(number, Qt.Key.Key_Return)
    assert number.value() == value


def test_a_short_soak(launch, tmp_path):
    soak = Soak(launch, tmp_path, seed=1)
    for _ in range(100):
        soak.step()
    soak.finish()
    assert soak.results_checked > 0
