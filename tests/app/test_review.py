"""Corrections, and the files and comparisons that follow them."""

import csv
import gzip
import io
import zipfile

import nibabel
import numpy as np
import pytest
from PIL import Image

from tests.builders.dicom import BIRTH_DATE
from tests.builders.heads import CENTRE, LEFT_BALL, RIGHT_BALL, head_scan
from tests.builders.uploads import SPACING, picture, series, study, volume
from tumorsense.core.scan import Scan
from tumorsense.datasets.load import load_dataset

FOLDER = "Quillfeather_Zenobia"


def nifti(content):
    return nibabel.Nifti1Image.from_bytes(gzip.decompress(content))


def centre(values, affine):
    """In LPS millimetres from the head's centre, for an array with the axes (x, y, z)."""
    return (affine @ [*np.argwhere(values).mean(axis=0), 1])[:3] * [-1, -1, 1] - CENTRE


@pytest.fixture
def row(visitor):
    return visitor.add({"head.nii.gz": volume(LEFT_BALL, RIGHT_BALL, plane="sagittal")})[0]


def test_dismissing_a_lesion_reaches_every_file_and_keeps_the_models_answer(visitor, row):
    original, (left, _) = visitor.record(row), visitor.detail(row)["measurements"]["lesions"]
    detail = visitor.change(row, "DELETE", "lesion", voxel=",".join(map(str, left["voxel"])))
    (right,) = detail["measurements"]["lesions"]
    assert right["facts"][0] == "right"
    assert detail["reasons"] == [f"You edited the outline. The model said: {row['answer']}."]

    record = visitor.record(row)
    assert record["edited"]
    assert record["lesions"] == original["lesions"][1:]
    assert record["model_answer"]["volumes_ml"] == original["volumes_ml"]
    mask = nifti(visitor.file("mask", row)[1])
    np.testing.assert_allclose(centre(mask.get_fdata(), mask.affine), RIGHT_BALL[0], atol=3)
    (cells,) = csv.DictReader(visitor.file("csv")[1].decode().splitlines())
    assert (cells["edited"], cells["side"]) == ("True", "right")
    assert float(cells["model_total_ml"]) > float(cells["total_ml"])
    assert "person" in visitor.file("report", row)[1].decode()

    visitor.change(row, "DELETE", "review")
    assert visitor.record(row) == original


def test_a_stroke_changes_the_volume_by_its_size_and_undoing_it_leaves_no_review(visitor, row):
    original, (labels, _) = visitor.record(row), visitor.layer(row, "labels")
    block = np.zeros(labels.shape, bool)
    block[60:65, 45:55, 20:23] = True
    assert not labels[block].any()
    assert len(visitor.paint(row, block, 3)["measurements"]["lesions"]) == 3
    grown = visitor.record(row)["volumes_ml"]["core"] - original["volumes_ml"]["core"]
    assert grown == pytest.approx(150 * np.prod(SPACING) / 1000, abs=0.002)
    assert not visitor.paint(row, block, 0)["reviewed"]
    assert visitor.record(row) == original


def test_the_negative_label_empties_the_outline_and_a_finding_restores_it(visitor, row):
    labels = visitor.layer(row, "labels")[0]
    assert visitor.change(row, "PUT", "review", label="no_tumor")["answer"] == "Reviewed: no tumour"
    assert visitor.record(row)["volumes_ml"]["total"] == 0
    refusal = visitor.send("PATCH", f"cases/{row['id']}/labels", b"\0\0\0\0\1", revision=0)
    assert "first choose its label" in refusal.text
    visitor.change(row, "PUT", "review", label="glioma")
    np.testing.assert_array_equal(visitor.layer(row, "labels")[0], labels)
    record = visitor.record(row)
    assert (record["label"], record["model_answer"]["label"]) == ("glioma", "meningioma")


def test_every_class_has_evidence_also_when_nothing_is_found(visitor):
    (row,) = visitor.add({"faint.png": picture(bright=620)})
    detail = visitor.detail(row)
    assert (row["label"], detail["heatmapLabel"]) == ("no_tumor", "meningioma")
    assert [bar["hasEvidence"] for bar in detail["bars"]] == [True, True, True, False]
    assert visitor.layer(row, "heatmap", label="meningioma")[0].max() == 255


