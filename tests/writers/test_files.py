import gzip
import io
from dataclasses import replace

import nibabel
import numpy as np
import pydicom
import pytest
from PIL import Image

import tumorsense
from tests.builders.dicom import BIRTH_DATE, write_series
from tests.builders.heads import LEFT_BALL, analyze_balls, head_scan
from tumorsense.core.analysis import Analysis
from tumorsense.core.scan import Scan
from tumorsense.core.segmentation import Segmentation
from tumorsense.writers import figure, fonts
from tumorsense.writers.files import result_files
from tumorsense.writers.overlay import OUTLINE_COLOUR
from tumorsense.writers.records import analysis_record, json_line
from tumorsense.writers.tables import csv_text

MASK = np.zeros((60, 90), bool)
MASK[10:20, 60:80] = True
SCAN = Scan(np.tile(np.arange(90, dtype=np.uint8), (60, 1)), "a.png")
OUTLINE = Segmentation(SCAN, {"core": MASK}, "core")
FOUND = Analysis(SCAN, "m", "ok", "glioma", {"glioma": 1.0}, ("glioma",), segmentation=OUTLINE)
SECRETS = ("quillfeather", "zenobia", BIRTH_DATE, "p-0001")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A contrast T1 and a FLAIR, with the patient's name in every place that can hold it."""
    folder = tmp_path_factory.mktemp("dicom") / f"QUILLFEATHER_Zenobia_{BIRTH_DATE}"
    for number, (sequence, words) in enumerate([("t1c", "T1 post"), ("flair", "FLAIR")], 1):
        head = head_scan(LEFT_BALL, spacing=(5.0, 2.0, 2.0), sequence=sequence)
        tags = {"SeriesDescription": f"{words} Quillfeather", "StudyDescription": "Zenobia"}
        write_series(folder / words, head.pixels, head.affine, SeriesNumber=number, **tags)
    (folder / "letter to Zenobia.txt").write_text("notes")
    return analyze_balls(folder, regions=True)


def decoded(content):
    return np.asarray(Image.open(io.BytesIO(content)))


def test_a_slice_gets_its_mask_and_a_figure_with_the_outline_in_the_last_panel():
    files = result_files(FOUND)
    assert list(files) == ["figure.png", "mask.png"]
    np.testing.assert_array_equal(decoded(files["mask.png"]), MASK * 255)
    drawn = decoded(files["figure.png"]).astype(int)[:-50]  # The legend has the colour too.
    _, columns = np.nonzero(np.abs(drawn - OUTLINE_COLOUR).max(axis=2) < 40)
    panel = drawn.shape[1] / 3
    ends = (np.array([columns.min(), columns.max()]) - 2 * panel) / panel
    np.testing.assert_allclose(ends, [60 / 90, 80 / 90], atol=0.02)


def test_no_empty_mask_stands_in_for_an_outline_that_was_never_attempted():
    refused = Analysis(SCAN, "m", "refused", reason="It is CT.")
    assert list(result_files(refused)) == ["figure.png"]
    assert list(result_files(replace(FOUND, outlines=False, segmentation=None))) == ["figure.png"]


def test_regions_are_written_where_the_study_shows_them_all(study):
    image = nibabel.Nifti1Image.from_bytes(gzip.decompress(result_files(study)["regions.nii.gz"]))
    values = np.asanyarray(image.dataobj).T
    assert set(np.unique(values)) == {0, 2, 3}  # An evenly bright ball enhances throughout.
    np.testing.assert_array_equal(np.isin(values, (1, 3)), study.mask)
    assert b"Series 1 (contrast T1, axial)" in image.header["descrip"].item()
    alone = analyze_balls(head_scan(LEFT_BALL, spacing=(5.0, 2.0, 2.0)), regions=True)
    assert "regions.nii.gz" not in result_files(alone)


@pytest.mark.parametrize("identify", [False, True])
def test_only_identify_lets_a_file_name_the_patient(study, identify, monkeypatch):
    drawn = []
    monkeypatch.setattr(figure, "text_runs", lambda text, size: drawn.append(text) or [])
    figure._line.cache_clear()
    files = result_files(study, dicom=True, identify=identify)
    figure._line.cache_clear()
    figure._legend.cache_clear()
    record = analysis_record(study, identify)
    texts = {"pixels": " ".join(drawn), "json": json_line(record), "csv": csv_text([record])}
    for name, content in files.items():
        if name.endswith(".dcm"):
            stored = pydicom.dcmread(io.BytesIO(content))
            del stored.PatientName, stored.PatientID, stored.PatientBirthDate
            texts[name] = " ".join(str(each.value) for each in stored.iterall() if each.VR != "OB")
        else:
            texts[name] = str(gzip.decompress(content)[:352] if name.endswith(".gz") else content)
    named = {name for name, text in texts.items() if any(s in text.lower() for s in SECRETS)}
    if identify:
        assert named >= {"pixels", "json", "csv", "report.html", "dicom/report.dcm"}
        assert all("P-0001" in texts[name] for name in ("pixels", "json", "csv", "report.html"))
    else:
        assert not named
        assert all(study.exam.study_id in texts[n] for n in ("pixels", "json", "report.html"))
        assert "Series 1 (contrast T1, axial)" in texts["pixels"]


def test_writers_follow_a_models_own_labels_and_regions(five_label_model, tmp_path):
    head = head_scan(LEFT_BALL, spacing=(5.0, 2.0, 2.0))
    write_series(tmp_path, head.pixels, head.affine, ContrastBolusAgent="Gd")
    analysis = tumorsense.Analyzer(five_label_model).analyze(tmp_path)
    files = result_files(analysis, dicom=True)
    assert "MS lesion" in files["report.html"].decode()
    segments = pydicom.dcmread(io.BytesIO(files["dicom/segmentation.dcm"])).SegmentSequence
    assert [each.TrackingID for each in segments] == ["Halo", "Centre", "Bright rim"]
    header = csv_text([analysis_record(analysis)]).partition("\r")[0].split(",")
    assert {"p_lymphoma", "mass_ml", "halo_ml"} <= set(header) and "p_glioma" not in header


def test_characters_that_no_font_has_are_left_out_and_not_drawn_as_boxes(monkeypatch):
    monkeypatch.setattr(fonts, "_system_fonts", list)
    fonts._font_file.cache_clear()
    assert [run for run, _ in fonts.text_runs("Müller 脑部扫描.png", 13)] == [
        "Müller ",
        "…",
        ".png",
    ]
    fonts._font_file.cache_clear()


def test_a_system_font_draws_what_the_bundled_one_lacks(monkeypatch):
    other = fonts._bundled().replace("DejaVuSans", "STIXGeneral")
    monkeypatch.setattr(fonts, "_system_fonts", lambda: [other])
    fonts._font_file.cache_clear()
    assert [(run, face.path) for run, face in fonts.text_runs("の", 13)] == [("の", other)]
    fonts._font_file.cache_clear()
