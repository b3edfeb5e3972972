import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QDialogButtonBox, QFileDialog, QWidget

from explorer.window.dialogs.painter import PainterDialog
from explorer.window.models.blur import KernelDrawing
from explorer.window.models.cartesian import MaskDrawing

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton


@pytest.fixture
def painter(qtbot):
    window = QWidget()
    qtbot.addWidget(window)

    def opened(drawing, start):
        dialog = PainterDialog(drawing, start, window)
        with qtbot.waitActive(window):
            window.show()
        dialog.show()
        dialog.resize(420, 640)
        return dialog

    return opened


def stroke(qtbot, sheet, start, end, button=LEFT):
    first, last = (
        (sheet.frame().topLeft() + QPointF(x + 0.5, y + 0.5) * sheet.scale).toPoint() for x, y in (start, end)
    )
    qtbot.mousePress(sheet, button, pos=first)
    qtbot.mouseMove(sheet, last)
    qtbot.mouseRelease(sheet, button, pos=last)


@pytest.mark.parametrize("shape", [(5, 5), (4, 6), (1, 41)])
def test_an_untouched_kernel_keeps_its_weights_and_its_centre(painter, shape):
    start = np.random.default_rng(0).random(shape) + 0.1
    kernel = painter(KernelDrawing(), start).array
    top, left = (side // 2 - before // 2 for side, before in zip(kernel.shape, shape, strict=True))
    assert kernel[top : top + shape[0], left : left + shape[1]] == pytest.approx(start / start.sum(), rel=1e-5)


def test_a_stroke_becomes_a_motion_kernel_and_undo_takes_it_back(qtbot, painter):
    dialog = painter(KernelDrawing(), np.ones((3, 3)))
    qtbot.mouseClick(dialog.clear, LEFT)
    assert not dialog.buttons.button(QDialogButtonBox.StandardButton.Ok).isEnabled()
    stroke(qtbot, dialog.sheet, (11, 15), (19, 15))
    drawn = dialog.array
    row, column = (side // 2 for side in drawn.shape)
    assert drawn[row, column - 4 : column + 5] == pytest.approx(np.full(9, 1 / 9), abs=0.01)
    assert drawn.sum() == pytest.approx(1)
    for _ in range(2):
        qtbot.keyClick(dialog, Qt.Key.Key_Z, Qt.ControlModifier)
    assert dialog.array == pytest.approx(np.full((3, 3), 1 / 9))
    for _ in range(2):
        qtbot.mouseClick(dialog.redo, LEFT)
    assert np.array_equal(dialog.array, drawn)


def test_a_mask_is_painted_in_whole_lines_erased_and_saved(qtbot, painter, tmp_path):
    start = np.zeros((24, 32), bool)
    dialog = painter(MaskDrawing(), start)
    qtbot.keyClick(dialog.brush_shape, Qt.Key.Key_Down)
    stroke(qtbot, dialog.sheet, (26, 3), (60, 5))  # off the edge
    stroke(qtbot, dialog.sheet, (28, 9), (28, 9), RIGHT)
    expected = np.tile(np.isin(np.arange(32), (26, 27, 29, 30, 31)), (24, 1))
    assert np.array_equal(dialog.array, expected) and not start.any()
    qtbot.mouseClick(dialog.save, LEFT)
    files = dialog.window().findChild(QFileDialog)
    files.focusWidget().setText(str(tmp_path / "mine"))
    files.accept()
    assert np.array_equal(np.load(tmp_path / "mine.npy"), expected)


def test_drawing_with_the_keyboard(qtbot, painter):
    dialog = painter(MaskDrawing(), np.zeros((16, 16), bool))
    qtbot.keyClick(dialog.sheet, Qt.Key.Key_Up)
    qtbot.keyClick(dialog.sheet, Qt.Key.Key_Right, Qt.ShiftModifier)
    assert np.argwhere(dialog.array).tolist() == [[7, 8], [7, 9]]
