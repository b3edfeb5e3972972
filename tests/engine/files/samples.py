"""Small data, and writers for it that owe nothing to the project's own."""

import struct
import zlib

import h5py
import ismrmrd
import numpy as np
import pydicom
from hypothesis import HealthCheck, settings

from engine.files.writing import save_planes
from engine.models import model_of
from engine.scene import Recipe, load_scene
from engine.settings import Settings
from engine.stacks.slices import Plane, Stack, at_place, open_axes, place_of

seeded = settings(
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def noise(*shape, dtype=np.float32, seed=0):
    values = np.random.default_rng(seed).random(shape)
    return (values if np.dtype(dtype).kind == "f" else values * np.iinfo(dtype).max).astype(dtype)


def fft(image, axes=(-2, -1)):
    return np.fft.fftshift(np.fft.fftn(np.fft.ifftshift(image, axes), axes=axes, norm="ortho"), axes)


def ifft(kspace):
    return fft(kspace.conj()).conj()


def head(height=33, width=47):
    """A lopsided object with some texture, on a dark ground."""
    y, x = np.meshgrid(np.linspace(-1, 1, height), np.linspace(-1, 1, width), indexing="ij")
    return (np.hypot(y, x) < 0.75) * (0.6 + 0.2 * x + 0.2 * (y > 0.2)) + 0.05 * noise(height, width)


def coil_maps(coils, height=33, width=47):
    y, x = np.meshgrid(np.linspace(-1, 1, height), np.linspace(-1, 1, width), indexing="ij")
    angles = np.linspace(0, 2 * np.pi, coils, endpoint=False)[:, None, None]
    towards = x * np.cos(angles) + y * np.sin(angles)
    maps = np.exp((1 + 0.8j) * towards + 1j * angles)
    return maps / np.linalg.norm(maps, axis=0)


def saved(folder, array, name="data.npy"):
    np.save(folder / name, array)
    return str(folder / name)


def blur_scene(source, kernel="box:1", **fields):
    return load_scene(Recipe(str(source), kernel=str(kernel), **fields))


def mri_scene(source, **fields):
    return load_scene(Recipe(str(source), kind="mri", **fields))


def write_png(path, height, width, depth, colour_type, rows):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows)))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b""))


def write_mat73(path, **variables):
    """As MATLAB does: axes backwards, complex values as pairs, and lists as cells of references."""

    def put(group, name, value):
        if isinstance(value, list):
            references = [[put(file.require_group("#refs#"), f"{name}{n}", item).ref] for n, item in enumerate(value)]
            return group.create_dataset(name, data=references, dtype=h5py.ref_dtype)
        if np.iscomplexobj(value):
            value = np.rec.fromarrays([value.real, value.imag], names="real,imag")
        return group.create_dataset(name, data=value.T)

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            put(file, name, value)


def write_cfl(path, array):
    path.with_suffix(".hdr").write_text(f"# Dimensions\n{' '.join(map(str, array.shape))} \n# Command\nfft 3 a b\n")
    path.write_bytes(array.astype(np.complex64).tobytes("F"))


def write_dicom(path, pixels, interpretation="MONOCHROME2", **elements):
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = pydicom.uid.MRImageStorage
    dataset.set_pixel_data(pixels, interpretation, 8 * pixels.itemsize, generate_instance_uid=False)
    dataset.update({"SOPInstanceUID": "1.2.3", **elements})
    dataset.save_as(path, enforce_file_format=True)


def ismrmrd_header(samples, lines, partitions=1, oversampling=1, centre=None, trajectory="cartesian", mode="embedded"):
    def space(name, x):
        sizes = f"<x>{x}</x><y>{lines}</y><z>{partitions}</z>"
        return f"<{name}><matrixSize>{sizes}</matrixSize><fieldOfView_mm>{sizes}</fieldOfView_mm></{name}>"

    return (
        '<ismrmrdHeader xmlns="http://www.ismrm.org/ISMRMRD"><encoding>'
        f"{space('encodedSpace', samples)}{space('reconSpace', samples // oversampling)}"
        f"<encodingLimits><kspace_encoding_step_1><center>{centre or lines // 2}</center></kspace_encoding_step_1>"
        f"</encodingLimits><trajectory>{trajectory}</trajectory>"
        f"<parallelImaging><calibrationMode>{mode}</calibrationMode></parallelImaging></encoding></ismrmrdHeader>"
    )


def readout(samples, line=0, flag=None, centre=0, **counters):
    acquisition = ismrmrd.Acquisition.from_array(np.ascontiguousarray(samples, np.complex64), center_sample=centre)
    for name, value in {"kspace_encode_step_1": line, **counters}.items():
        setattr(acquisition.idx, name, value)
    if flag:
        acquisition.set_flag(flag)
    return acquisition


def write_ismrmrd(path, header, readouts):
    with ismrmrd.Dataset(path, mode="w") as dataset:
        dataset.write_xml_header(header)
        for acquisition in readouts:
            dataset.append_acquisition(acquisition)


def passed_through(source, out, bits=None, **fields):
    """Read every slice of `source` and write it to `out` unchanged, by the product's own code. Returns the notes."""
    first = load_scene(Recipe(str(source), **{"kernel": "box:1"} | fields))
    sizes = open_axes(first)
    places = [place_of(first) | place for place in Stack(sizes, Settings()).places()]
    scenes = [load_scene(at_place(first.recipe, place), first) for place in places]
    planes = [Plane.of(model_of(scene.problem).first_image(), scene) for scene in scenes]
    return " ".join(save_planes(out, lambda: planes, first, sizes, bits))


# An oblique stack in the patient: along a row, along a column, the first pixel, and from slice to slice.
ACROSS, DOWN, CORNER = np.array([0.6, 0.8, 0]), np.array([0, 0, -1.0]), np.array([10.0, 20, 30])
STEP = 5 * np.cross(ACROSS, DOWN).round(6)


def write_series(folder, volume, first_number=0):
    """Rescaled by 2 and -1024, with pixels of 2 by 3 mm. Names and instance numbers run against the positions."""
    folder.mkdir(exist_ok=True)
    for place, pixels in enumerate(volume):
        number = first_number + len(volume) - place
        placing = {"ImagePositionPatient": list(CORNER + place * STEP), "ImageOrientationPatient": [*ACROSS, *DOWN]}
        said = {"InstanceNumber": number, "SeriesInstanceUID": "1.2.4", "RescaleSlope": 2, "RescaleIntercept": -1024}
        write_dicom(folder / f"IM{number}", pixels, PixelSpacing=[2, 3], **placing, **said)
    return folder
