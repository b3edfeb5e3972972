from pathlib import Path

import imagecodecs
import nibabel
import numpy as np
import pydicom
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

from engine.errors import InputError
from engine.files.workspace import Workspace, save_workspace
from engine.reading.images import read_image
from tests.engine.files.samples import (
    ACROSS,
    CORNER,
    DOWN,
    STEP,
    blur_scene,
    noise,
    passed_through,
    saved,
    write_dicom,
    write_series,
)

SHIPPED = Path(pydicom.__file__).parent / "data/test_files"
STORED = (4000 * noise(4, 19, 21)).astype(np.int16)


def own_numbers(path):
    source = read_image(path)
    return source.units.own(source.array)


def in_ras(row, column, place):
    return [*((CORNER + 2 * row * DOWN + 3 * column * ACROSS + place * STEP) * [-1, -1, 1]), 1]


def item(**elements):
    dataset = pydicom.Dataset()
    dataset.update(elements)
    return [dataset]


@pytest.fixture
def enhanced(tmp_path):
    shared = item(
        PixelMeasuresSequence=item(PixelSpacing=[2, 3], SliceThickness=1),
        PlaneOrientationSequence=item(ImageOrientationPatient=[*ACROSS, *DOWN]),
    )
    frames = [
        item(
            PixelValueTransformationSequence=item(RescaleSlope=n + 1, RescaleIntercept=-7),
            PlanePositionSequence=item(ImagePositionPatient=list(CORNER + n * STEP)),
        )[0]
        for n in range(4)
    ]
    groups = {"SharedFunctionalGroupsSequence": shared, "PerFrameFunctionalGroupsSequence": frames}
    write_dicom(tmp_path / "a.dcm", STORED, SOPClassUID=uid.EnhancedMRImageStorage, **groups)
    return tmp_path / "a.dcm"


@pytest.mark.parametrize(
    ("name", "twin", "tolerance"),
    [
        ("SC_rgb_jpeg_gdcm", "SC_rgb_rle", 0),
        ("MR_small_jpeg_ls_lossless", "MR_small", 0),
        ("SC_rgb_jls_lossy_line", "SC_rgb_rle", 1),
        ("JPGExtended", "JPEG2000", 5),
        ("image_dfl", "image_dfl", 0),
        ("MR_small_bigendian", "MR_small", 0),
    ],
)
def test_compressed_files_open(name, twin, tolerance):
    expected = pydicom.dcmread(SHIPPED / f"{twin}.dcm").pixel_array
    assert np.abs(own_numbers(SHIPPED / f"{name}.dcm") - expected).mean() <= tolerance + 1e-3


def test_signed_twelve_bit_lossless_jpeg(tmp_path):
    stored = STORED[0] - 2000
    write_dicom(tmp_path / "a.dcm", stored, BitsStored=12, HighBit=11)
    dataset = pydicom.dcmread(tmp_path / "a.dcm")
    encoded = imagecodecs.jpeg8_encode(stored.view(np.uint16) & 0xFFF, lossless=True, bitspersample=12)
    dataset.PixelData, dataset.file_meta.TransferSyntaxUID = encapsulate([encoded]), uid.JPEGLosslessSV1
    dataset.save_as(tmp_path / "a.dcm")
    assert_allclose(own_numbers(tmp_path / "a.dcm"), stored, atol=1e-3)


@pytest.mark.parametrize("name", ["CT_small", "MR_small_bigendian", "SC_rgb_rle_2frame", "image_dfl", "rtdose"])
def test_a_result_is_a_derived_series_of_the_same_study(tmp_path, name):
    passed_through(SHIPPED / f"{name}.dcm", tmp_path / "b.dcm")
    before, after = pydicom.dcmread(SHIPPED / f"{name}.dcm"), pydicom.dcmread(tmp_path / "b.dcm")
    assert_array_equal(after.pixel_array, before.pixel_array)
    new = {"SOPInstanceUID", "SeriesInstanceUID", "SeriesNumber"}
    assert all(after.get(keyword) != before.get(keyword) for keyword in new)
    assert after.ImageType[:2] == ["DERIVED", "SECONDARY"]
    assert after.SourceImageSequence[0].ReferencedSOPInstanceUID == before.SOPInstanceUID
    assert after.file_meta.MediaStorageSOPInstanceUID == after.SOPInstanceUID
    for keyword in ("StudyInstanceUID", "PatientName", "ImagePositionPatient", "PixelSpacing", "RescaleIntercept"):
        assert after.get(keyword) == before.get(keyword)


