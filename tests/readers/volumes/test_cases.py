import json

import nibabel as nib
import numpy as np
import pytest

from tests.builders.dicom import zip_folder
from tests.builders.volumes import phantom, write_volume
from tumorsense.core.errors import ReadError
from tumorsense.readers.discovery.find import find_items
from tumorsense.readers.discovery.uploads import group_uploads
from tumorsense.readers.files import File
from tumorsense.readers.read import open_exam, read_scan

VOLUME = phantom()
LABELS = ((VOLUME > 300) * 2 + (VOLUME > 560) * 2).astype(np.uint8)


def write_case(folder, roles, prefix="Brats_7"):
    for number, role in enumerate(roles):
        pixels = LABELS if role == "seg" else VOLUME + number
        write_volume(folder / f"{prefix}_{role}.nii.gz", pixels)


@pytest.mark.parametrize(
    "roles",
    [
        ["t1ce", "flair", "t1", "t2", "seg"],
        ["t1c", "t1n", "t2f", "t2w"],
        ["ce-gad_T1w", "T1w", "FLAIR", "bold"],
        ["T1_post", "T1_pre"],
        ["CT1", "T1", "FLAIR"],
        ["T1GD", "T1", "segm"],
        ["t2f", "t1n", "t2w"],
        ["T2w", "dwi"],
        ["T1_+C_ax", "T1_sag", "FLAIR_cor"],
        ["t1_gadavist", "t1_pre_contrast"],
    ],
    ids="+".join,
)
def test_a_patients_files_are_one_study_and_the_best_is_read(tmp_path, roles):
    write_case(tmp_path, roles)
    scan = read_scan(tmp_path)
    np.testing.assert_array_equal(scan.pixels, VOLUME)
    assert scan.series.description == f"Brats_7_{roles[0]}.nii.gz"
    assert len(scan.skipped) == len(roles) - 1


def test_another_file_of_the_study_can_be_asked_for(tmp_path):
    write_case(tmp_path, ["t1ce", "t1", "flair"])
    np.testing.assert_array_equal(read_scan(tmp_path, "t1").pixels, VOLUME + 1)
    np.testing.assert_array_equal(read_scan(tmp_path, "FLAIR").pixels, VOLUME + 2)


def test_two_patients_in_one_folder_stay_apart_and_label_maps_are_noted(tmp_path):
    write_case(tmp_path, ["t1ce", "seg"], "a")
    write_case(tmp_path, ["t1ce", "seg"], "b")
    items = list(find_items([tmp_path]))
    assert [item.name for item in items] == [str(tmp_path / f"{n}_t1ce.nii.gz") for n in "ab"]
    assert read_scan(items[1]).skipped == (("b_seg.nii.gz", "It is a label map."),)


def test_a_label_map_is_refused_whatever_its_name(tmp_path):
    assert "label map" in read_scan(write_volume(tmp_path / "brain.nii", LABELS)).refusal


def test_ct_is_refused_by_its_units_but_mri_with_negative_values_is_not(tmp_path):
    ct = np.where(VOLUME > 100, VOLUME // 8, VOLUME - 1010.0)
    assert "CT" in read_scan(write_volume(tmp_path / "a.nii", ct)).refusal
    for mri in (VOLUME * 4.0 - 1020, (VOLUME - VOLUME.mean()) / VOLUME.std()):
        assert read_scan(write_volume(tmp_path / "b.nii", mri)).refusal is None


def test_a_folders_only_study_lists_all_that_lies_beside_it(tmp_path):
    write_volume(tmp_path / "head.nii", VOLUME)
    write_volume(tmp_path / "head_tumor_mask.nii", LABELS)
    (tmp_path / "notes.txt").write_text("Hello")
    assert read_scan(tmp_path).skipped == (
        (str(tmp_path / "notes.txt"), "It is not an image in a supported format."),
        (str(tmp_path / "head_tumor_mask.nii"), "It is a label map."),
    )


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("1901_WIP_3DpCASL_enh_real", "It is a perfusion series."),
        ("exam_ep2d_diff_3scan_trace_20240102_7_ADC", "It is a diffusion series."),
        ("exam_localizer_1_i00001", "It is a localizer."),
        ("sub-01_task-rest_bold", "It is an fMRI series."),
        ("pilot_03", None),
        ("DTI_cohort_03_T1", None),
    ],
)
def test_a_converted_series_that_shows_no_anatomy_is_known_by_its_name(tmp_path, name, why):
    refusal = open_exam(write_volume(tmp_path / "dwi" / f"{name}.nii", VOLUME)).refusal
    assert (refusal and refusal.partition(" Only")[0]) == why


