"""A file that is read and written back unchanged is the same to its format's own library."""

import sys
from pathlib import Path

import nibabel
import nibabel.ecat
import numpy as np
import pytest
import rawpy
import scipy.io
import tifffile
from astropy.io import fits
from astropy.wcs import WCS
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms, ImageOps
from PIL.ExifTags import IFD, Base

from engine.errors import InputError
from engine.reading.images import read_image
from tests.engine.files.samples import blur_scene, fft, head, noise, passed_through, saved, write_cfl, write_mat73

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
OBLIQUE = nibabel.affines.from_matvec(nibabel.eulerangles.euler2mat(0.3, 0.2, 0.1) * [2, -3, 4], [10, 20, 30])
TRIMMED = {"mode": "simulate", "kernel": "box:5"}  # real borders take two pixels off each side


def counts(*shape, dtype=np.int16):
    return (1000 + 200 * noise(*shape)).astype(dtype)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.uint16, np.int32, np.int64, np.float64])
@pytest.mark.parametrize("shape", [(9, 11), (1, 9, 11), (3, 9, 11), (9, 11, 4), (2, 5, 9, 11)])
def test_arrays_keep_their_numbers_and_their_axes(tmp_path, dtype, shape):
    stored = (counts(*shape) - 990).astype(dtype)
    passed_through(saved(tmp_path, stored), tmp_path / "b.npy")
    assert_allclose(np.load(tmp_path / "b.npy"), stored.astype(np.float32), rtol=1e-6, strict=True)


def test_mat_files(tmp_path):
    write_mat73(tmp_path / "a.mat", scan=counts(9, 11, 5))
    scipy.io.savemat(tmp_path / "b.mat", {"scan": counts(9, 11)})
    for name, stored in (("a.mat", counts(9, 11, 5)), ("b.mat", counts(9, 11))):
        passed_through(tmp_path / name, tmp_path / "c.mat")
        assert_allclose(scipy.io.loadmat(tmp_path / "c.mat")["image"], stored, rtol=1e-6)


def test_a_truth_is_compared_in_the_files_own_numbers(tmp_path):
    stored = counts(9, 11)
    for truth in (stored.astype(float), stored.astype(np.uint16), stored / 32767):
        scene = blur_scene(saved(tmp_path, stored), truth=saved(tmp_path, truth, "truth.npy"))
        assert_allclose(scene.truth, scene.problem.measured, rtol=1e-6)


@pytest.mark.parametrize(
    ("stored", "options"),
    [
        (noise(9, 11, 3, dtype=np.uint8), {"iccprofile": PROFILE, "resolution": (300, 150), "resolutionunit": "inch"}),
        (noise(3, 9, 11, dtype=np.uint16), {"photometric": "rgb", "planarconfig": "separate"}),
        (noise(9, 11, 4, dtype=np.uint8), {"photometric": "rgb", "extrasamples": ["unspecified"]}),
        (noise(9, 11, 2, dtype=np.uint16), {"photometric": "minisblack", "extrasamples": ["unassalpha"]}),
        (noise(9, 11, dtype=np.uint8), {"photometric": "miniswhite"}),
        (noise(5, 9, 11, dtype=np.uint8), {"photometric": "minisblack", "compression": "zlib"}),
        (noise(4, 9, 11), {"photometric": "rgb", "planarconfig": "separate"}),
    ],
)
def test_tiff(tmp_path, stored, options):
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    passed_through(tmp_path / "a.tif", tmp_path / "b.tif")
    with tifffile.TiffFile(tmp_path / "a.tif") as before, tifffile.TiffFile(tmp_path / "b.tif") as after:
        assert_array_equal(after.asarray(), stored, strict=True)
        for name in ("photometric", "extrasamples", "planarconfig", "iccprofile", "resolution", "resolutionunit"):
            assert getattr(after.pages[0], name) == getattr(before.pages[0], name), name


def test_four_float_planes_and_appended_pages_are_slices(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise(4, 9, 11), photometric="rgb", planarconfig="separate")
    for page in noise(4, 9, 11):
        tifffile.imwrite(tmp_path / "b.tif", page, append=True)
    for path in (tmp_path / "a.tif", tmp_path / "b.tif", saved(tmp_path, noise(4, 9, 11).transpose(1, 2, 0))):
        assert_array_equal(blur_scene(path, choices={"slice": "3"}).problem.measured, noise(4, 9, 11)[3])


