import numpy as np
import pytest
from pydicom import uid

from tests.builders.dicom import PATIENT_NAME, make_series, save, write_series
from tests.builders.volumes import make_affine, phantom
from tumorsense.core.errors import ReadError
from tumorsense.readers.read import open_exam, read_scan
from tumorsense.readers.series import sequences
from tumorsense.readers.series.enhancement import enhanced, thumbnail

VOLUME = phantom((8, 48, 40))


def write_study(folder, *series):
    """Write each series' tags, numbered from 1. Series n has the pixels VOLUME + n."""
    for number, given in enumerate(series, 1):
        tags = {"SeriesDescription": given} if isinstance(given, str) else dict(given)
        pixels, affine = tags.pop("pixels", VOLUME + number), tags.pop("affine", None)
        write_series(folder, pixels, affine, SeriesNumber=number, **tags)
    return folder


def chosen(scan):
    return scan.dicom[0].header.SeriesNumber


def with_contrast(pixels):
    lit = pixels.astype(float)
    lit[2:6, 20:26, 16:22] *= 1.8
    return lit


def timed(repetition, echo, inversion=None):
    times = {"RepetitionTime": repetition, "EchoTime": echo, "InversionTime": inversion}
    return {"SeriesDescription": "", **times}


@pytest.mark.parametrize(
    ("name", "weighting", "contrast"),
    [
        ("AX T1 POST", "t1", True),
        ("t1_mprage_sag_p2_iso_KM", "t1", True),
        ("Ax T1 FLAIR +C", "t1", True),
        ("3D FSPGR BRAVO+C", "t1", True),
        ("sT1W_3D_TFE Gd", "t1", True),
        ("AxT1C+", "t1", True),
        ("T1 pre-contrast", "t1", False),
        ("T1 w/o contrast", "t1", False),
        ("T1 PREGAD", "t1", False),
        ("T1 pre-op +C", "t1", True),
        ("T1 post-op", "t1", None),
        ("T1 post perfusion", "t1", True),
        ("T1 C-", "t1", False),
        ("T1 vor KM", "t1", False),
        ("T1 dopo mdc", "t1", True),
        ("T1 Gadavist", "t1", True),
        ("Pre-surgical T1 +C", "t1", True),
        ("T1 post 3 plane", "t1", True),
        ("T1 cor", "t1", None),
        ("t2_space_dark-fluid_sag", "flair", None),
        ("T2 FLAIR post", "flair", True),
        ("eT2W_TSE", "t2", None),
        ("Ax T2* GRE", "other", None),
        ("TOF_3D_multi-slab", "other", None),
    ],
)
def test_names_as_scanners_write_them(name, weighting, contrast):
    assert (sequences.weighting(name), sequences.contrast(name)) == (weighting, contrast)
    assert sequences.unsuited(name) is None


@pytest.mark.parametrize(
    "series",
    [
        ["T1 post", "T1 pre", "FLAIR", "T2"],
        ["FLAIR", "T1", "T2"],
        ["T1", "T2", "SWI"],
        [{"ContrastBolusAgent": "Gadovist"}, {"ContrastBolusAgent": "NONE"}, "FLAIR"],
        ["T1 +C", {"SeriesDescription": "T1 pre", "ContrastBolusAgent": "Gadovist"}],
        [timed(9000, 120, 2500), timed(4000, 100), timed(500, 10)],
        ["FLAIR", {"SeriesDescription": "T1 post", "pixels": VOLUME[:3]}],
        ["FLAIR", {"SeriesDescription": "T1 post", "BodyPartExamined": "CSPINE"}],
        ["FLAIR", "C-spine T1 post"],
        [{"affine": make_affine(spacing=(15, 2, 2))}, {"affine": make_affine(spacing=(3, 2, 2))}],
        ["T1 post", {"SeriesDescription": "T1 post", "ImageType": ["DERIVED", "PRIMARY", "MPR"]}],
        ["T1 post", "T1_post_SUB", {"SeriesDescription": "T1 +C", "ImageType": ["DERIVED", "SUB"]}],
        ["T2", {"SeriesDescription": "ASSET Cal", "RepetitionTime": 150, "EchoTime": 2}],
        ["T2", {"SeriesDescription": "T1 post", "Manufacturer": "TumorSense"}],
    ],
)
def test_the_best_series_is_chosen_and_each_other_is_accounted_for(tmp_path, series):
    scan = read_scan(write_study(tmp_path, *series))
    np.testing.assert_array_equal(scan.pixels, VOLUME + 1)
    assert scan.series.why.startswith("Series 1 ")
    assert sorted(one.what[:8] for one in scan.skipped) == [
        f"Series {number}" for number in range(2, len(series) + 1)
    ]
    assert PATIENT_NAME[:6] not in repr((scan.series, scan.skipped))


@pytest.mark.parametrize("agent", ["", "Dotarem"])
@pytest.mark.parametrize("after", [1, 2])
def test_with_identical_headers_the_pixels_tell_which_is_after_contrast(tmp_path, after, agent):
    # Each has its own noise and gain.
    pair = [phantom((8, 48, 40), seed=1) * 1.7, with_contrast(VOLUME)]
    series = [{"pixels": pixels, "ContrastBolusAgent": agent} for pixels in pair]
    scan = read_scan(write_study(tmp_path, *(series[::-1] if after == 1 else series), "FLAIR"))
    assert chosen(scan) == after
    assert "enhances" in scan.series.why