def test_the_report_and_figure_follow_the_opacity_and_the_class(visitor):
    (row,) = visitor.add({'../é"\r\n;.png': picture()})
    for kind in ("report", "figure"):
        looks = {"opacity": 0.6}, {"opacity": 0.1}, {"opacity": 0.6, "label": "glioma"}
        assert len({visitor.file(kind, row, **look)[1] for look in looks}) == 3
    assert b"status ok" not in visitor.file("report", row)[1]
    name, mask = visitor.file("mask", row)
    assert name == "é_png.mask.png"
    core = np.isin(visitor.layer(row, "labels")[0][0, ::-1, ::-1], [1, 3])
    np.testing.assert_array_equal(Image.open(io.BytesIO(mask)), 255 * core)


def test_the_whole_table_includes_errors_and_runs_no_formula(visitor):
    visitor.add({"=cmd().png": picture(), "b.png": b""})
    rows = csv.DictReader(visitor.file("csv")[1].decode().splitlines())
    assert [(row["path"], row["status"]) for row in rows] == [
        ("'=cmd().png", "ok"),
        ("b.png", "error"),
    ]
    assert len(visitor.file("json")[1].splitlines()) == 2


def test_no_download_names_a_dicom_patient_unless_asked(visitor):
    files = study(FOLDER) | {f"{FOLDER}/letter to Zenobia.txt": b"Dear"}
    (row,) = visitor.add(files)
    visitor.change(row, "PUT", "review", label="glioma")
    rows = visitor.add({f"{FOLDER}_2.zip": b"PK\3\4 cut short"})
    kinds = [kind for kind, _ in visitor.detail(row)["files"]]
    taken = [visitor.file(kind, row) for kind in kinds]
    study_id = visitor.record(row)["study_id"]
    assert {name.partition(".")[0] for name, _ in taken} == {
        f"{study_id}_Series_1_contrast_T1_axial"
    }
    taken += [*map(visitor.file, ("csv", "json", "dataset")), visitor.file("json", rows[1])]
    for name, content in taken:
        text = name.encode() + (gzip.decompress(content) if name.endswith(".gz") else content)
        for secret in "Quillfeather", "Zenobia", BIRTH_DATE, "P-0001", "post gad":
            assert secret.encode() not in text, name
    record = visitor.record(row, identify="true")
    assert (record["path"], record["identifiers"]["patient_id"]) == (FOLDER, "P-0001")


def test_the_reviewed_set_loads_as_a_dataset(visitor, row, tmp_path):
    _, tumor, clear, _ = visitor.add({"a.png": picture(), "b.png": picture(False), "c.png": b""})
    for each, label in (row, "glioma"), (tumor, "pituitary"), (clear, "no_tumor"):
        visitor.change(each, "PUT", "review", label=label)
    zipfile.ZipFile(io.BytesIO(visitor.file("dataset")[1])).extractall(tmp_path)
    dataset = load_dataset(tmp_path / "dataset.csv")
    assert [each.label for each in dataset] == ["glioma", "pituitary", "no_tumor"]
    head = dataset[0]
    core = head.read_masks()["core"]
    assert core.sum() * np.prod(SPACING) / 1000 == pytest.approx(
        visitor.record(row)["volumes_ml"]["core"]
    )


def test_two_dates_are_ordered_registered_and_follow_corrections(visitor):
    place, _ = LEFT_BALL
    before = head_scan((place, 12), RIGHT_BALL, spacing=SPACING)
    moved = before.affine.copy()
    moved[:3, 3] += [8, -6, 4]
    files = series("a", head_scan(LEFT_BALL, RIGHT_BALL, spacing=SPACING), StudyDate="20240601")
    files |= series("b", Scan(before.pixels, affine=moved), StudyInstanceUID="1.2.3")
    later, earlier = visitor.add(files)
    for own, other, shift in (later, earlier, 0), (earlier, later, [8, -6, 4]):
        beside = f"beside/{other['id']}"
        change = visitor.ask("GET", f"cases/{own['id']}/{beside}").json()
        assert change["captions"] == ["Before: 2024-01-02", "After: 2024-06-01"]
        assert (change["isLater"], change["warnings"]) == (own is later, [])
        assert "%)" in dict(change["changes"])["Grown, left"]
        greys, affine = visitor.layer(own, f"{beside}/scan")
        np.testing.assert_allclose(centre(greys.T > 0.1, affine), shift, atol=1.5)
    visitor.change(later, "PUT", "review", label="no_tumor")
    assert "Gone, left" in dict(
        visitor.ask("GET", f"cases/{earlier['id']}/{beside}").json()["changes"]
    )