def test_enhanced_frames_have_their_own_rescale_and_place(tmp_path, enhanced):
    passed_through(enhanced, tmp_path / "b.nii")
    after = nibabel.load(tmp_path / "b.nii")
    assert_allclose(after.get_fdata(), STORED.transpose(1, 2, 0) * [1, 2, 3, 4] - 7, atol=0.01)
    assert_allclose(after.get_qform() @ [5, 6, 3, 1], in_ras(5, 6, 3), atol=1e-3)
    passed_through(enhanced, tmp_path / "b.dcm")
    assert_array_equal(pydicom.dcmread(tmp_path / "b.dcm").pixel_array, STORED)
    passed_through(enhanced, tmp_path / "b.dcm", choices={"slice": "2"})
    assert_allclose(own_numbers(tmp_path / "b.dcm"), 3 * STORED[2] - 7, atol=0.01)
    assert_allclose(read_image(tmp_path / "b.dcm").extras["affine"] @ [5, 6, 0, 1], in_ras(5, 6, 2))


def test_a_folder_is_a_volume_in_the_order_of_its_positions(tmp_path):
    folder = write_series(tmp_path / "scan", STORED)
    (folder / "README").write_text("notes")
    passed_through(folder, tmp_path / "b.nii", mode="simulate", kernel="box:5")
    after = nibabel.load(tmp_path / "b.nii")
    assert (after.shape, after.header.get_xyzt_units()[0], after.header["sform_code"]) == ((15, 17, 4), "mm", 1)
    assert_allclose(after.affine @ [5, 6, 3, 1], in_ras(7, 8, 3), atol=1e-3)

    passed_through(folder, tmp_path / "restored")
    pairs = [
        [pydicom.dcmread(each) for each in (folder / path.stem, path)] for path in (tmp_path / "restored").iterdir()
    ]
    assert (len(pairs), len({after.SeriesInstanceUID for _, after in pairs})) == (4, 1)
    for before, after in pairs:
        assert_array_equal(after.pixel_array, before.pixel_array)
        assert after.ImagePositionPatient == before.ImagePositionPatient

    passed_through(folder, tmp_path / "one.dcm")
    assert_allclose(own_numbers(tmp_path / "one.dcm"), 2 * STORED[1] - 1024, atol=0.1)
    assert_allclose(read_image(tmp_path / "one.dcm").extras["affine"] @ [5, 6, 0, 1], in_ras(5, 6, 1))
    with pytest.raises(InputError, match="would overwrite an input"):
        passed_through(folder, folder)


def test_a_series_with_a_gap_claims_no_geometry(tmp_path):
    folder = write_series(tmp_path / "scan", STORED)
    (folder / "IM2").unlink()
    assert "do not lie evenly" in passed_through(folder, tmp_path / "b.nii")
    assert nibabel.load(tmp_path / "b.nii").header["sform_code"] == 0


def test_repeated_positions_are_volumes(tmp_path):
    folder = write_series(write_series(tmp_path / "scan", STORED), STORED // 2, first_number=10)
    passed_through(folder, tmp_path / "b.npy")
    assert_allclose(np.load(tmp_path / "b.npy"), 2 * np.stack([STORED, STORED // 2]) - 1024, atol=0.01)


@pytest.mark.parametrize("dtype", [np.int16, np.uint16])
def test_monochrome1_looks_right_and_keeps_its_numbers(tmp_path, dtype):
    write_dicom(tmp_path / "a.dcm", STORED[0].astype(dtype), "MONOCHROME1", BitsStored=13, HighBit=12)
    for end in ("png", "npy", "dcm"):
        passed_through(tmp_path / "a.dcm", tmp_path / f"b.{end}")
    picture = np.array(Image.open(tmp_path / "b.png"))
    assert picture.max() == 65535
    assert np.corrcoef(picture.ravel(), STORED[0].ravel())[0, 1] < -0.999
    assert_allclose(np.load(tmp_path / "b.npy"), STORED[0], atol=0.01)
    after = pydicom.dcmread(tmp_path / "b.dcm")
    assert_array_equal(after.pixel_array, STORED[0])
    assert after.PhotometricInterpretation == "MONOCHROME1"


def test_other_sources_become_a_secondary_capture(tmp_path):
    passed_through(saved(tmp_path, noise(5, 9, 11) - 0.5), tmp_path / "b.dcm")
    after = pydicom.dcmread(tmp_path / "b.dcm")
    assert_allclose(pydicom.pixels.apply_modality_lut(after.pixel_array, after), noise(5, 9, 11) - 0.5, atol=1e-5)


def test_a_workspace_does_not_name_the_patient(tmp_path):
    scene = blur_scene(SHIPPED / "CT_small.dcm")
    save_workspace(tmp_path / "a.pnpx", Workspace(scene))
    assert b"CompressedSamples" not in (tmp_path / "a.pnpx").read_bytes()
    assert not scene.inputs["source"].origin.header.native