def test_two_scans_in_one_series_are_told_apart_too(tmp_path):
    for number, pixels in enumerate([with_contrast(VOLUME), VOLUME]):
        write_series(tmp_path, pixels, SeriesInstanceUID="1.2.3", AcquisitionNumber=number)
    assert read_scan(tmp_path).pixels.max() > 800
    np.testing.assert_array_equal(read_scan(tmp_path, "1.2").pixels, VOLUME)


def test_a_real_head_that_moved_is_not_taken_for_contrast_but_a_lesion_is(data):
    head = read_scan(min(data.glob("volumes/ixi/*"))).pixels.astype(np.float32)
    moved = np.roll(head, (1, 1), (1, 2)) * 1.3
    lit = moved.copy()
    lit[tuple(slice(side // 2 - 9, side // 2 + 9) for side in head.shape)] *= 3
    head, moved, lit = map(thumbnail, (head, moved, lit))
    assert not enhanced(moved, head)
    assert not enhanced(head, moved)
    assert enhanced(lit, moved)
    assert not enhanced(head, lit)


def test_with_nothing_else_to_go_on_the_later_twin_is_taken(tmp_path):
    write_study(tmp_path, {"SeriesTime": "101500.5"}, {"SeriesTime": "0959"})
    assert chosen(read_scan(tmp_path)) == 1


def test_a_series_is_selected_by_number_uid_or_part_of_its_name(tmp_path):
    write_study(tmp_path, "T1 post", {"SeriesInstanceUID": "1.2.3"}, "Ax FLAIR", "survey")
    picks = {2: 2, "2": 2, "1.2.3": 2, "t1": 2, "flair": 3, "survey": 4}
    assert {key: chosen(read_scan(tmp_path, key)) for key in picks} == picks
    with pytest.raises(ReadError, match=r"no series '9'\. It has: Series 1 \(contrast T1, ax"):
        read_scan(tmp_path, 9)


def test_each_key_selects_its_own_series_even_if_numbers_repeat(tmp_path):
    for offset, name in enumerate(["T1 post", "FLAIR", "FLAIR", "DWI"]):
        write_series(tmp_path, VOLUME + offset, SeriesDescription=name)
    keys = [one.key for one in open_exam(tmp_path).structural]
    offsets = [read_scan(tmp_path, key).pixels.min() - VOLUME.min() for key in keys]
    assert offsets == [0, 1, 2, 3]


def test_a_damaged_best_series_gives_way_to_the_next_with_a_note(tmp_path):
    for path in sorted(write_study(tmp_path, "T1 post", "FLAIR").iterdir())[:8]:
        path.write_bytes(path.read_bytes()[:-99])
    scan = read_scan(tmp_path)
    assert chosen(scan) == 2
    assert scan.skipped[0].what == "Series 1 (contrast T1, axial)"
    assert "cut off" in scan.skipped[0].why


@pytest.mark.parametrize(
    ("tags", "why"),
    [
        ({"Modality": "CT"}, "CT, not MRI"),
        ({"Modality": "PT"}, "PET, not MRI"),
        ({"Modality": "", "SOPClassUID": uid.CTImageStorage}, "not MRI"),
        ({"SeriesDescription": "3-Plane Loc"}, "localizer"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]}, "localizer"),
        ({"SeriesDescription": "ep2d_diff_3scan_trace_ADC"}, "diffusion"),
        ({"DiffusionBValue": 1000.0}, "diffusion"),
        ({"SeriesDescription": "DSC_Perfusion"}, "perfusion"),
        ({"SeriesDescription": "rsfMRI"}, "fMRI"),
        ({"SeriesDescription": "", "ScanningSequence": ["EP", "SE"]}, "echo-planar"),
    ],
)
def test_an_unsuited_series_is_refused_from_its_header_alone(tmp_path, tags, why):
    save(tmp_path, make_series(VOLUME[:2], PixelData=b"", **tags))
    exam = open_exam(tmp_path)
    assert why in exam.refusal
    assert (exam.skipped[0].why, exam.structural) == (exam.refusal, ())
    assert exam.source.header.StudyID == "1"
    with pytest.raises(ReadError, match=why):
        read_scan(exam)


def test_a_time_series_is_refused_even_if_asked_for(tmp_path):
    for point in range(3):
        write_series(tmp_path, VOLUME, SeriesInstanceUID="1.2.3", TemporalPositionIdentifier=point)
    assert "4D series of 3 volumes" in open_exam(tmp_path, 1).refusal


def test_the_dose_screen_of_a_ct_study_is_not_analysed(tmp_path):
    exam = open_exam(write_study(tmp_path, {"Modality": "OT"}, {"Modality": "CT"}))
    assert exam.refusal == "It is CT, not MRI."


@pytest.mark.parametrize(
    ("folder", "why"), [("dcm_qa_ts/In", "mosaic"), ("dcm_qa_philips_enh/In", "perfusion")]
)
def test_real_functional_series_are_refused(data, folder, why):
    assert why in open_exam(data / "dicom" / folder).refusal