def write_all(folder, names):
    return [write_volume(folder / f"{name}.nii.gz", VOLUME + n) for n, name in enumerate(names)]


def sequences_of(item):
    return [series.sequence for series in open_exam(item).structural]


def write_4d(path, count):
    path.parent.mkdir(parents=True, exist_ok=True)
    values = np.stack([VOLUME.T + index for index in range(count)], axis=-1)
    nib.save(nib.Nifti1Image(values, np.diag([2.0, 2, 4, 1])), path)
    return path


def test_bids_files_are_grouped_by_subject_and_session_whatever_else_they_say(tmp_path):
    for session in ("sub-P01/ses-1", "sub-P01/ses-2", "sub-P02/ses-1"):
        start = f"{session}/anat/{session.replace('/', '_')}"
        ends = ["run-1_T1w", "acq-fast_ce-gad_run-2_T1w", "acq-t1like_FLAIR", "desc-brain_mask"]
        write_all(tmp_path, [f"{start}_{end}" for end in ends])
        write_4d(tmp_path / f"{start.replace('anat', 'dwi')}_dwi.nii.gz", 4)
    exams = [open_exam(item) for item in find_items([tmp_path])]
    assert [(exam.name, exam.subject, exam.session) for exam in exams] == [
        ("sub-P01_ses-1", "P01", "1"),
        ("sub-P01_ses-2", "P01", "2"),
        ("sub-P02_ses-1", "P02", "1"),
    ]
    assert exams[0].path == str(tmp_path / "sub-P01/ses-1")
    assert sequences_of(exams[0]) == ["t1c", "flair", "t1", None]
    assert "label map" in exams[0].structural[-1].named_as
    assert "4D series" in exams[0].skipped[0].why
    assert len({exam.study_id for exam in exams}) == 3