@pytest.mark.parametrize("truncate", [False, True])
def test_an_imagej_hyperstack_keeps_its_calibration(tmp_path, truncate):
    stored, tints = counts(2, 3, 2, 9, 11, dtype=np.uint16), list(noise(2, 3, 256, dtype=np.uint8))
    said = {"axes": "TZCYX", "unit": "um", "spacing": 0.5, "finterval": 2.5, "Info": "a\nb", "LUTs": tints}
    tifffile.imwrite(tmp_path / "a.tif", stored, imagej=True, resolution=(8, 4), metadata=said, truncate=truncate)
    passed_through(tmp_path / "a.tif", tmp_path / "b.tif")
    with tifffile.TiffFile(tmp_path / "a.tif") as before, tifffile.TiffFile(tmp_path / "b.tif") as after:
        assert_allclose(after.asarray(), stored, rtol=1e-6)
        np.testing.assert_equal(after.imagej_metadata, before.imagej_metadata)
        assert (after.series[0].axes, after.pages[0].resolution) == ("TZCYX", (8, 4))
    passed_through(tmp_path / "a.tif", tmp_path / "b.tif", 16, choices={"channel": "1"})
    assert_array_equal(tifffile.imread(tmp_path / "b.tif"), stored[:, :, 1], strict=True)
    passed_through(tmp_path / "a.tif", tmp_path / "b.nii", choices={"time": "0"})
    assert_allclose(nibabel.load(tmp_path / "b.nii").header.get_zooms()[:3], [0.25e-3, 0.125e-3, 0.5e-3])


def test_an_ome_tiff_keeps_its_calibration_and_channels(tmp_path):
    stored = noise(2, 3, 9, 11)
    said = {"axes": "CZYX", "PhysicalSizeX": 65, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.07, "PhysicalSizeZ": 0.3}
    said["Channel"] = {"Name": ["DAPI", "α & <β>"]}
    tifffile.imwrite(tmp_path / "a.ome.tif", stored, photometric="minisblack", metadata=said)
    passed_through(tmp_path / "a.ome.tif", tmp_path / "b.tif")
    with tifffile.TiffFile(tmp_path / "a.ome.tif") as before, tifffile.TiffFile(tmp_path / "b.tif") as after:
        assert_array_equal(after.asarray(), stored)
        assert (
            tifffile.xml2dict(after.ome_metadata)["OME"]["Image"]
            == tifffile.xml2dict(before.ome_metadata)["OME"]["Image"]
        )


@pytest.mark.parametrize(
    ("source", "result"),
    [("jpg", "png"), ("jpg", "jpg"), ("png", "png"), ("webp", "webp"), ("tif", "tif"), ("tif", "png")],
)
def test_a_photograph_keeps_its_profile_and_its_exif_and_stays_upright(tmp_path, source, result):
    exif = Image.Exif()
    exif.update({Base.Orientation: 6, Base.Make: "Maker", IFD.Exif: {Base.ISOSpeedRatings: 400}, IFD.GPSInfo: {1: "N"}})
    ramps = np.dstack([*np.mgrid[:16, :24] * 4, np.full((16, 24), 99)]).astype(np.uint8)
    Image.fromarray(ramps).save(tmp_path / f"a.{source}", icc_profile=PROFILE, exif=exif.tobytes())
    passed_through(tmp_path / f"a.{source}", tmp_path / f"b.{result}")
    with Image.open(tmp_path / f"a.{source}") as before, Image.open(tmp_path / f"b.{result}") as after:
        kept = after.getexif()
        assert (kept[Base.Orientation], kept[Base.Make], after.info["icc_profile"]) == (1, "Maker", PROFILE)
        assert (kept.get_ifd(IFD.Exif), kept.get_ifd(IFD.GPSInfo)) == ({Base.ISOSpeedRatings: 400}, {1: "N"})
        assert_allclose(np.array(after, int), ImageOps.exif_transpose(before), atol=3 if result == "jpg" else 0)


