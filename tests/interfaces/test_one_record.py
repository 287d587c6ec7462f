"""One study gives one answer everywhere, under a model whose labels and maps no code knows."""

import csv
import gzip
import io
import re
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest

import tumorsense
from tests.builders import interfaces
from tests.builders.dicom import write_series
from tests.builders.heads import LEFT_BALL, head_scan
from tests.builders.models import FIVE_LABELS, THREE_MAPS
from tumorsense.core.labels import TUMOR_LABELS


@pytest.fixture(scope="module")
def through(tmp_path_factory, five_label_model):
    """The study's first series lacks the lesion, so an interface that read only it would differ."""
    study = tmp_path_factory.mktemp("study")
    for number, (balls, agent) in enumerate([((), ""), ((LEFT_BALL,), "Gadovist")], 1):
        scan = head_scan(*balls, spacing=(4.0, 2.0, 2.0))
        write_series(study, scan.pixels, scan.affine, SeriesNumber=number, ContrastBolusAgent=agent)

    def call(interface, *args):
        function = getattr(interfaces, f"through_{interface}")
        return function(study, five_label_model, tmp_path_factory.mktemp(interface), *args)

    return call


@pytest.fixture(scope="module")
def expected(through):
    return through("python")


def dicom_objects(files):
    objects = [pydicom.dcmread(io.BytesIO(files[name])) for name in files if name.endswith(".dcm")]
    return {each.SOPInstanceUID: each for each in objects}


def regions(files):
    (packed,) = (content for name, content in files.items() if "regions" in name)
    return np.asarray(nibabel.Nifti1Image.from_bytes(gzip.decompress(packed)).dataobj)


def assert_no_bundled_label(files):
    for name, content in files.items():
        if name.endswith((".html", ".csv", ".json", ".jsonl", ".md", ".dcm", "report", "answer")):
            assert not [key for key in TUMOR_LABELS.keys if key.encode() in content], name


def test_the_answer_is_in_the_models_own_terms_which_no_source_file_holds(expected):
    (record,) = expected.records
    assert (record["label"], tuple(record["probabilities"])) == ("lymphoma", FIVE_LABELS.keys)
    assert record["series"]["description"].startswith("Series 2")
    volumes = [record["volumes_ml"][region.name] for region in THREE_MAPS]
    assert volumes == sorted(volumes, reverse=True)
    assert set(np.unique(regions(expected.files))) == {0, *(each.value for each in THREE_MAPS)}
    assert_no_bundled_label(expected.files)
    for path in Path(tumorsense.__file__).parent.rglob("*.py"):
        assert not re.search("""["'](lymphoma|ms_lesion|halo)["']""", path.read_text("utf-8")), path


@pytest.mark.parametrize("interface", ["predict", "http", "app"])
def test_an_interface_gives_pythons_record_and_regions(through, expected, interface):
    output = through(interface)
    (record,) = output.records
    own = {"path": record["path"]} if interface == "predict" else {}
    assert record == expected.records[0] | own | {"outputs": record["outputs"]}
    np.testing.assert_array_equal(regions(output.files), regions(expected.files))
    assert_no_bundled_label(output.files)
    for name in {"table.csv", "results.csv"} & output.files.keys():
        (row,) = csv.DictReader(output.files[name].decode().splitlines())
        assert float(row["p_lymphoma"]) == round(record["probabilities"]["lymphoma"], 6)
        assert float(row["rim_ml"]) == record["volumes_ml"]["rim"]


def test_the_archive_gets_pythons_objects(through, expected):
    files = through("pacs").files
    sent, made = dicom_objects(files), dicom_objects(expected.files)
    assert sent.keys() == made.keys()
    for uid, each in sent.items():
        for keyword in ("ContentSequence", "SegmentSequence", "PixelData"):
            assert each.get(keyword) == made[uid].get(keyword)
    (segmentation,) = (each for each in sent.values() if each.Modality == "SEG")
    assert len(segmentation.SegmentSequence) == len(THREE_MAPS)
    assert_no_bundled_label(files)


def test_evaluate_scores_pythons_answer(through, expected):
    output = through("evaluate", "lymphoma")
    (row,), (record,) = output.records, expected.records
    for key in ("name", "status", "label", "reason", "model"):
        assert row[key] == (record[key] or "")
    probabilities = {key: float(row[f"p_{key}"]) for key in FIVE_LABELS.keys}
    assert probabilities == pytest.approx(record["probabilities"], abs=1e-6)
    assert_no_bundled_label(output.files)
