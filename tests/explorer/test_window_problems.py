"""Setting up a problem in the window: files, builders, choosers, and input that is refused."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QDialogButtonBox

from engine.models.blur.kernels import build_kernel
from engine.models.cartesian.masks import build_mask
from engine.operators.fourier import to_kspace
from tests.explorer.driver import wait_until


def test_the_kernel_builder_previews_live_and_turns(user):
    panel = user.window.operator
    user.click(user.window.image.mode.buttons["simulate"])
    user.select(panel.borders, "Periodic")
    user.select(panel.builder, "Camera shake")
    user.loaded()
    user.type(panel.arguments["extent"], "7")
    user.type(panel.noise.number, "0")
    user.settle()
    kernel, scene, spectrum = build_kernel("shake:7"), user.state.scene, panel.spectrum.grab().toImage()
    assert np.allclose(scene.problem.kernel, kernel) and panel.pattern.miniature.array.max() == kernel.max()
    assert scene.problem.measured.mean() == pytest.approx(scene.truth.mean(), abs=1e-5)  # periodic, and no noise
    assert np.array_equal(user.images.panes[0].picture.read(slice(None), slice(None)), scene.problem.measured)
    user.click(panel.turn)
    user.loaded()
    assert np.allclose(user.state.scene.problem.kernel, kernel[::-1, ::-1])
    user.slide(panel.arguments["extent"].parent().slider, 0.35)
    user.slide(panel.noise.slider, 0.5)
    user.loaded()
    assert user.state.scene.recipe.kernel == f"shake:{panel.arguments['extent'].text()},0" != "shake:7,0"
    assert panel.spectrum.grab().toImage() != spectrum and 0.08 < user.state.scene.recipe.noise < 0.12
    measured = user.state.scene.problem.measured
    user.click(panel.redraw_noise)
    user.loaded()
    assert np.std(user.state.scene.problem.measured - measured) > 0.1


def test_a_drawn_kernel_is_used_and_outlives_other_edits(user):
    panel, before = user.window.operator, user.state.scene.problem.kernel
    user.click(panel.draw)
    painter = user.dialog()
    user.drag(painter.sheet, painter.sheet.rect().center(), painter.sheet.rect().center() + QPoint(60, 0))
    drawn = painter.array
    user.click(painter.buttons.button(QDialogButtonBox.StandardButton.Ok))
    user.select(panel.borders, "Reflexive")
    user.loaded()
    problem = user.state.scene.problem
    assert problem.borders == "reflexive" and panel.builder.currentText() == "Drawn"
    assert np.allclose(problem.kernel, drawn) and not np.array_equal(drawn, before)


def test_a_measurement_opens_together_with_its_kernel_or_mask_in_either_order(user, case, tmp_path):
    photo, kernel, truth = case
    user.click(user.window.image.open)
    user.choose_file(f'"{kernel}" "{truth}"')
    user.loaded()
    assert (user.state.scene.recipe.source, user.state.scene.recipe.kernel) == (str(truth), str(kernel))
    assert not user.notice
    mask = build_mask("radial", (32, 32))
    np.save(tmp_path / "scan.npy", to_kspace(np.load(truth)))
    np.save(tmp_path / "taken.npy", mask)
    user.drop(tmp_path / "scan.npy", tmp_path / "taken.npy")
    user.loaded()
    for paths, cause in (((photo, truth), "of one size"), (case, "Apply to a folder")):
        user.drop(*paths)
        user.loaded()
        assert cause in user.error and np.array_equal(user.state.scene.problem.mask, mask)


def test_a_kernel_file_that_changed_is_read_again(user, case):
    np.save(case[1], build_kernel("box:3"))
    user.press("Ctrl+K")
    user.choose_file(case[1])
    user.loaded()
    assert np.allclose(user.state.scene.problem.kernel, 1 / 9)


def test_an_array_is_chosen_from_a_list_and_a_slice_by_its_number(launch, tmp_path):
    stack = np.random.default_rng(0).random((5, 20, 24), np.float32)
    np.savez(tmp_path / "many.npz", stack=stack, single=stack[0, :16])
    user = launch(tmp_path / "many.npz")
    choices = user.window.image
    for option, expected in (("single", stack[0, :16]), ("stack", stack[2])):
        user.select(choices.choices["array"], option)
        user.loaded()
        assert np.array_equal(user.state.scene.problem.measured, expected)
    user.type(user.window.slices.axes["slice"].number, 4)
    user.loaded()
    assert np.array_equal(user.state.scene.problem.measured, stack[4])


def test_coil_data_take_maps_and_a_mask_and_another_reading_of_their_axes(launch, case, tmp_path):
    ramp = np.linspace(0.2, 1.3, 32) * np.ones((32, 1))
    maps = np.stack([np.cos(ramp), 1j * np.sin(ramp)]).astype(np.complex64)
    np.save(tmp_path / "maps.npy", maps)
    np.save(tmp_path / "scan.npy", to_kspace(maps * np.load(case[2])))
    user = launch(tmp_path / "scan.npy")
    panel = user.window.operator
    assert panel.kind.buttons["mri"].isChecked() and "2 coils" in user.window.image.about.text()
    user.click(panel.maps.choose)
    user.choose_file(tmp_path / "maps.npy")
    user.select(panel.builder, "Equispaced")
    user.loaded()
    scene = user.state.scene
    assert np.allclose(scene.problem.maps, maps, atol=1e-5) and np.allclose(scene.truth, np.load(case[2]), atol=1e-4)
    assert np.array_equal(scene.problem.mask, build_mask("equispaced", (32, 32)))
    user.select(panel.builder, "All acquired")
    user.click(panel.maps.remove)
    user.click(user.window.image.conventions)
    user.select(user.window.image.choices["coil"], "1")
    user.loaded()
    assert np.allclose(user.state.scene.problem.measured, np.load(tmp_path / "scan.npy")[1:])
    user.select(user.window.image.choices["axes"], "slice")
    user.loaded()
    assert "slice" in user.window.slices.axes and not panel.maps.isVisible()


def test_bad_input_is_one_message_and_loses_nothing(user, tmp_path):
    results, scene, panel = user.tune(), user.state.scene, user.window.operator
    user.press("Ctrl+S")
    user.choose_file(tmp_path / "work")
    user.settle()
    (tmp_path / "<b>cut.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    (tmp_path / "cut.pnpx").write_bytes((tmp_path / "work.pnpx").read_bytes()[:200])
    for name, array in {"zero": np.zeros((3, 3)), "wide": np.ones((41, 41)), "nan": np.full((16, 16), np.nan)}.items():
        np.save(tmp_path / f"{name}.npy", array)
    for name, target, cause in (
        ("<b>cut.png", None, ""),
        ("cut.pnpx", None, "damaged"),
        ("gone.tif", None, ""),
        ("nan.npy", None, "finite"),
        ("zero.npy", panel, "all zero"),
        ("wide.npy", panel, "larger than the image"),
        ("wide.npy", user.window.image.truth, "the truth is 41x41"),
    ):
        user.drop(tmp_path / name, on=target)
        user.loaded()
        assert name in user.error and cause in user.error and "Unexpected" not in user.error
        assert user.state.scene is scene and user.results is results and user.state.recipe == scene.recipe
        user.click(user.window.banner.dismiss)
    assert panel.builder.currentText() == "photo-kernel.npy" and not user.window.banner.isVisible()


def test_a_bad_file_at_launch_leaves_the_sample_open(launch, tmp_path):
    (tmp_path / "empty.png").touch()
    user = launch(tmp_path / "empty.png")
    wait_until(lambda: user.state.scene)
    assert "empty.png" in user.error and user.window.image.source.currentText() == "Cameraman"


def test_what_is_changed_while_a_sample_loads_holds(user):
    user.select(user.window.image.source, "Coins")
    user.select(user.window.operator.builder, "Box")
    user.select(user.window.method.criterion, "SURE")
    user.loaded()
    recipe = user.state.scene.recipe
    assert (recipe.source, recipe.kernel, user.state.settings.criterion) == ("sample:coins", "box:9", "sure")
