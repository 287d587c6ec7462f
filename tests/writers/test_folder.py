from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tumorsense.core.errors import TumorSenseError
from tumorsense.core.exam import ExamInfo
from tumorsense.readers.names import is_result
from tumorsense.writers.folder import output_stem, save_files

FILES = {"figure.png": b"figure", "mask.nii.gz": b"mask", "dicom/report.dcm": b"report"}


def file(path):
    return ExamInfo(name=path, path=path, study_id="0")


@given(st.text(st.characters(exclude_categories=()) | st.sampled_from("./\\-:"), max_size=400))
def test_any_name_gives_a_short_plain_stem_that_is_known_again(name):
    stem = output_stem(file(name))
    assert stem.isprintable()
    assert not set(stem) & set('./\\:*?"<>| $')
    assert not stem.startswith("-")
    assert len(stem.encode()) < 120
    assert is_result(f"{stem}_figure.png")


def test_names_that_a_file_system_could_confuse_stay_apart():
    names = ["a/1.png", "b/1.png", "a/1.jpg", "a/1.PNG", "a/x y.png", "a/x_y.png"]
    assert len({output_stem(file(name)).lower() for name in names}) == len(names)
    assert output_stem(file("a/脳 1.nii.gz")).startswith("脳_1_ts-")


def test_a_file_keeps_its_released_name_and_studies_get_their_own():
    assert output_stem(file("/scans/a/12.jpg")) == "12_ts-ea198ba5"
    bids = ExamInfo(name="sub-01_ses-2", path="data/sub-01/ses-2/anat", study_id="0")
    assert output_stem(bids).startswith("sub-01_ses-2_ts-")
    study = {"name": "5eed0c0ffee1", "study_id": "5eed0c0ffee1", "is_dicom": True}
    here, there = (output_stem(ExamInfo(path=path, **study)) for path in ("Okonkwo", "elsewhere"))
    assert here == there and here.startswith("5eed0c0ffee1_ts-")


def test_saving_the_same_result_again_adds_nothing(tmp_path):
    paths = save_files(FILES, file("a.png"), tmp_path)
    assert save_files(FILES, file("a.png"), tmp_path) == paths
    assert {Path(path) for path in paths.values()} == set(tmp_path.iterdir())
    assert Path(paths["dicom"], "report.dcm").read_bytes() == b"report"


def test_a_corrected_mask_is_kept_and_the_new_set_is_numbered(tmp_path):
    mask = Path(save_files(FILES, file("a.png"), tmp_path)["mask"])
    mask.write_bytes(b"MINE")
    again = save_files(FILES, file("a.png"), tmp_path)
    assert mask.read_bytes() == b"MINE"
    assert Path(again["mask"]).read_bytes() == b"mask"
    assert again["figure"].endswith("-2_figure.png")
    assert all(is_result(path.name) for path in tmp_path.iterdir())


def test_a_folder_that_cannot_be_written_is_a_clear_error(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(TumorSenseError, match="Cannot write to"):
        save_files(FILES, file("a.png"), tmp_path / "file/out")
