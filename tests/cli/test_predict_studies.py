import csv
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest

from tests.builders.dicom import BIRTH_DATE, write_series
from tests.builders.heads import LEFT_BALL, head_scan
from tests.builders.terminal import records, run
from tests.builders.volumes import make_affine, write_volume
from tumorsense.readers.samples import sample_scans

CHOSEN = "=cmd() <script>x</script> ../../up"


@pytest.fixture(scope="module")
def studies(tmp_path_factory, ball_model):
    """A NIfTI file and a DICOM study of two series, each a short stack of the sample slice."""
    home = tmp_path_factory.mktemp("studies")
    pixels = np.stack([sample_scans()[1].pixels] * 4)
    affine = make_affine("sagittal", (5.0, 1.0, 1.0))
    write_volume(home / "in/head_t1ce.nii.gz", pixels, affine)
    write_series(home / "in/study", pixels, affine, SeriesDescription="FLAIR")
    write_series(
        home / "in/study", pixels, affine, SeriesNumber=7, SeriesDescription=f"t1ce {CHOSEN}"
    )
    options = "--out", "out", "--dicom", "--series", "t1ce", "--csv", "t.csv", "--identify"
    result = run(
        "predict", "in/head_t1ce.nii.gz", "in/study", *options, "--model", ball_model, cwd=home
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return home, result, records((home / "out/tumorsense.jsonl").read_text())


def test_a_volume_gets_maps_on_its_own_grid_and_a_report(studies):
    home, result, (volume, _) = studies
    assert list(volume["outputs"]) == ["figure", "mask", "heatmap", "report"]
    source = nibabel.load(home / "in/head_t1ce.nii.gz")
    for kind in ("mask", "heatmap"):
        written = nibabel.load(home / volume["outputs"][kind])
        assert written.shape == source.shape
        np.testing.assert_allclose(written.affine, source.affine, atol=1e-4)
    assert "wrote nothing for 1 scan." in result.stderr


def test_the_series_asked_for_is_analysed_and_its_name_stays_text_when_shown(studies):
    home, result, (_, study) = studies
    assert set(study["series"]) == {"description", "why"}
    assert study["series"]["description"].startswith("Series 7")
    assert f"t1ce {CHOSEN}" in study["identifiers"]["descriptions"].values()
    assert "patient P-0001" in result.stdout
    assert ",=cmd" not in (home / "t.csv").read_text().replace('"', "")
    assert "<script" not in (home / study["outputs"]["report"]).read_text()


def test_dicom_results_join_the_source_study(studies):
    home, _, (_, study) = studies
    source = pydicom.dcmread(home / "in/study/IM0000")
    written = [pydicom.dcmread(path) for path in (home / study["outputs"]["dicom"]).iterdir()]
    assert "SR" in {dataset.Modality for dataset in written}
    assert {dataset.StudyInstanceUID for dataset in written} == {source.StudyInstanceUID}


def test_even_identify_adds_no_name_or_birth_date_from_the_header(studies):
    home, result, (_, study) = studies
    files = "t.csv", "out/tumorsense.jsonl", study["outputs"]["report"]
    text = result.stdout + result.stderr + "".join((home / file).read_text() for file in files)
    assert "Quillfeather" not in text
    assert BIRTH_DATE not in text


def test_the_cohorts_files_follow_a_study_that_grows_between_runs(tmp_path, ball_model):
    def predict(*options):
        outputs = "--out", "out", "--csv", "t.csv", "--model", ball_model
        result = run("predict", "in", *outputs, *options, cwd=tmp_path)
        (row,), lesions = (table(tmp_path / name) for name in ("t.csv", "out/lesions.csv"))
        return result, row, lesions, (tmp_path / "out/index.html").read_text(encoding="utf-8")

    healthy, tumor = (head_scan(*balls, spacing=(5.0, 3.0, 3.0)) for balls in ([], [LEFT_BALL]))
    write_series(tmp_path / "in", healthy.pixels, healthy.affine, SeriesDescription="FLAIR")
    tags = {"SeriesNumber": 2, "ContrastBolusAgent": "Gadovist"}
    later = write_series(tmp_path / "in", tumor.pixels, tumor.affine, **tags)
    contents = [path.read_bytes() for path in later]
    for path in later:
        path.write_bytes(b"")
    result, before, lesions, _ = predict()
    assert (result.returncode, before["status"], lesions) == (1, "uncertain", [])
    assert (float(before["total_ml"]), before["lesion_count"]) == (0, "0")

    for path, content in zip(later, contents, strict=True):
        path.write_bytes(content)
    result, after, (lesion,), page = predict("--resume")
    assert (result.returncode, after["label"]) == (0, "meningioma")
    assert lesion["study_id"] == after["study_id"] == before["study_id"]
    assert (lesion["volume_ml"], after["study_date"]) == (after["volume_ml"], "2024-01-02")
    assert (tmp_path / after["mask"]).is_file()
    assert [Path(row["figure"]).name in page for row in (before, after)] == [False, True]


def table(path):
    with path.open(newline="", encoding="utf-8") as lines:
        return list(csv.DictReader(lines))
