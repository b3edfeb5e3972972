"""One scan in the conventions of several tools, and files that do not go together."""

import ismrmrd
import numpy as np
import pytest
import scipy.io

from engine.errors import InputError
from engine.files.workspace import Workspace, load_workspace, save_workspace
from engine.models import model_of
from engine.operators.fourier import to_kspace
from engine.scene import Recipe, load_scene, recipe_for
from tests.noncartesian import bart_files, loop_coils, scan, write_bart

SIDE = 48
HEADER = """<ismrmrdHeader xmlns="http://www.ismrm.org/ISMRMRD"><encoding><trajectory>radial</trajectory>
<encodedSpace><matrixSize><x>96</x><y>48</y><z>1</z></matrixSize></encodedSpace>
<reconSpace><matrixSize><x>48</x><y>48</y><z>1</z></matrixSize></reconSpace></encoding></ismrmrdHeader>"""


@pytest.fixture(scope="module")
def radial(photo):
    """One coil's samples, (1, 21, 96), and their trajectory."""
    return scan(photo(SIDE), "golden:21", sigma=0.01)


def opened(source, trajectory=None, **options):
    return load_scene(Recipe(str(source), kind="noncartesian", trajectory=trajectory and str(trajectory), **options))


def saved(folder, samples, trajectory):
    np.save(folder / "scan.npy", samples)
    np.save(folder / "trajectory.npy", trajectory)
    return folder / "scan.npy", folder / "trajectory.npy"


def assert_is(scene, samples, trajectory):
    assert scene.problem.shape == (SIDE, SIDE)
    assert np.allclose(scene.problem.measured, samples, atol=1e-5)
    assert np.allclose(scene.problem.trajectory, trajectory, atol=1e-6)


@pytest.mark.parametrize(
    "convention",
    [
        lambda y, k: (y, SIDE * k),  # SigPy
        lambda y, k: (y.T, (k @ [1, 1j]).T),  # MATLAB
        lambda y, k: (y.reshape(1, 1, -1), 2 * np.pi * k.reshape(-1, 2).T),  # torchkbnufft
        lambda y, k: (y[0].T.ravel(), k),  # a list across the readouts
        lambda y, k: (y, k.reshape(-1, 2)),
        lambda y, k: (np.stack([y.real, y.imag], -1), 2 * np.moveaxis(k, -1, 0)),
    ],
)
def test_arrays_are_read_in_any_order_and_unit(radial, tmp_path, convention):
    samples, trajectory = convention(*radial)
    scene = opened(*saved(tmp_path, samples, trajectory))
    assert_is(scene, *radial)
    assert any("48x48 is assumed" in note for note in scene.notes) == (np.abs(trajectory).max() < 4)


def test_barts_first_row_is_the_first_axis_and_its_frames_have_their_own_spokes(radial, tmp_path):
    samples, trajectory = radial
    assert_is(opened(*bart_files(tmp_path, *radial, SIDE)), *radial)
    frames = (*[None] * 7, slice(None))
    points = np.concatenate([SIDE * trajectory, 0 * trajectory[..., :1]], -1).T
    source = write_bart(tmp_path / "cine", np.stack([samples.T, 2 * samples.T], -1)[None, ..., *frames[1:]])
    spokes = write_bart(tmp_path / "spokes", np.stack([points, -points], -1)[..., *frames])
    assert_is(opened(source, spokes, choices={"time": "1"}), 2 * samples, -trajectory)


def test_the_axis_next_to_the_samples_is_the_coil_and_the_other_the_slice(photo, tmp_path):
    samples, trajectory = scan(photo(SIDE), "golden:21", 2, 0.01)
    stack = np.stack([samples, 2 * samples, 3 * samples])
    for stored in (stack, stack.T):
        assert_is(opened(*saved(tmp_path, stored, SIDE * trajectory), choices={"slice": "2"}), stack[2], trajectory)


def test_axes_of_one_length_are_told_apart_by_the_signal(photo, tmp_path):
    for spec, coils in (("radial:96", 1), ("golden:8", 8)):
        samples, trajectory = scan(photo(SIDE), spec, coils, 0.01)
        assert_is(opened(*saved(tmp_path, samples.T, SIDE * trajectory.swapaxes(0, 1))), samples, trajectory)


@pytest.mark.parametrize("arrays", [lambda k: {"k": k @ [1, 1j]}, lambda k: {"kx": k[..., 0], "ky": k[..., 1]}])
def test_a_file_with_its_own_trajectory_opens_without_a_word(photo, tmp_path, arrays):
    samples, trajectory = scan(photo(SIDE), "spiral:6,2", 1, 0.01)
    np.savez(tmp_path / "spiral.npz", data=samples, w=np.ones(samples.shape[1:]), **arrays(trajectory))
    assert_is(load_scene(recipe_for(tmp_path / "spiral.npz")), samples, trajectory)


def test_a_mat_file_may_be_named_as_its_own_trajectory(radial, tmp_path):
    scipy.io.savemat(path := tmp_path / "scan.mat", {"data": radial[0].T, "k": (radial[1] @ [1, 1j]).T})
    assert_is(opened(path, path), *radial)


