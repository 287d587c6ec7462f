import numpy as np
import pytest

from tests.builders.volumes import phantom, write_volume
from tumorsense.readers.discovery.find import find_items
from tumorsense.readers.read import read_source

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
    ],
    ids="+".join,
)
def test_a_patients_files_are_one_study_and_the_best_is_read(tmp_path, roles):
    write_case(tmp_path, roles)
    scan = read_source(tmp_path)
    np.testing.assert_array_equal(scan.pixels, VOLUME)
    assert scan.series.description == f"Brats_7_{roles[0]}.nii.gz"
    assert len(scan.skipped) == len(roles) - 1


def test_another_file_of_the_study_can_be_asked_for(tmp_path):
    write_case(tmp_path, ["t1ce", "t1", "flair"])
    np.testing.assert_array_equal(read_source(tmp_path, "t1").pixels, VOLUME + 1)
    np.testing.assert_array_equal(read_source(tmp_path, "FLAIR").pixels, VOLUME + 2)


def test_two_patients_in_one_folder_stay_apart_and_label_maps_are_noted(tmp_path):
    write_case(tmp_path, ["t1ce", "seg"], "a")
    write_case(tmp_path, ["t1ce", "seg"], "b")
    items = list(find_items([tmp_path]))
    assert [item.name for item in items] == [str(tmp_path / f"{n}_t1ce.nii.gz") for n in "ab"]
    assert items[1].skipped == ((str(tmp_path / "b_seg.nii.gz"), "It is a label map."),)


def test_a_label_map_is_refused_whatever_its_name(tmp_path):
    assert "label map" in read_source(write_volume(tmp_path / "brain.nii", LABELS)).refusal


def test_ct_is_refused_by_its_units_but_mri_with_negative_values_is_not(tmp_path):
    ct = np.where(VOLUME > 100, VOLUME // 8, VOLUME - 1010.0)
    assert "CT" in read_source(write_volume(tmp_path / "a.nii", ct)).refusal
    for mri in (VOLUME * 4.0 - 1020, (VOLUME - VOLUME.mean()) / VOLUME.std()):
        assert read_source(write_volume(tmp_path / "b.nii", mri)).refusal is None


def test_a_folders_only_study_lists_all_that_lies_beside_it(tmp_path):
    write_volume(tmp_path / "head.nii", VOLUME)
    write_volume(tmp_path / "head_tumor_mask.nii", LABELS)
    (tmp_path / "notes.txt").write_text("Hello")
    assert read_source(tmp_path).skipped == (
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
    refusal = read_source(write_volume(tmp_path / "dwi" / f"{name}.nii", VOLUME)).refusal
    assert (refusal and refusal.partition(" Only")[0]) == why
