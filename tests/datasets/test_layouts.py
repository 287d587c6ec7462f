import json

import numpy as np
import pytest

from tests.builders.copies import touched
from tests.builders.volumes import phantom, write_volume
from tumorsense.core.errors import DataError
from tumorsense.datasets.load import load_dataset


def facts(rows, *names):
    return [tuple(getattr(row, name) for name in names) for row in rows]


def outline(path, *values):
    mask = np.zeros(phantom().shape, np.uint8)
    mask[5, 20, 10 : 10 + len(values)] = values
    return write_volume(path, mask)


@pytest.mark.parametrize(
    ("folder", "case", "label", "patient"),
    [
        ("MICCAI_BraTS2020_TrainingData", "BraTS20_Training_001", "glioma", "BraTS20_Training_001"),
        ("glioma/2019/site1", "Brats18_CBICA_AAB_1", "glioma", "Brats18_CBICA_AAB_1"),
        ("", "BraTS2021_00495", "glioma", "BraTS2021_00495"),
        ("", "BraTS-MEN-00004-001", "meningioma", "BraTS-MEN-00004"),
        ("batch1", "BraTS-MET-00002-000", "metastasis", "BraTS-MET-00002"),
    ],
)
def test_a_brats_case_is_one_patient_at_any_depth(tmp_path, folder, case, label, patient):
    dashed = "-" in case
    ends = (
        ("-t1c", "-t1n", "-t2f", "-t2w", "-seg")
        if dashed
        else ("_t1ce", "_t1", "_flair", "_t2", "_seg")
    )
    names = [f"./{folder}/{case}/{case}{end}.nii.gz" for end in ends]
    rows = load_dataset(touched(tmp_path, *names, "survival_info.csv"))
    assert sorted(row.sequence for row in rows) == ["flair", "t1", "t1c", "t2"]
    assert set(facts(rows, "label", "patient", "mask")) == {(label, patient, tmp_path / names[-1])}


def test_brats_grades_are_classes_unless_they_are_mapped(tmp_path):
    touched(tmp_path, *(f"{g}/Brats18_X_{g}_1/Brats18_X_{g}_1_t1.nii" for g in ("HGG", "LGG")))
    assert [row.label for row in load_dataset(tmp_path)] == ["HGG", "LGG"]
    rows = load_dataset(tmp_path, renames={"hgg": "glioma", "lgg": "glioma"})
    assert {row.label for row in rows} == {"glioma"}


def test_case_folders_without_classes_are_labelled_by_their_masks(tmp_path):
    touched(tmp_path, "ann/t1ce.nii", "bob/t1ce.nii")
    outline(tmp_path / "ann/seg.nii", 1), outline(tmp_path / "bob/seg.nii")
    assert facts(load_dataset(tmp_path), "patient", "label") == [
        ("ann", "tumor"),
        ("bob", "no_tumor"),
    ]


def test_a_bids_subject_is_one_patient_inside_a_class_folder(tmp_path):
    names = [f"glioma/site2/sub-01/ses-{n}/anat/sub-01_ses-{n}_T1w.nii" for n in (1, 2)]
    rows = load_dataset(touched(tmp_path, *names, "glioma/site2/sub-01/dwi/sub-01_dwi.nii"))
    assert [row.patient for row in rows] == ["sub-01", "sub-01"]


@pytest.fixture
def bids(tmp_path):
    touched(
        tmp_path,
        "sub-01/ses-a/anat/sub-01_ses-a_FLAIR.nii.gz",
        "sub-01/ses-a/anat/sub-01_ses-a_ce-gad_run-1_T1w.nii.gz",
        "sub-01/ses-b/anat/sub-01_ses-b_T1w.nii.gz",
        "sub-01/ses-b/dwi/sub-01_ses-b_dwi.nii.gz",
        "sub-02/anat/sub-02_T2w.nii.gz",
        "derivatives/manual/sub-01/ses-a/anat/sub-01_ses-a_label-tumor_mask.nii.gz",
        "derivatives/bet/sub-02/anat/sub-02_desc-brain_mask.nii.gz",
        "derivatives/bet/sub-02/anat/sub-02_desc-preproc_T2w.nii.gz",
    )
    (tmp_path / "participants.tsv").write_text(
        "participant_id\tage\tgroup\tsite\nsub-01\t50\tlymphoma\tA\n2\tn/a\tcontrol\tB\nsub-03\t7\tn/a\tB\n"
    )
    return tmp_path


@pytest.mark.parametrize("name", ["", "participants.tsv"])
def test_bids_takes_labels_from_its_participants_and_masks_from_derivatives(bids, name):
    rows = load_dataset(bids / name)
    assert facts(rows, "patient", "label", "source", "sequence") == [
        ("sub-01", "lymphoma", "A", "flair"),
        ("sub-01", "lymphoma", "A", "t1c"),
        ("sub-01", "lymphoma", "A", "t1"),
        ("2", "no_tumor", "B", "t2"),
    ]
    assert [bool(row.mask) for row in rows] == [True, True, False, False]
    assert rows[0].extra == (("age", "50"),)
    assert load_dataset(bids / name, {"label": "site"})[0].label == "A"


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("participant_id\tage\nsub-01\t5", "no label column among 'participant_id', 'age'"),
        ("participant_id\tgroup\nsub-01\tyes", "does not list sub-02"),
        ("participant_id\tgroup\nsub-01\tyes\nsub-01\tno", "row 3: sub-01 is listed twice"),
    ],
)
def test_unusable_participants_get_their_cause(bids, table, cause):
    (bids / "participants.tsv").write_text(table)
    with pytest.raises(DataError, match=cause):
        load_dataset(bids)


@pytest.mark.parametrize("name", ["", "dataset.json"])
def test_nnunet_channels_are_sequences_and_an_empty_mask_is_no_tumour(tmp_path, name):
    declared = {
        "channel_names": {"0": "FLAIR", "1": "T1ce"},
        "labels": {"background": 0, "tumor": 1},
    }
    (tmp_path / "dataset.json").write_text(json.dumps(declared))
    touched(tmp_path, *(f"imagesTr/c_100{n}_000{k}.nii.gz" for n in (1, 2) for k in (0, 1)))
    touched(tmp_path, "imagesTs/c_3_0000.nii.gz", "imagesTr/._c_1001_0000.nii.gz")
    outline(tmp_path / "labelsTr/c_1001.nii.gz", 1), outline(tmp_path / "labelsTr/c_1002.nii.gz")
    assert facts(load_dataset(tmp_path / name), "patient", "sequence", "label", "split") == [
        ("c_1001", "flair", "tumor", ""),
        ("c_1001", "t1c", "tumor", ""),
        ("c_1002", "flair", "no_tumor", ""),
        ("c_1002", "t1c", "no_tumor", ""),
    ]
    with pytest.raises(DataError, match="has no mask in labelsTr"):
        load_dataset(touched(tmp_path, "imagesTr/c_4_0000.nii.gz"))