@pytest.mark.parametrize("unit", [1, SIDE])
def test_ismrmrd_brings_its_trajectory_size_slices_and_noise(photo, tmp_path, unit):
    samples, trajectory = scan(photo(SIDE), "golden:21", 2, 0.01)
    with ismrmrd.Dataset(str(path := tmp_path / "scan.h5")) as file:
        file.write_xml_header(HEADER)
        noise = ismrmrd.Acquisition.from_array(np.eye(2, 64, dtype=np.complex64))
        noise.set_flag(ismrmrd.ACQ_IS_NOISE_MEASUREMENT)
        file.append_acquisition(noise)
        for place, spoke in np.ndindex(2, 21):
            weighted = np.c_[unit * trajectory[spoke], np.linspace(0, 1, 96)].astype(np.float32)
            readout = ismrmrd.Acquisition.from_array((1 + place) * samples[:, spoke], weighted, discard_pre=2)
            readout.idx.slice = place
            file.append_acquisition(readout)
    scene = load_scene(recipe_for(path).choose("slice", "1"))
    problem = scene.problem
    assert problem.shape == (SIDE, SIDE) and np.allclose(problem.trajectory, trajectory, atol=1e-6)
    assert problem.mask[:, 2:].all() and not problem.mask[:, :2].any()
    assert np.allclose(problem.measured, 2 * samples * problem.mask, rtol=0.05, atol=0.2)
    assert "The coils are prewhitened from the noise scan" in scene.notes
    with pytest.raises(InputError, match="trajectory is radial"):
        load_scene(Recipe(str(path), kind="mri"))


def test_readouts_without_a_trajectory_are_told_from_cartesian_lines(photo, tmp_path):
    for spec, coils in (("golden:21", 1), ("radial:64", 4), ("spiral:6,2", 8)):
        source, _ = bart_files(tmp_path, *scan(photo(SIDE), spec, coils, 0.02), SIDE)
        with pytest.raises(InputError, match=r"scan\.cfl: .*needs its trajectory"):
            load_scene(recipe_for(source))
    full = to_kspace(loop_coils((SIDE, SIDE), 40) * photo(SIDE))
    for kspace in (full[0], full, full[:4].T, np.fft.ifftshift(full[0]), full[:4] * (np.arange(SIDE) % 3 == 0)):
        np.savez(tmp_path / "lines.npz", k=kspace, data=kspace)
        assert recipe_for(tmp_path / "lines.npz").kind == "mri"


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda k: k[:20], "the data, 21x96, do not fit the trajectory, which has 20 readouts of 96 samples"),
        (lambda k: np.roll(k, 48, 1), "do not fit the trajectory: their strongest samples"),
        (lambda k: np.dstack([k, k[..., 0] * k[..., 1]]), "3-D"),
        (lambda k: k * np.nan, "not finite"),
        (lambda k: 0 * k, "not a trajectory"),
        (lambda k: k[..., 0], "a trajectory is samples by readouts"),
        (lambda k: 1e5 * k, "past the limit"),
    ],
)
def test_a_trajectory_that_does_not_fit_is_refused(radial, tmp_path, spoil, message):
    with pytest.raises(InputError, match=message):
        opened(*saved(tmp_path, radial[0], spoil(radial[1])))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": (4, 48)}, "too small"),
        ({"size": (9000, 9000)}, "past the limit"),
        ({"spokes": 22}, "from 1 to 21"),
        ({"trajectory": "golden:21"}, "the trajectory that they were taken along"),
    ],
)
def test_options_that_do_not_fit_are_refused(radial, tmp_path, options, message):
    source, trajectory = bart_files(tmp_path, *radial, SIDE)
    with pytest.raises(InputError, match=message):
        opened(source, **{"trajectory": trajectory} | options)


def test_a_smaller_size_keeps_the_field_and_leaves_out_the_finest_detail(radial, tmp_path):
    scene = opened(*bart_files(tmp_path, *radial, SIDE), size=(25, 48))
    problem = scene.problem
    assert np.allclose(problem.trajectory * (25, 48), SIDE * radial[1], atol=1e-4)
    assert np.abs(problem.trajectory[problem.mask]).max() < 0.57 and "are left out" in scene.notes[0]
    assert model_of(problem).first_image().shape == (25, 48)


def test_a_workspace_holds_the_scan_and_spokes_can_be_dropped_without_its_files(radial, tmp_path):
    scene = opened(*bart_files(tmp_path, *radial, SIDE), size=(SIDE, SIDE))
    save_workspace(tmp_path / "scan.pnpx", Workspace(scene))
    for path in tmp_path.glob("*.cfl"):
        path.unlink()
    again = load_workspace(tmp_path / "scan.pnpx").scene
    assert again.problem.equals(scene.problem) and again.recipe == scene.recipe
    fewer = load_scene(Recipe(**vars(again.recipe) | {"spokes": 8}), again)
    assert_is(fewer, radial[0][:, :8], radial[1][:8])


def test_the_real_scans_open(shared):
    folder = shared / "data" / "kspace"
    one = {"coil": "0"}  # which spares the maps
    spiral = opened(folder / "spiral_phantom.mat", choices=one).problem
    assert spiral.shape == (374, 374) and spiral.measured.shape == (1, 60, 1182)  # the field that its turns resolve
    radial = opened(folder / "radial_phantom.cfl", folder / "radial_phantom_trajectory.cfl", choices=one).problem
    assert radial.shape == (384, 384) and radial.measured.shape == (1, 29, 384)
