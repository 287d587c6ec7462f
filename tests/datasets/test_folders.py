import shutil

import h5py
import numpy as np
import pytest

from tests.builders.copies import touched
from tests.builders.dicom import write_series
from tests.builders.volumes import phantom
from tumorsense.core.errors import DataError
from tumorsense.datasets.load import load_dataset


def write_cheng(path, label, patient, image, mask):
    """Write as MATLAB 7.3 does: after a 512-byte header, with columns first."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w", userblock_size=512) as file:
        file["cjdata/label"] = [[float(label)]]
        file["cjdata/PID"] = np.array([[ord(letter)] for letter in patient], np.uint16)
        file["cjdata/image"], file["cjdata/tumorMask"] = image.T, mask.T.astype(np.uint8)


@pytest.mark.parametrize(
    ("name", "label", "split", "patient"),
    [
        ("Training/notumor/1.jpg", "no_tumor", "train", ""),
        ("archive/Testing/glioma_tumor/1.JPG", "glioma", "test", ""),
        ("Val/No Tumor/1.png", "no_tumor", "val", ""),
        ("Pituitary Tumour/valid/1.png", "pituitary", "val", ""),
        ("Brain Tumor/brain_menin/512x512/1.png", "meningioma", "", ""),
        ("brain_tumor_dataset/yes/Y1.jpg", "tumor", "", ""),
        ("no/1 no.jpeg", "no_tumor", "", ""),
        ("2024/glioma/case_12/t1/1.png", "glioma", "", "case_12"),
        ("glioma/axial/1.png", "glioma", "", ""),
    ],
)
def test_folder_names_give_label_split_and_patient(tmp_path, name, label, split, patient):
    litter = "README.txt", "no/.DS_Store", "__MACOSX/no/._1.jpg", "pred/1.jpg"
    (row,) = load_dataset(touched(tmp_path, name, *litter))
    assert (row.path, row.label, row.split, row.patient) == (tmp_path / name, label, split, patient)


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (("0/a.png", "1/a.png"), ["0", "1"]),
        (("scans2024/abscess/a.png", "scans2024/met/a.png"), ["abscess", "met"]),
        (("2023/glioma/a.png", "2023/met/a.png", "2024/no/a.png"), ["glioma", "met", "no_tumor"]),
        (("2024/abscess/a.png", "2024/met/a.png"), ["abscess", "met"]),
        (
            ("x/test/Abscess/p1/a.png", "x/train/abscess/p2/a.png", "x/train/met/p1/a.png"),
            ["Abscess", "Abscess", "met"],
        ),
        (("leeds/glioma/a.png", "york/metastasis/axial/a.png"), ["glioma", "metastasis"]),
        (("Brain Tumor/clear/a.png", "Brain Tumor/yes/a.png"), ["clear", "tumor"]),
        (
            ("no/a.png", "tumor/glioma/a.png", "tumor/lymphoma/a.png"),
            ["no_tumor", "glioma", "lymphoma"],
        ),
        (("site1/grade2/a.png", "site2/grade4/a.png"), ["grade2", "grade4"]),
    ],
)
def test_any_folder_can_be_a_class(tmp_path, names, labels):
    assert [row.label for row in load_dataset(touched(tmp_path, *names))] == labels


def test_a_mapped_folder_is_a_class_at_any_depth(tmp_path):
    touched(tmp_path, "leeds/a/1.png", "leeds/b/1.png", "york/a/1.png")
    assert [row.label for row in load_dataset(tmp_path, renames={"a": "c"})] == ["c", "b", "c"]


def test_folders_are_no_classes_where_a_table_gives_the_labels(tmp_path):
    (touched(tmp_path, "leeds/1.png", "york/1.png") / "t.csv").write_text(
        "path,label\nleeds/1.png,no"
    )
    with pytest.raises(DataError, match="Give its table"):
        load_dataset(tmp_path)


def test_a_folders_split_can_be_set_aside_but_it_has_no_columns(tmp_path):
    (row,) = load_dataset(touched(tmp_path, "test/no/1.png"), {"split": ""})
    assert row.split == ""
    with pytest.raises(DataError, match="is no table"):
        load_dataset(tmp_path, {"patient": "MRN"})


def test_one_class_folder_is_a_dataset(tmp_path):
    (row,) = load_dataset(touched(tmp_path / "Glioma", "1.png"))
    assert row.label == "glioma"


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (("glioma/1.png", "2.png"), "holds 1 scan but is not in a class folder"),
        (("glioma/1.png", "pituatary/1.png"), "'pituatary' looks like a slip for pituitary"),
        (("leeds/a/1.png", "leeds/b/1.png", "york/a/1.png"), "such as leeds, or .* such as a"),
        (("Brain Tumor/1.png", "Brain Tumor/2.png"), "no class folders"),
        (("P01/1.png", "P02/1.png"), "no class folders .it has P01, P02"),
        (("images/1.png", "labels.csv"), "Give its table"),
        (("part1.zip",), "Unzip them"),
        (("notes.txt",), "holds no scans"),
        (("glioma/1.png", "no/1.png", "masks/1.png"), "could belong to"),
        (("1.mat",), "not a MATLAB 7.3 file"),
    ],
)
def test_an_unusable_folder_gets_its_cause(tmp_path, names, cause):
    with pytest.raises(DataError, match=cause):
        load_dataset(touched(tmp_path, *names))


@pytest.mark.parametrize("inside", ["", "classification_task"])
def test_brisc_masks_go_with_the_classified_pictures(tmp_path, inside):
    touched(
        tmp_path,
        "classification_task/test/glioma/a.jpg",
        "classification_task/train/glioma/a.jpg",
        "classification_task/train/no_tumor/b.jpg",
        *(
            f"segmentation_task/{s}/{f}"
            for s in ("train", "test")
            for f in ("images/a.jpg", "masks/a.png")
        ),
        "manifest.csv",
    )
    rows = load_dataset(tmp_path / inside)
    masks = tmp_path / "segmentation_task"
    assert [(row.split, row.label, row.mask and row.mask.resolve()) for row in rows] == [
        ("test", "glioma", masks / "test/masks/a.png"),
        ("train", "glioma", masks / "train/masks/a.png"),
        ("train", "no_tumor", None),
    ]


@pytest.mark.parametrize(
    ("scan", "mask"),
    [
        ("glioma/1.jpg", "glioma/1_mask.png"),
        ("glioma/images/1.jpg", "glioma/masks/1.png"),
        ("images/glioma/1.jpg", "masks/Glioma/1.png"),
        ("glioma/c1/c1_t1ce.nii.gz", "glioma/c1/c1_seg.nii.gz"),
        ("glioma/c1.nii.gz", "glioma/c1_mask.nii.gz"),
    ],
)
def test_masks_are_paired_and_are_not_scans(tmp_path, scan, mask):
    rows = load_dataset(touched(tmp_path, scan, mask, "no/1.jpg"))
    assert {row.path: row.mask for row in rows} == {
        tmp_path / scan: tmp_path / mask,
        tmp_path / "no/1.jpg": None,
    }


def test_one_cases_volumes_share_a_patient(tmp_path):
    rows = load_dataset(touched(tmp_path, "glioma/A_flair.nii", "glioma/A_t1ce.nii"))
    assert [(row.patient, row.sequence) for row in rows] == [("a", "flair"), ("a", "t1c")]


def test_cheng_files_give_label_patient_and_upright_arrays(tmp_path):
    image = np.arange(40 * 50, dtype=np.int16).reshape(40, 50)
    for label, patient in ((1, "100360"), (2, "MR040240"), (3, "MR040240B")):
        write_cheng(tmp_path / f"part{label}/{label}.mat", label, patient, image, image < 70)
    rows = load_dataset(touched(tmp_path, "cvind.mat", "README.txt"))
    assert [(row.label, row.patient) for row in rows] == [
        ("meningioma", "100360"),
        ("glioma", "MR040240"),
        ("pituitary", "MR040240"),
    ]
    np.testing.assert_array_equal(rows[0].read_scan().pixels, image)
    np.testing.assert_array_equal(rows[0].read_masks()["core"], image < 70)


def test_dicom_is_a_study_in_its_own_folder_and_slices_in_a_class_folder(tmp_path):
    write_series(tmp_path / "glioma/first", phantom(), PatientID="H-1")
    loose = write_series(
        tmp_path / "healthy", phantom()[:2], PatientID="H-2", StudyInstanceUID="1.2"
    )
    study, *slices = load_dataset(tmp_path)
    assert (study.path, study.read_scan().pixels.shape) == (tmp_path / "glioma/first", (12, 48, 40))
    assert [row.path for row in slices] == loose
    assert slices[0].read_scan().pixels.shape == (48, 40)
    assert study.patient != slices[0].patient == slices[1].patient
    assert "H-" not in study.patient


def test_a_zipped_study_is_a_scan_in_any_class(tmp_path):
    write_series(tmp_path / "study", phantom())
    data = touched(tmp_path / "data", "glioma/1.png", "downloads/all.zip")
    shutil.make_archive(data / "lymphoma/a", "zip", tmp_path / "study")
    assert [row.label for row in load_dataset(data)] == ["glioma", "lymphoma"]


def test_a_model_folder_among_the_scans_is_passed_over(tmp_path):
    for name in ("yes/1.png", "model/fingerprints.npy"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    assert [row.path.name for row in load_dataset(tmp_path)] == ["1.png"]


def test_a_study_in_two_folders_of_a_class_is_not_cut_into_slices(tmp_path):
    first, *_ = write_series(tmp_path / "glioma" / "main", phantom())
    (tmp_path / "glioma" / "rest").mkdir()
    first.rename(tmp_path / "glioma" / "rest" / first.name)
    assert [row.path.name for row in load_dataset(tmp_path)] == ["main", "rest"]