def test_every_frame_of_an_animation(tmp_path):
    first, *others = map(Image.fromarray, frames := noise(3, 9, 11, 3, dtype=np.uint8))
    first.save(tmp_path / "a.webp", save_all=True, append_images=others, lossless=True)
    passed_through(tmp_path / "a.webp", tmp_path / "b.tif", 8)
    assert_array_equal(tifffile.imread(tmp_path / "b.tif")[..., :3], frames)
    with pytest.raises(InputError, match=r"\.png holds one image, and a\.webp has 3"):
        passed_through(tmp_path / "a.webp", tmp_path / "b.png")


def test_heic(tmp_path):
    """The file holds 32x48 ramps, of red across and of green down, with an EXIF orientation of 6."""
    passed_through(Path(__file__).with_name("ramps.heic"), tmp_path / "b.png")
    down, across = np.mgrid[:32, :48]
    with Image.open(tmp_path / "b.png") as after:
        assert_allclose(np.array(after)[..., :2], np.rot90(np.dstack([5 * across, 7 * down]), -1), atol=12)
        assert (after.getexif()[Base.Orientation], after.getexif()[Base.Make]) == (1, "Maker")
        assert after.info["icc_profile"][16:20] == b"RGB "


def test_camera_raw(tmp_path):
    bayer = [
        (33421, "H", 2, (2, 2)),
        (33422, "B", 4, (0, 1, 1, 2)),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50717, "H", 1, 4095),
    ]
    tifffile.imwrite(tmp_path / "a.dng", counts(32, 48, dtype=np.uint16), photometric="cfa", extratags=bayer)
    passed_through(tmp_path / "a.dng", tmp_path / "b.tif", 16, choices={"tone": "linear"})
    with rawpy.imread(str(tmp_path / "a.dng")) as raw:
        expected = raw.postprocess(output_bps=16, use_camera_wb=True, no_auto_bright=True, gamma=(1, 1))
    assert_array_equal(tifffile.imread(tmp_path / "b.tif"), expected)


@pytest.mark.parametrize(
    ("end", "library", "extra"), [("heic", "pi_heif", "photos"), ("fits", "astropy.io.fits", "fits")]
)
def test_a_missing_extra_is_named(tmp_path, monkeypatch, end, library, extra):
    monkeypatch.setitem(sys.modules, library, None)
    (tmp_path / f"a.{end}").write_bytes(b"...")
    with pytest.raises(InputError, match=rf"pip install .pnp-explorer\[{extra}\]"):
        read_image(tmp_path / f"a.{end}")


@pytest.mark.parametrize("unit", [fits.ImageHDU, fits.CompImageHDU])
def test_fits_keeps_its_counts_and_its_sky(tmp_path, unit):
    stored, sky = counts(2, 19, 21, dtype=np.uint16), {"CRPIX1": 5, "CRPIX2": 7, "CDELT1": 0.1, "OBJECT": "M51"}
    fits.HDUList([fits.PrimaryHDU(), unit(stored, fits.Header(sky), name="SCI")]).writeto(tmp_path / "a.fits")
    passed_through(tmp_path / "a.fits", tmp_path / "b.fits")
    values, header = fits.getdata(tmp_path / "b.fits", header=True)
    assert_allclose(values, stored, rtol=1e-6)
    assert {key: header[key] for key in sky} == sky
    passed_through(tmp_path / "a.fits", tmp_path / "c.fits", **TRIMMED)
    trimmed = WCS(fits.getheader(tmp_path / "c.fits"))
    assert_allclose(trimmed.wcs_pix2world([[0, 0, 1]], 0), WCS(header).wcs_pix2world([[2, 2, 1]], 0))


@pytest.mark.parametrize(
    ("kind", "name"), [(nibabel.Nifti1Image, "a.nii.gz"), (nibabel.Nifti2Image, "a.nii"), (nibabel.Nifti1Pair, "a.hdr")]
)
def test_nifti_keeps_its_header(tmp_path, kind, name):
    before = kind(counts(9, 11, 3, 2), None)
    before.set_qform(OBLIQUE, "scanner")
    before.set_sform(np.diag([-2, 3, 4, 1]), "mni")
    before.header.set_xyzt_units("micron", "msec")
    before.header.set_slope_inter(2, -5)
    before.header["pixdim"][4], before.header["descrip"] = 2.5, "a scan"
    before.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"kept"))
    before.to_filename(tmp_path / name)
    passed_through(tmp_path / name, tmp_path / "b.nii")
    before, after = nibabel.load(tmp_path / name), nibabel.load(tmp_path / "b.nii")
    assert_allclose(after.get_fdata(), before.get_fdata(), rtol=1e-6)
    for field in set(before.header) - {"datatype", "bitpix", "magic", "vox_offset"}:
        assert_array_equal(after.header[field], before.header[field], field)
    assert after.header.extensions == before.header.extensions


