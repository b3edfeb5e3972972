"""ISMRMRD raw data: an XML header, and a table of readouts to be sorted into Cartesian k-space."""

from functools import lru_cache
from typing import cast
from xml.etree import ElementTree

import h5py
import numpy as np

from engine.errors import InputError
from engine.operators.fourier import nonzero, to_image, to_kspace
from engine.reading.entries import Entry, Index, ReadExtra, Reading, leading_places
from engine.reading.formats.geometry import patient_affine

# The standard numbers its flags from 1.
_NOISE, _CALIBRATION_ONLY, _REVERSED = 1 << 18, 1 << 19, 1 << 21
# Navigator, phase correction, feedback, dummy, surface-coil and phase-stabilisation scans.
_NOT_IMAGING = _NOISE | sum(1 << (flag - 1) for flag in (23, 24, 26, 27, 28, 29, 30, 31))
_COUNTERS = ("repetition", "contrast", "phase", "set", "slice")
_COARSER = 1.02  # from this ratio on, the lines are spaced more widely than the image wants, and not by rounding


class Encoding:
    """The first encoding space in the header."""

    def __init__(self, header: h5py.Dataset) -> None:
        self._root = ElementTree.fromstring(np.ravel(header[()])[0])

    def text(self, path: str) -> str:
        return self._root.findtext("{*}encoding/{*}" + path.replace("/", "/{*}"), "").strip()

    def number(self, path: str, default: float = 0) -> float:
        return float(self.text(path) or default)

    def sizes(self, path: str, default: float = 0) -> np.ndarray:
        """Along the readout, the lines and the partitions."""
        return np.array([self.number(f"{path}/{axis}", default) for axis in "xyz"])

    def spacing(self, grid: tuple[int, ...]) -> np.ndarray | None:
        """In mm, of the image of k-space on this grid."""
        field = self.sizes("encodedSpace/fieldOfView_mm")
        return field / grid if field[:2].all() else None

    def lines_wanted(self, samples: int, lines: int) -> int:
        """Under reduced phase resolution, as many more as give the pixels the shape that `reconSpace` describes."""
        encoded = self.spacing((samples, lines, 1))
        wanted = self.sizes("reconSpace/fieldOfView_mm") / self.sizes("reconSpace/matrixSize", 1).clip(1)
        if encoded is None or not wanted[:2].all():
            return lines
        coarser = (encoded[1] / encoded[0]) / (wanted[1] / wanted[0])
        return round(lines * coarser) if coarser > _COARSER else lines

    def without_oversampling(self, kspace: np.ndarray, reading: Reading) -> np.ndarray:
        """Crop the field of view along the readout, the last axis but one. The image keeps its values."""
        encoded, wanted = (self.number(f"{space}/fieldOfView_mm/x") for space in ("encodedSpace", "reconSpace"))
        if not (encoded and wanted):
            encoded, wanted = (self.number(f"{space}/matrixSize/x") for space in ("encodedSpace", "reconSpace"))
        if not 0 < wanted < encoded:
            return kspace
        rows = kspace.shape[-2]
        kept = round(rows * wanted / encoded)
        filled = nonzero(kspace)
        along = np.asarray(filled.any(axis=1))
        if filled.sum() < 0.99 * along.sum() * filled.any(axis=0).sum():
            return kspace  # gaps within readouts would be smeared over their neighbours
        reading.notes.append(f"readout oversampling removed ({rows} to {kept} samples)")
        first = rows // 2 - kept // 2
        cropped = to_kspace(to_image(kspace, (-2,))[..., first : first + kept, :], (-2,))
        nearest = (np.arange(kept) - kept // 2) * rows // kept + rows // 2
        return cropped * along[nearest.clip(0), None]  # what an asymmetric echo left out stays unsampled


def raw_entry(table: h5py.Dataset, reading: Reading) -> Entry:
    """Axes: the counters, the coil, the readout, the line and, for a 3-D scan, the partition."""
    encoding = Encoding(table.parent["xml"])
    if encoding.text("trajectory") not in ("cartesian", ""):
        raise InputError(f"its trajectory is {encoding.text('trajectory')}; it cannot be read as Cartesian k-space")
    heads = table.fields("head")[()]
    flags = heads["flags"]
    imaging = (flags & _NOT_IMAGING == 0) & (heads["encoding_space_ref"] == 0)
    # Calibration lines of a separate scan may differ in contrast, so they serve for the coil maps only.
    separate = encoding.text("parallelImaging/calibrationMode") in ("separate", "external")
    calibration = imaging & (flags & _CALIBRATION_ONLY != 0) & separate
    imaging &= ~calibration
    if not imaging.any():
        raise InputError("it holds no imaging readouts")
    counters = [np.unique(heads["idx"][name][imaging]) for name in _COUNTERS]
    counters[-1] = _in_spatial_order(counters[-1], heads[imaging])
    sizes = [int(size) for size in encoding.sizes("encodedSpace/matrixSize", 1)]
    sizes[0] = max(sizes[0], int(heads["number_of_samples"][imaging].max()))
    centres = [
        int(encoding.number(f"encodingLimits/kspace_encoding_step_{step}/center", sizes[step] // 2)) for step in (1, 2)
    ]
    if (lines := encoding.lines_wanted(*sizes[:2])) > sizes[1]:
        reading.notes.append(f"reduced phase resolution: its {sizes[1]} lines are the middle of {lines}")
        sizes[1] = lines
    grid = (int(heads["active_channels"][imaging].max()), *sizes)

    def rows_at(rows: np.ndarray, names: tuple[str, ...], index: Index) -> np.ndarray:
        for name, values, place in zip(_COUNTERS, counters, index, strict=False):
            rows = rows & (heads["idx"][name] == values[place]) if name in names else rows
        return np.flatnonzero(rows)

    def assembled(rows: np.ndarray, centres: list[int]) -> np.ndarray:
        kspace = _assemble(table[rows], centres, grid)
        return kspace if sizes[2] > 1 else encoding.without_oversampling(kspace[..., 0], reading)

    @lru_cache(1)  # every slice of a 3-D scan needs all of it
    def image_lines(counted: tuple[int, ...]) -> np.ndarray:
        return assembled(rows_at(imaging, _COUNTERS, counted), centres)

    def read(index: Index) -> np.ndarray:
        return image_lines(leading_places(index, len(_COUNTERS)))[index[len(_COUNTERS)]]

    def read_calibration(index: Index) -> np.ndarray | None:
        if not len(rows := rows_at(calibration, ("slice",), index)):
            return None
        centre = _calibration_centre(heads["idx"]["kspace_encode_step_1"][rows], centres[0])
        return assembled(rows, [centre, centres[1]])[index[len(_COUNTERS)]]

    def spacing(_: Index) -> np.ndarray | None:
        lengths = encoding.spacing(grid[1:])
        return lengths if lengths is None or sizes[2] == 1 else lengths[[1, 2, 0]]

    def affine(index: Index) -> np.ndarray | None:
        """`position` is the middle of the field, where the transform has its origin."""
        rows, lengths = rows_at(imaging, _COUNTERS, index), spacing(index)
        if lengths is None or not len(rows):
            return None
        head, shape = heads[rows[0]], read(index).shape
        directions = np.array([head["read_dir"], head["phase_dir"], head["slice_dir"]], float)
        middle = [shape[-2] // 2, shape[-1] // 2, 0]
        if sizes[2] > 1:  # sliced along the readout
            directions, middle[2] = directions[[1, 2, 0]], sizes[0] // 2 - cast(int, index[len(_COUNTERS) + 1])
        return patient_affine(directions, lengths, head["position"] - (middle * lengths) @ directions)

    extras: dict[str, ReadExtra] = {"spacing": spacing, "affine": affine}
    noise = np.flatnonzero((flags & _NOISE != 0) & (heads["active_channels"] == grid[0]))
    if len(noise):
        extras["covariance"] = lambda _: np.atleast_2d(np.cov(np.hstack([_samples(row) for row in table[noise]])))
    if calibration.any() and sizes[2] == 1:
        extras["calibration"] = read_calibration
    counted = [name if name != "slice" or sizes[2] == 1 else "slab" for name in _COUNTERS]
    layout = ",".join([*counted, "coil,kz,y,x" if sizes[2] > 1 else "coil,y,x"])
    shape = (*map(len, counters), *(grid if sizes[2] > 1 else grid[:3]))
    name = table.parent.name.lstrip("/")
    return Entry(name, shape, np.dtype(np.complex64), read, (layout,), extras, is_primary=True)


def _in_spatial_order(slices: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """Interleaved slices are numbered in the order in which they were excited."""
    firsts = heads[np.unique(heads["idx"]["slice"], return_index=True)[1]]
    depths = firsts["position"] @ firsts["slice_dir"][0]
    return slices if (np.diff(depths) < 0).all() else slices[np.argsort(depths, kind="stable")]


def _calibration_centre(lines: np.ndarray, centre: int) -> int:
    """A separate scan may number its lines from 0 and not on the image's grid. Its middle is then the centre."""
    first, last = int(lines.min()), int(lines.max())
    return centre if 0 < first <= centre <= last else first + (last - first + 1) // 2


def _samples(row: np.void) -> np.ndarray:
    return row["data"].view(np.complex64).reshape(row["head"]["active_channels"], -1)


def _assemble(rows: np.ndarray, centres: list[int], grid: tuple[int, ...]) -> np.ndarray:
    """Each readout at its place, with the centre of k-space at `size // 2`. Repeated ones are averaged."""
    total, count = np.zeros(grid, np.complex64), np.zeros(grid[1:], np.float32)
    shifts = [size // 2 - centre for size, centre in zip(grid[2:], centres, strict=True)]
    for row in rows:
        head, samples = row["head"], _samples(row)
        if head["flags"] & _REVERSED:
            samples = samples[:, ::-1]
        length = samples.shape[1]
        start = 0 if length == grid[1] else grid[1] // 2 - (int(head["center_sample"]) or length // 2)
        first, last = max(int(head["discard_pre"]), -start), min(length - int(head["discard_post"]), grid[1] - start)
        line, partition = (int(head["idx"][f"kspace_encode_step_{step + 1}"]) + shifts[step] for step in (0, 1))
        if not (0 <= line < grid[2] and 0 <= partition < grid[3]):
            raise InputError("a readout lies outside the matrix that its header describes")
        total[:, start + first : start + last, line, partition] += samples[:, first:last]
        count[start + first : start + last, line, partition] += 1
    total /= np.maximum(count, 1)
    return total