@pytest.mark.parametrize("how", ["folder", "zip", "named", "uploaded"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_dcm2niix_files_are_one_study_and_their_sidecars_are_read(tmp_path, how, encoding):
    sidecars = {
        "a": {"RepetitionTime": 9, "EchoTime": 0.12, "InversionTime": 2.5},
        "b": {"RepetitionTime": 0.5, "EchoTime": 0.01, "ContrastBolusAgent": "Dotarem"},
        "c": {"RepetitionTime": 0.5, "EchoTime": 0.01, "ContrastBolusAgent": "Saline"},
        "d": {"ImageType": ["DERIVED", "PRIMARY", "DIFFUSION", "ADC"], "EchoTime": "n/a"},
    }
    stems = [f"pat_7_{name}_20240102090000_{n}" for n, name in enumerate(sidecars, 1)]
    paths = write_all(folder := tmp_path / "out", stems)
    for stem, fields in zip(stems, sidecars.values(), strict=True):
        (folder / f"{stem}.json").write_text(json.dumps(fields), encoding)
    told = []
    (item,) = {
        "folder": lambda: find_items([folder], on_skip=told.append),
        "zip": lambda: find_items([zip_folder(folder, tmp_path / "a.zip")], on_skip=told.append),
        "named": lambda: find_items(paths),
        "uploaded": lambda: group_uploads(File(p, p.name) for p in sorted(folder.iterdir())),
    }[how]()
    exam = open_exam(item)
    assert sequences_of(exam) == ["t1c", "flair", "t1"]
    assert [one.why for one in (*exam.skipped, *told)] == ["It is a diffusion series."]
    assert exam.study_date == "2024-01-02"


@pytest.mark.parametrize(
    ("names", "sizes"),
    [
        (["BRATS_001_0000", "BRATS_001_0001", "BRATS_002_0000", "BRATS_002_0001"], [2, 2]),
        (["imagesTs/anna_0000", "imagesTs/anna_0001"], [2]),
        (["patient_0000", "patient_0001"], [1, 1]),
        (["site2_0001", "site2_0002"], [1, 1]),
        ([f"site2_000{n}" for n in range(5)], [1] * 5),
        ([f"p_{p}_{s}_19000101000000_{s}" for p in "12" for s in "34"], [2, 2]),
        (["x_T1_20240102090000_3", "x_T1_20240601090000_3"], [1, 1]),
        (["sub-1_ses-a_T1w", "sub-1_ses-b_T1w", "sub-1_ses-b_FLAIR"], [1, 2]),
        (["sub-1_before_T1w", "sub-1_after_T1w"], [1, 1]),
    ],
)
def test_channels_are_one_study_but_numbered_patients_and_visits_are_not(tmp_path, names, sizes):
    write_all(tmp_path, names)
    assert [len(item.files) for item in find_items([tmp_path])] == sizes


def test_a_dataset_file_names_the_channels_of_nnunet_and_of_the_decathlon(tmp_path):
    channels = dict(enumerate(["FLAIR", "T1w", "t1gd", "T2w"]))
    (tmp_path / "dataset.json").write_text(json.dumps({"modality": channels}))
    write_all(tmp_path / "imagesTr", [f"a_000{index}" for index in channels])
    write_4d(tmp_path / "imagesTr/b.nii.gz", 4)
    items = list(find_items([tmp_path / "imagesTr"]))
    assert [sequences_of(item) for item in items] == [["t1c", "flair", "t1", "t2"]] * 2
    for item in items:
        np.testing.assert_array_equal(read_scan(item).pixels, VOLUME + 2)
        np.testing.assert_array_equal(read_scan(item, "t2").pixels, VOLUME + 3)


def test_four_unnamed_channels_are_a_study_and_other_4d_files_are_not(tmp_path):
    assert sequences_of(write_4d(tmp_path / "BRATS_001.nii", 4)) == [None] * 4
    with pytest.raises(ReadError, match="4D series of 5"):
        read_scan(write_4d(tmp_path / "a.nii", 5))


def test_a_series_that_is_asked_for_must_be_the_lone_volumes(tmp_path):
    (path,) = write_all(tmp_path, ["a_t1ce"])
    for wanted in ("t1c", "T1CE", "a_t1ce"):
        assert open_exam(path, wanted).requested
    for wanted in ("flair", "t1"):
        with pytest.raises(ReadError, match="has no series"):
            open_exam(path, wanted)


def test_loose_uploads_of_one_case_are_one_study_and_strays_are_skipped(tmp_path):
    write_case(tmp_path, ["t1", "t1ce", "flair", "seg"])
    (tmp_path / "notes.txt").write_text("Hello")
    told = []
    files = [File(path, path.name) for path in sorted(tmp_path.iterdir())]
    (item,) = group_uploads(files, told.append)
    assert (item.name, [one.what for one in told]) == ("Brats_7_*", ["notes.txt"])
    assert open_exam(item).study_id == open_exam(tmp_path).study_id
    assert [one.kind for one in group_uploads(files[-1:])] == ["error"]


@pytest.mark.parametrize("kept", [0, 10, 2000])
def test_a_cut_volume_stays_in_its_study_as_a_series_that_cannot_be_read(tmp_path, kept):
    _, post = write_all(tmp_path, ["s9_t1", "s9_t1ce"])
    post.write_bytes(post.read_bytes()[:kept])
    exam = open_exam(tmp_path)
    assert sequences_of(exam) == ["t1c", "t1"]
    with pytest.raises(ReadError, match="s9_t1ce"):
        exam.structural[0].read()


def test_a_volume_that_is_still_being_copied_counts_against_its_own_study_only(tmp_path):
    *_, post = write_all(tmp_path, ["s8_t1", "s9_t1", "s9_t1ce"])
    post.rename(tmp_path / f".{post.name}.x7Kq2a")
    assert [len(open_exam(item).concerns) for item in find_items([tmp_path])] == [0, 1]


def test_the_identity_gives_sizes_but_no_sides_only_to_a_declared_case_on_the_brats_grid(tmp_path):
    path = tmp_path / "BRATS_001_0000.nii"
    nib.save(nib.Nifti1Image(np.zeros((240, 240, 155), np.uint8), np.eye(4)), path)
    assert read_scan(path).spacing is None
    (tmp_path / "dataset.json").write_text(json.dumps({"channel_names": {"0": "FLAIR"}}))
    scan = read_scan(path)
    assert (scan.spacing, scan.forms.mirrored, scan.concerns) == ((1, 1), True, ())
