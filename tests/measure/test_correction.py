import csv
import gzip
import io
from dataclasses import replace

import nibabel
import numpy as np
import pytest

from tests.builders.heads import LEFT_BALL, RIGHT_BALL, analyze_balls, head_scan
from tumorsense.core.segmentation import Segmentation
from tumorsense.measure.correction import corrected
from tumorsense.measure.lesions import part_at
from tumorsense.writers.files import result_files
from tumorsense.writers.records import analysis_record
from tumorsense.writers.tables import csv_text

HEAD = head_scan(LEFT_BALL, RIGHT_BALL, spacing=(5.0, 2.0, 2.0))


@pytest.fixture(scope="module")
def own():
    return analyze_balls(HEAD)


def test_every_file_follows_a_correction_and_keeps_the_models_answer(own):
    kept = own.mask & ~part_at(own.mask, own.lesions[0].voxel)
    drawn = replace(own.segmentation, masks={own.segmentation.region: kept})
    edited = corrected(corrected(own, segmentation=drawn), "glioma")
    assert edited.lesions == own.lesions[1:] and edited.study.key_voxel == own.lesions[1].voxel

    record = analysis_record(edited)
    assert (record["label"], record["edited"]) == ("glioma", True)
    assert record["model_answer"].items() <= analysis_record(own).items()
    (row,) = csv.DictReader(io.StringIO(csv_text([record])))
    assert (row["edited"], row["model_label"]) == ("True", "meningioma")
    assert float(row["total_ml"]) == own.lesions[1].volume_ml < float(row["model_total_ml"])

    files = result_files(edited)
    mask = nibabel.Nifti1Image.from_bytes(gzip.decompress(files["mask.nii.gz"]))
    np.testing.assert_array_equal(np.asanyarray(mask.dataobj).T, kept)
    assert b"edited by a person" in mask.header["descrip"].item()
    page = files["report.html"].decode()
    assert "Edited by a person" in page and own.headline in page and "Confident" not in page


def test_the_negative_label_empties_the_outline(own):
    cleared = corrected(own, "no_tumor")
    assert not cleared.mask.any() and cleared.lesions == () and own.mask.any()


@pytest.mark.parametrize("options", [{"blind": lambda image: True}, {"gate": lambda image: -5}])
def test_an_outline_can_be_drawn_where_the_model_cleared_or_refused(own, options):
    result = analyze_balls(HEAD, **options)
    drawn = Segmentation(result.scan, {"core": own.mask}, "core")
    assert not corrected(result, segmentation=drawn).cleared
    for label in (None, "glioma"):
        edited = corrected(result, label, drawn)
        assert edited.lesions == own.lesions
        assert {"mask.nii.gz", "report.html"} <= result_files(edited).keys()
        assert (edited.label, edited.status) == (label, "ok" if label else "uncertain")