def test_a_trimmed_nifti_stays_in_its_place(tmp_path):
    before = nibabel.Nifti1Image(noise(19, 21, 2), OBLIQUE)
    before.set_qform(OBLIQUE, "scanner")
    before.to_filename(tmp_path / "a.nii")
    nibabel.MGHImage(noise(19, 21, 2), OBLIQUE).to_filename(tmp_path / "a.mgz")
    for name in ("a.nii", "a.mgz"):
        passed_through(tmp_path / name, tmp_path / "b.nii", **TRIMMED)
        after = nibabel.load(tmp_path / "b.nii")
        for affine in (after.get_qform(), after.get_sform()):
            assert_allclose(affine @ [3, 4, 1, 1], OBLIQUE @ [5, 6, 1, 1], atol=1e-3)


def test_an_rgb_nifti_is_a_colour_volume(tmp_path):
    stored = noise(9, 11, 2, 3, dtype=np.uint8)
    nibabel.Nifti1Image(stored.view([(name, "u1") for name in "RGB"])[..., 0], OBLIQUE).to_filename(tmp_path / "a.nii")
    passed_through(tmp_path / "a.nii", tmp_path / "b.nii")
    assert_allclose(nibabel.load(tmp_path / "b.nii").get_fdata(), stored, rtol=1e-6)
    assert_allclose(nibabel.load(tmp_path / "b.nii").affine, OBLIQUE, atol=1e-4)


def test_a_nifti_from_a_plain_array_claims_no_geometry(tmp_path):
    passed_through(saved(tmp_path, noise(5, 9, 11)), tmp_path / "b.nii")
    after = nibabel.load(tmp_path / "b.nii")
    assert_array_equal(after.get_fdata(), noise(5, 9, 11).transpose(1, 2, 0))
    assert (after.header["qform_code"], after.header["sform_code"], after.header["xyzt_units"]) == (0, 0, 0)


def test_the_images_that_ship_with_nibabel_open():
    folder = Path(nibabel.__file__).parent / "tests/data"
    names = ["functional.nii", "test.mgz", "minc1_4d.mnc", "minc2_4d.mnc", "phantom_varscale.PAR", "scaled+tlrc.HEAD"]
    for name, load in [*((name, nibabel.load) for name in names), ("tinypet.v", nibabel.ecat.load)]:
        source, volume = read_image(folder / name), load(folder / name).get_fdata()
        middle = {
            "y": slice(None),
            "x": slice(None),
            "slice": (volume.shape[source.origin.axes.index("slice")] - 1) // 2,
        }
        expected = volume[tuple(middle.get(axis, 0) for axis in source.origin.axes)]
        assert_allclose(source.units.own(source.array), expected, rtol=1e-6, err_msg=name)


@pytest.mark.parametrize(
    "shape", [(1, 12, 10, 1, 1), (12, 1, 10, 1, 1), (12, 10, 1, 1, 1, 2, *[1] * 7, 3), (9, 12, 10, 1, 1)]
)
def test_bart_keeps_its_dimensions(tmp_path, shape):
    image = np.linspace(1, 2, np.prod(shape)).reshape(shape) * head(12, 10).reshape([n * (n > 9) or 1 for n in shape])
    write_cfl(tmp_path / "a.cfl", fft(image, (0, 1, 2)))
    passed_through(tmp_path / "a.cfl", tmp_path / "b.cfl", kind="mri")
    assert tuple(map(int, (tmp_path / "b.hdr").read_text().splitlines()[1].split())) == shape
    assert_allclose(np.fromfile(tmp_path / "b.cfl", np.complex64).reshape(shape, order="F"), image, atol=1e-4)
