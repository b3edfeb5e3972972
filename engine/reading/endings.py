"""Which format a file's name stands for, and which other files go with it."""

from importlib.resources import files
from pathlib import Path

SAMPLE = "sample:"
TEXT_ENDINGS = (".csv", ".tsv", ".txt", ".dlm", ".dat")
_OTHER_VOLUMES = (".mgh", ".mgz", ".mnc", ".par", ".rec", ".head", ".brik", ".brik.gz", ".v")
# A module of engine.reading.formats, and the endings that its `open_entries` reads.
FORMATS = {
    "picture": (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".gif"),
    "heif": (".heic", ".heif", ".hif"),
    "camera": (".dng", ".cr2", ".cr3", ".nef", ".nrw", ".arw", ".raf", ".orf", ".rw2", ".pef", ".srw"),
    "tiff": (".tif", ".tiff"),
    "npy": (".npy", ".npz"),
    "matlab": (".mat",),
    "dicom": (".dcm", ".dicom", ".ima", ".dcm.gz", ""),
    "nifti": (".nii", ".nii.gz", ".img", ".img.gz", *_OTHER_VOLUMES),
    "fits": (".fits", ".fit", ".fts", ".fz", ".fits.gz"),
    "bart": (".cfl", ".hdr"),
    "hdf5": (".h5", ".hdf5", ".mrd"),
    "text": TEXT_ENDINGS,
}
_MODULES = {end: module for module, endings in FORMATS.items() for end in endings}
INPUT_ENDINGS = tuple(end for end in _MODULES if end)
_PAIRS = (".cfl", ".hdr"), (".img", ".hdr"), (".par", ".rec"), (".head", ".brik")  # the first stands for both
SECOND_HALVES = (*(second for _, second in _PAIRS), ".brik.gz")
# NIfTI-1, Analyze and NIfTI-2 begin with their header's size, in either byte order. BART's header is text.
_NIFTI_STARTS = {size.to_bytes(4, order) for size in (348, 540) for order in ("little", "big")}


def ending(path: str | Path) -> str:
    """In lower case. DICOM files are often named by a bare number or a dotted identifier, which is no ending."""
    suffixes = Path(Path(path).name.lower()).suffixes
    if (double := "".join(suffixes[-2:])) in _MODULES:
        return double
    return "" if not suffixes or suffixes[-1][1:].isdigit() else suffixes[-1]


def stem(path: str | Path) -> str:
    """The file's name without its `ending`."""
    name = Path(path).name
    return name[: len(name) - len(ending(name))]


def locate(file: str | Path) -> Path:
    if str(file).startswith(SAMPLE):
        return Path(str(files("assets") / "samples" / f"{str(file).removeprefix(SAMPLE)}.png"))
    return Path(file)


def format_of(path: Path) -> str | None:
    """The key of FORMATS for a file that exists. A folder can only be a DICOM series."""
    if path.is_dir():
        return "dicom"
    if ending(path) == ".hdr":
        with path.open("rb") as file:
            return "nifti" if file.read(4) in _NIFTI_STARTS else "bart"
    return _MODULES.get(ending(path))


def parts_of(path: Path) -> list[Path]:
    """The file, and the other half of its pair where a format keeps header and values apart."""
    ends = [end for pair in _PAIRS if ending(path) in pair for end in pair]
    halves = [path.with_suffix(end.upper() if path.suffix.isupper() else end) for end in ends]
    is_written_too = ending(path) == ".cfl"
    return list(dict.fromkeys([path, *(half for half in halves if is_written_too or half.exists())]))
