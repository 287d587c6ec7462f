import json

import nibabel
import numpy as np

from tests.builders.dicom import write_series
from tests.builders.volumes import make_affine, phantom, write_volume
from tumorsense.datasets.load import load_dataset
from tumorsense.datasets.studies import as_studies
from tumorsense.readers.read import open_exam


def box(value=1):
    mask = np.zeros(phantom().shape, np.uint8)
    mask[4:8, 20:26, 10:16] = value
    return mask


def table(tmp_path, *lines):
    (tmp_path / "t.csv").write_text("\n".join(("path,label,mask", *lines)))
    return load_dataset(tmp_path / "t.csv")


def test_a_cases_files_are_the_study_that_predict_reads(tmp_path):
    for name in ("a/x_flair", "a/x_t1ce", "b/x_t1ce"):
        write_volume(tmp_path / f"{name}.nii", phantom())
    rows = table(tmp_path, "a/x_flair.nii,yes", "b/x_t1ce.nii,yes", "a/x_t1ce.nii,yes")
    assert rows[0].patient == rows[2].patient != rows[1].patient
    study, lone = as_studies(rows)
    assert (study.study, lone) == ((rows[2], rows[0]), rows[1])
    ours, theirs = study.read_exam(), open_exam(tmp_path / "a")
    assert ours.study_id == theirs.study_id
    assert [one.label for one in ours.structural] == [one.label for one in theirs.structural]
    assert as_studies([study, lone]) == [study, lone]


def test_series_folders_of_one_dicom_study_are_one_study(tmp_path):
    for number in (1, 2):
        tags = {"SeriesNumber": number, "SeriesInstanceUID": f"1.2.{number}", "PatientID": "H-1"}
        write_series(tmp_path / f"s{number}", phantom(), **tags)
    (study,) = as_studies(table(tmp_path, "s1,yes", "s2,yes"))
    assert len(study.read_exam().series) == 2


def test_each_sequences_mask_gives_its_own_region_on_the_chosen_grid(tmp_path):
    shifted = make_affine(origin=(-56, -70, -30))
    for name, voxels, affine in (
        ("x_t1ce", phantom(), None),
        ("core", box(), None),
        ("x_flair", phantom(), shifted),
        ("halo", box(), shifted),
    ):
        write_volume(tmp_path / f"{name}.nii", voxels, affine)
    (study,) = as_studies(table(tmp_path, "x_flair.nii,yes,halo.nii", "x_t1ce.nii,yes,core.nii"))
    np.testing.assert_equal(study.read_masks(), {"core": box(), "whole": np.roll(box(), 2, 2)})


def test_a_binary_mask_that_sequences_share_marks_one_region(tmp_path):
    for name, voxels in {"x_t1ce": phantom(), "x_flair": phantom(), "x_seg": box()}.items():
        write_volume(tmp_path / f"yes/{name}.nii", voxels)
    assert [list(row.read_masks()) for row in load_dataset(tmp_path)] == [["core"], ["core"]]


def test_a_decathlon_file_is_one_study_whose_channels_are_its_sequences(tmp_path):
    declared = {
        "description": "Gliomas segmentation",
        "modality": {"0": "FLAIR", "1": "T1w", "2": "t1gd", "3": "T2w"},
        "labels": {
            "0": "background",
            "1": "edema",
            "2": "non-enhancing tumor",
            "3": "enhancing tumour",
        },
    }
    (tmp_path / "dataset.json").write_text(json.dumps(declared))
    mask = nibabel.load(write_volume(tmp_path / "labelsTr/BRATS_001.nii.gz", box(2)))
    channels = np.stack([phantom().T + np.uint16(100 * at) for at in range(4)], axis=3)
    (tmp_path / "imagesTr").mkdir()
    nibabel.save(nibabel.Nifti1Image(channels, mask.affine), tmp_path / "imagesTr/BRATS_001.nii.gz")
    (row,) = load_dataset(tmp_path)
    assert (row.label, row.patient) == ("glioma", "BRATS_001")
    darkest = {sequence: scan.pixels.min() for sequence, scan in row.read_scans()}
    assert darkest == {"flair": 0, "t1": 100, "t1c": 200, "t2": 300}
    np.testing.assert_array_equal(row.read_masks()["core"], box())
