"""ISMRMRD raw data: an XML header, and a table of readouts to be sorted into Cartesian k-space."""

from functools import partial
from xml.etree import ElementTree

import h5py
import numpy as np

from engine.errors import InputError
from engine.operators.fourier import nonzero, to_image, to_kspace
from engine.reading.entries import Entry, Index, Read, Reading

# The standard numbers its flags from 1.
_NOISE, _CALIBRATION_ONLY, _REVERSED = 1 << 18, 1 << 19, 1 << 21
# Navigator, phase correction, feedback, dummy, surface-coil and phase-stabilisation scans.
_NOT_IMAGING = _NOISE | sum(1 << (flag - 1) for flag in (23, 24, 26, 27, 28, 29, 30, 31))
_COUNTERS = ("repetition", "contrast", "phase", "set", "slice")


class Encoding:
    """The first encoding space in the header."""

    def __init__(self, header: h5py.Dataset) -> None:
        self._root = ElementTree.fromstring(np.ravel(header[()])[0])

    def text(self, path: str) -> str:
        return self._root.findtext("{*}encoding/{*}" + path.replace("/", "/{*}"), "").strip()

    def number(self, path: str, default: float = 0) -> float:
        return float(self.text(path) or default)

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
        raise InputError(f"its trajectory is {encoding.text('trajectory')}; only Cartesian k-space is supported")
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
    sizes = [int(encoding.number(f"encodedSpace/matrixSize/{axis}", 1)) for axis in "xyz"]
    sizes[0] = max(sizes[0], int(heads["number_of_samples"][imaging].max()))
    grid = (int(heads["active_channels"][imaging].max()), *sizes)

    def read(rows: np.ndarray, names: tuple[str, ...], index: Index) -> np.ndarray:
        for name, values, place in zip(_COUNTERS, counters, index, strict=False):
            rows = rows & (heads["idx"][name] == values[place]) if name in names else rows
        kspace = _assemble(table[np.flatnonzero(rows)], encoding, grid)
        kspace = kspace if sizes[2] > 1 else encoding.without_oversampling(kspace[..., 0], reading)
        return kspace[index[len(_COUNTERS)]]

    extras: dict[str, Read] = {}
    noise = np.flatnonzero((flags & _NOISE != 0) & (heads["active_channels"] == grid[0]))
    if len(noise):
        extras["covariance"] = lambda _: np.atleast_2d(np.cov(np.hstack([_samples(row) for row in table[noise]])))
    if calibration.any() and sizes[2] == 1:
        extras["calibration"] = partial(read, calibration, ("slice",))
    counted = [name if name != "slice" or sizes[2] == 1 else "slab" for name in _COUNTERS]
    layout = ",".join([*counted, "coil,kz,y,x" if sizes[2] > 1 else "coil,y,x"])
    shape = (*map(len, counters), *(grid if sizes[2] > 1 else grid[:3]))
    name = table.parent.name.lstrip("/")
    return Entry(name, shape, np.dtype(np.complex64), partial(read, imaging, _COUNTERS), (layout,), extras)


def _samples(row: np.void) -> np.ndarray:
    return row["data"].view(np.complex64).reshape(row["head"]["active_channels"], -1)


def _assemble(rows: np.ndarray, encoding: Encoding, grid: tuple[int, ...]) -> np.ndarray:
    """Each readout at its place, with the centre of k-space at `size // 2`. Repeated ones are averaged."""
    total, count = np.zeros(grid, np.complex64), np.zeros(grid[1:], np.float32)
    shifts = [
        size // 2 - int(encoding.number(f"encodingLimits/kspace_encoding_step_{step}/center", size // 2))
        for step, size in ((1, grid[2]), (2, grid[3]))
    ]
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
