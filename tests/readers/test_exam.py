"""What must be read before a study is cleared, and what may be said of its patient."""

import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import Dataset, uid

from tests.builders.dicom import make_enhanced, make_series, save, write_series, zip_folder
from tests.builders.volumes import make_affine, phantom
from tumorsense.core.errors import ReadError
from tumorsense.readers.discovery.find import find_items
from tumorsense.readers.read import open_exam, read_main
from tumorsense.readers.series.acquisition import Acquisition

VOLUME = phantom((8, 48, 40))
CAPTURE = {"SOPClassUID": uid.SecondaryCaptureImageStorage}
NOWHERE = {"ImagePositionPatient": None, "ImageOrientationPatient": None}


def pre(folder, **tags):
    return write_series(folder / "PRE", VOLUME, **{"SeriesDescription": "T1 pre", **tags})


def post(folder, pixels=VOLUME + 1, **tags):
    tags = {"SeriesNumber": 2, "SeriesDescription": "T1 post", **tags}
    return write_series(folder, pixels, **tags)


def numbers(exam):
    return sorted(series.number for series in exam.structural)


def studies(*paths):
    return [open_exam(item) for item in find_items(paths) if item.kind == "dicom"]


@pytest.mark.parametrize(
    "tags",
    [
        {"pixels": VOLUME[:6]},
        {"pixels": VOLUME[:1]},
        CAPTURE,
        CAPTURE | NOWHERE | {"Modality": "OT"},
        {"BodyPartExamined": "NECK"},
        {"ImageType": ["DERIVED", "SECONDARY", "PROJECTION IMAGE"], "SeriesDescription": "x"},
        *({"SeriesDescription": name} for name in ("T1 post 3 plane", "scout", "DWI", "MIP", "")),
    ],
)
def test_a_series_is_structural_whatever_it_is_called(tmp_path, tags):
    pre(tmp_path)
    post(tmp_path / "POST", **tags)
    assert numbers(open_exam(tmp_path)) == [1, 2]


