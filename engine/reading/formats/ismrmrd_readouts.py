"""ISMRMRD raw data whose readouts carry a trajectory: radial and spiral scans."""

import h5py
import numpy as np

from engine.errors import InputError
from engine.reading.entries import Entry, Index, Read, check_unpacked
from engine.reading.formats.ismrmrd import _COUNTERS, _NOISE, _NOT_IMAGING, Encoding, _in_spatial_order, _samples


def has_trajectory(table: h5py.Dataset) -> bool:
    """Whether the header says that the samples lie off the grid."""
    return Encoding(table.parent["xml"]).text("trajectory") not in ("cartesian", "epi", "")


def readouts_entry(table: h5py.Dataset) -> Entry:
    """Axes: the counters, the coil, the readout (y) and its samples (x). What was not acquired is zero. Extras:

    trajectory  (readouts, samples, 2) in the file's units, if the readouts have one
    matrix      the image's size, as the header asks for it
    covariance  of the coils' noise, if there is a noise scan
    """
    encoding, heads = Encoding(table.parent["xml"]), table.fields("head")[()]
    imaging = (heads["flags"] & _NOT_IMAGING == 0) & (heads["encoding_space_ref"] == 0)
    if not imaging.any():
        raise InputError("it holds no imaging readouts")
    if encoding.number("encodedSpace/matrixSize/z", 1) > 1:
        raise InputError("this is a 3-D scan; only 2-D trajectories are supported")
    counters = [np.unique(heads["idx"][name][imaging]) for name in _COUNTERS]
    counters[-1] = _in_spatial_order(counters[-1], heads[imaging])
    images = np.stack([heads["idx"][name][imaging] for name in _COUNTERS], 1)
    readouts = int(np.unique(images, axis=0, return_counts=True)[1].max())
    coils, samples = (int(heads[name][imaging].max()) for name in ("active_channels", "number_of_samples"))

    def rows_at(index: Index) -> np.ndarray:
        wanted = [values[place] for values, place in zip(counters, index, strict=False)]
        return table[np.flatnonzero(imaging)[(images == wanted).all(1)]]

    def read(index: Index) -> np.ndarray:
        check_unpacked((coils, readouts, samples))
        data = np.zeros((coils, readouts, samples), np.complex64)
        for place, row in enumerate(rows_at(index)):
            head = row["head"]
            kept = slice(int(head["discard_pre"]), int(head["number_of_samples"]) - int(head["discard_post"]))
            data[:, place, kept] = _samples(row)[:, kept]
        return data[index[len(_COUNTERS)]]

    def trajectory(index: Index) -> np.ndarray:
        points = np.zeros((readouts, samples, 2), np.float32)
        for place, row in enumerate(rows_at(index)):
            own = row["traj"].reshape(row["head"]["number_of_samples"], -1)[:, :2]  # a third is a density weight
            points[place, : len(own)], points[place, len(own) :] = own, own[-1]
        return points

    matrix = np.array([encoding.number(f"reconSpace/matrixSize/{axis}") for axis in "xy"], int)
    extras: dict[str, Read] = {"matrix": lambda _: matrix}
    if (heads["trajectory_dimensions"][imaging] >= 2).all():
        extras["trajectory"] = trajectory
    noise = np.flatnonzero((heads["flags"] & _NOISE != 0) & (heads["active_channels"] == coils))
    if len(noise):
        extras["covariance"] = lambda _: np.atleast_2d(np.cov(np.hstack([_samples(row) for row in table[noise]])))
    layout, shape = ",".join([*_COUNTERS, "coil,y,x"]), (*map(len, counters), coils, readouts, samples)
    return Entry(table.parent.name.lstrip("/"), shape, np.dtype(np.complex64), read, (layout,), extras)