def test_the_extras_of_a_routine_study_cast_no_doubt(tmp_path):
    pre(tmp_path)
    for plane in ("axial", "coronal", "sagittal"):
        post(tmp_path, VOLUME[:3], affine=make_affine(plane), SeriesInstanceUID="1.2.2")
    for b_value in (0.0, 1000.0):
        post(tmp_path, SeriesNumber=3, SeriesInstanceUID="1.2.3", DiffusionBValue=b_value)
    for point in range(3):
        post(tmp_path, SeriesNumber=4, SeriesInstanceUID="1.2.4", TemporalPositionIdentifier=point)
    post(tmp_path, VOLUME[0], SeriesNumber=5, **CAPTURE, **NOWHERE)
    post(tmp_path, VOLUME[0], SeriesNumber=6, Modality="DOC", PatientBirthDate="")
    for name in ("LOCKFILE", "notes.txt", ".gitkeep", "._IM0001", ".git/12"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    exam = open_exam(tmp_path)
    assert (numbers(exam), exam.concerns) == ([1], ())


@pytest.mark.parametrize(
    ("stacks", "left"),
    [
        ([("axial", 5), ("coronal", 3), ("sagittal", 5)], []),
        ([("coronal", 1), ("sagittal", 3)], []),
        ([("axial", 6), ("axial", 3), ("coronal", 3), ("sagittal", 3)], [2]),
        ([("axial", 6), ("coronal", 6)], [2, 3]),
        ([("sagittal", 3)], [2]),
    ],
)
def test_a_scout_may_be_one_series_for_each_plane_but_hides_no_short_series(tmp_path, stacks, left):
    pre(tmp_path)
    for number, (plane, slices) in enumerate(stacks, 2):
        post(tmp_path, VOLUME[:slices], affine=make_affine(plane), SeriesNumber=number)
    assert numbers(open_exam(tmp_path)) == [1, *left]


def emptied(paths, suffix=""):
    for path in paths:
        path.unlink()
        path.with_name(path.name + suffix).touch()


def hidden(paths):
    for path in paths:
        path.rename(path.with_name(f".{path.name}.a8Xk2q"))


def cut_in_the_header(paths):
    for path in paths:
        path.write_bytes(path.read_bytes()[:300])


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("place", ["PRE", "POST"])
@pytest.mark.parametrize(
    "spoil", [emptied, lambda paths: emptied(paths, ".dcm"), hidden, cut_in_the_header]
)
def test_files_that_may_be_a_series_and_cannot_be_read_are_a_concern(
    tmp_path, spoil, place, zipped
):
    pre(root := tmp_path / "study")
    spoil(post(root / place))
    exam = open_exam(zip_folder(root, tmp_path / "a.zip") if zipped else root)
    assert [one.kind for one in exam.concerns] == ["unread_series"]
    assert "8 files" in exam.concerns[0].text


@pytest.mark.parametrize("spoil", [emptied, hidden, cut_in_the_header])
def test_they_are_a_concern_when_each_folder_is_named_by_itself(tmp_path, spoil):
    pre(tmp_path)
    spoil(post(tmp_path / "POST"))
    for paths in (["PRE", "POST"], ["POST", "PRE"]):
        (exam,) = studies(*(tmp_path / name for name in paths))
        assert [one.kind for one in exam.concerns] == ["unread_series"]


def test_a_cut_zip_that_is_named_with_the_study_is_a_concern(tmp_path):
    pre(tmp_path)
    whole, cut = zip_folder(tmp_path / "PRE", tmp_path / "1.zip"), tmp_path / "2.zip"
    cut.write_bytes(whole.read_bytes()[:999])
    assert [len(exam.concerns) for exam in studies(whole, cut)] == [1]


def test_a_series_cut_in_its_pixels_stays_structural_and_its_error_has_no_path(tmp_path):
    pre(tmp_path)
    for path in post(tmp_path / "POST"):
        path.write_bytes(path.read_bytes()[:-99])
    with pytest.raises(ReadError, match=r"^DICOM file \d+ is cut off"):
        open_exam(tmp_path).structural[0].read()


def test_a_broken_series_counts_against_its_own_patient_only(tmp_path):
    for name in "ab":
        pre(tmp_path / name, PatientID=name)
    emptied(post(tmp_path / "b/POST"))
    assert [len(exam.concerns) for exam in studies(tmp_path)] == [0, 1]
    assert [item.name for item in find_items([tmp_path])][2:] == [str(tmp_path / "b/POST")]


def test_a_zip_beside_the_study_is_part_of_it_and_an_inner_zip_is_a_concern(tmp_path):
    pre(root := tmp_path / "study")
    post(tmp_path / "POST")
    zip_folder(tmp_path / "POST", root / "POST.zip")
    assert numbers(open_exam(root)) == [1, 2]
    (concern,) = open_exam(zip_folder(root, tmp_path / "outer.zip")).concerns
    assert "zip inside a zip" in concern.text
    assert "POST" not in next(find_items([tmp_path / "outer.zip"])).error


@pytest.mark.parametrize(
    ("name", "concerns"),
    [
        *((name, 1) for name in ("POST.tar.gz", "POST.7z", "POST", "2.zip.part", "2.crdownload")),
        ("letter.docx", 0),
    ],
)
def test_an_archive_that_is_not_opened_is_a_concern(tmp_path, name, concerns):
    pre(tmp_path)
    (tmp_path / name).write_bytes(b"packed" if "T." in name else b"PK\x03\x04")
    exam = open_exam(tmp_path)
    assert (len(exam.concerns), len(exam.skipped)) == (concerns, 1)


def test_one_study_in_two_zips_is_one_item(tmp_path):
    pre(tmp_path)
    post(tmp_path / "POST")
    (both := tmp_path / "zips").mkdir()
    zips = [zip_folder(tmp_path / name, both / f"{name}.zip") for name in ("PRE", "POST")]
    for paths in (zips, [both], [tmp_path / "PRE", zips[1]]):
        (exam,) = studies(*paths)
        assert (numbers(exam), exam.path) == ([1, 2], str(paths[0]))
        assert exam.study_id == open_exam(zips[0]).study_id


@pytest.mark.parametrize(
    ("tags", "concerns"),
    [
        ({"PatientName": "Other^One", "PatientBirthDate": "19990101"}, [0, 0]),
        ({"PatientName": "Other^One", "StudyDate": "20250101"}, [0, 0]),
        ({"PatientName": "Quillfeather^Z"}, [1, 1]),
        ({"PatientName": "QUILLFEATHER^ZENOBIA^^^", "StudyDate": ""}, [0]),
        ({"PatientID": ""}, [0]),
        ({"PatientID": "P-0002", "PatientName": "Other^One"}, [0, 0]),
    ],
)
def test_two_people_under_one_uid_stay_apart_and_half_a_study_is_doubted(tmp_path, tags, concerns):
    pre(tmp_path)
    post(tmp_path / "POST", **tags)
    exams = studies(tmp_path)
    assert [len(exam.concerns) for exam in exams] == concerns
    assert len({exam.study_id for exam in exams}) == len(exams)


@pytest.mark.parametrize(
    ("agent", "volume", "sequence"),
    [
        ("NO CONTRAST", None, "t1"),
        ("Saline", 20, "t1"),
        ("ANONYMIZED", None, "t1"),
        ("", 0, "t1"),
        ("", 15, "t1c"),
        ("Dotarem + saline", None, "t1c"),
    ],
)
def test_the_contrast_tags(tmp_path, agent, volume, sequence):
    write_series(tmp_path, VOLUME[0], ContrastBolusAgent=agent, ContrastBolusVolume=volume)
    assert open_exam(tmp_path).series[0].sequence == sequence


def item(**tags):
    dataset = Dataset()
    dataset.update(tags)
    return [dataset]


def given_contrast(answer):
    return {"ContrastBolusUsageSequence": item(ContrastBolusAgentAdministered=answer)}


def timed(repetition, echo):
    return {
        "MRTimingAndRelatedParametersSequence": item(RepetitionTime=repetition),
        "MREchoSequence": item(EffectiveEchoTime=echo),
    }


T1_WITH_AGENT = {"AcquisitionContrast": "T1", "ContrastBolusAgentSequence": item(CodeMeaning="Gd")}
LEGACY = item(RepetitionTime=9000, EchoTime=120, InversionTime=2500)


@pytest.mark.parametrize(
    ("tags", "groups", "sequence"),
    [
        (T1_WITH_AGENT, given_contrast("YES"), "t1c"),
        (T1_WITH_AGENT, given_contrast("NO"), "t1"),
        ({"AcquisitionContrast": "T1"}, timed(2300, 3), "t1"),
        ({"EchoPulseSequence": "GRADIENT"}, timed(2300, 3), "t1"),
        ({"EchoPulseSequence": "GRADIENT"}, timed(600, 20), "other"),
        ({}, {"MRImageFrameTypeSequence": item(AcquisitionContrast="FLUID_ATTENUATED")}, "flair"),
        ({}, {"UnassignedPerFrameConvertedAttributesSequence": LEGACY}, "flair"),
    ],
)
def test_enhanced_and_converted_objects_are_read_as_the_standard_says(
    tmp_path, tags, groups, sequence
):
    enhanced = make_enhanced(make_series(VOLUME[:2], SeriesDescription="", **tags))
    for frame in enhanced.PerFrameFunctionalGroupsSequence:
        frame.update(groups)
    assert open_exam(*save(tmp_path, [enhanced])).series[0].sequence == sequence


@given(st.text(max_size=30))
def test_no_name_makes_a_series_other_than_structural(name):
    taken = Acquisition(name, frozenset({"ORIGINAL", "PRIMARY"}))
    assert (taken.unusable, taken.on_request) == (None, None)


def test_only_the_path_and_the_identifiers_can_name_the_patient(tmp_path):
    root = tmp_path / "Quillfeather_19570321"
    paths = pre(root, SeriesDescription="T1 Quillfeather")
    post(root / "Quillfeather", Modality="Quillfeather".upper())
    for path in post(root / "Quillfeather POST", SeriesNumber=3):
        path.write_bytes(path.read_bytes()[:-99])
    shutil.copy(paths[0], root / "Quillfeather.dcm")
    (root / "Quillfeather letter.txt").write_text("Dear")
    (root / "PRE/Quillfeather.ima").touch()
    exam = open_exam(root)
    _, scan = read_main(exam)
    with pytest.raises(ReadError) as error:
        open_exam(root, "9")
    shown = replace(exam, path=""), exam.concerns, scan.name, scan.skipped, scan.series, error.value
    for secret in ("quillfeather", "19570321", "p-0001"):
        assert secret not in repr(shown).lower()
    assert exam.name == scan.name == exam.study_id
    assert (exam.study_date, exam.identifiers.patient_id) == ("2024-01-02", "P-0001")
    assert exam.identifiers.descriptions["Series 1 (T1, axial)"] == "T1 Quillfeather"
    assert str(root / "Quillfeather letter.txt") in dict(exam.identifiers.files)


def test_the_visits_of_one_patient_share_a_subject_and_nothing_else(tmp_path):
    pre(tmp_path / "a")
    pre(tmp_path / "b", StudyInstanceUID="1.2.9")
    pre(tmp_path / "c", PatientID="other")
    first, second, other = studies(tmp_path)
    assert first.subject == second.subject != other.subject
    assert len({first.study_id, second.study_id, other.study_id}) == 3


def test_an_exam_is_decoded_only_on_demand_and_in_any_process(tmp_path):
    paths = pre(tmp_path)
    for source in (tmp_path, zip_folder(tmp_path / "PRE", tmp_path.with_suffix(".z")).read_bytes()):
        exam = pickle.loads(pickle.dumps(open_exam(source)))
        np.testing.assert_array_equal(exam.structural[0].read().pixels, VOLUME)
    exam = open_exam(tmp_path)
    for path in paths:
        path.unlink()
    with pytest.raises(ReadError, match="does not exist"):
        exam.structural[0].read()


def test_a_series_of_an_open_exam_can_be_asked_for(tmp_path):
    pre(tmp_path)
    post(tmp_path)
    exam = open_exam(open_exam(tmp_path, 2), 1)
    assert (numbers(exam), exam.requested) == ([1], True)
    assert exam.skipped == (("Series 2 (contrast T1, axial)", "Another series was asked for."),)
