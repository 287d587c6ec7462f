import base64
import gzip
import io
import json
import re
import zipfile
from dataclasses import replace

import nibabel
import numpy as np
import pytest
from PIL import Image
from pydantic import TypeAdapter

from tests.builders.dicom import write_series, zip_folder
from tests.builders.server import post
from tests.builders.volumes import make_affine, write_volume
from tumorsense import LABELS
from tumorsense.core.wording import DISCLAIMER
from tumorsense.readers.samples import sample_scans
from tumorsense.writers.figure import figure_png
from tumorsense.writers.records import Record, analysis_record


def content(uri, media_type):
    assert uri.startswith(f"data:{media_type};base64,")
    return base64.b64decode(uri.partition(",")[2])


def rounded(text):
    """Parse JSON, forgetting the last digits, which depend on the number of threads."""
    return json.loads(text, parse_float=lambda number: pytest.approx(float(number), abs=1e-3))


@pytest.fixture(scope="module")
def scans(tmp_path_factory, png):
    folder = tmp_path_factory.mktemp("scans")
    (folder / "scan.png").write_bytes(png)
    stack = np.stack([sample_scans()[1].pixels] * 5)
    affine = make_affine("sagittal", (4, 1, 1))
    write_volume(folder / "scan.nii.gz", stack, affine)
    write_series(folder / "study", stack, affine, SeriesNumber=1, SeriesDescription="first")
    zip_folder(folder / "study", folder / "study.zip")
    (folder / "study" / "IM0000").rename(folder / "slice.dcm")
    return folder


@pytest.mark.parametrize("name", ["scan.png", "slice.dcm", "scan.nii.gz", "study.zip"])
def test_each_kind_of_file_gives_the_terminals_record(client, analyzer, scans, name, monkeypatch):
    monkeypatch.chdir(scans)
    response = post(client, (scans / name).read_bytes(), name)
    assert response.json() == rounded(json.dumps(analysis_record(analyzer.analyze(name))))
    TypeAdapter(Record).validate_json(response.text)


def test_a_pictures_files_come_on_request(client, analyzer, png):
    expected = analyzer.analyze(png)
    expected = replace(expected, exam=replace(expected.exam, name="<b>.png"))
    outputs = post(client, png, "<b>.png", overlay=True, mask=True, report=True).json()["outputs"]
    assert content(outputs["overlay"], "image/png") == figure_png(expected)
    mask = Image.open(io.BytesIO(content(outputs["mask"], "image/png")))
    np.testing.assert_array_equal(np.asarray(mask) == 255, expected.mask)
    report = content(outputs["report"], "text/html;charset=utf-8").decode()
    assert report.count(DISCLAIMER) == 1
    assert "&lt;b&gt;.png" in report


def test_a_volumes_mask_is_nifti_on_its_grid(client, scans):
    path = scans / "scan.nii.gz"
    outputs = post(client, path.read_bytes(), path.name, mask=True).json()["outputs"]
    assert list(outputs) == ["mask"]
    packed = content(outputs["mask"], "application/gzip")
    mask, scan = nibabel.Nifti1Image.from_bytes(gzip.decompress(packed)), nibabel.load(path)
    assert mask.shape == scan.shape
    np.testing.assert_allclose(mask.affine, scan.affine, atol=1e-4)


def test_a_refusal_is_a_result_and_has_no_mask(client):
    blank = io.BytesIO()
    Image.new("L", (256, 256)).save(blank, "png")
    result = post(client, blank.getvalue(), mask=True).raise_for_status().json()
    assert (result["status"], result["label"], result["outputs"]) == ("refused", None, {})


def test_the_series_option_reaches_the_reader(client, scans):
    response = post(client, (scans / "study.zip").read_bytes(), "study.zip", series="absent")
    assert response.status_code == 422
    assert "absent" in response.json()["detail"]


def test_an_unreadable_file_gets_its_cause(client, png):
    several = io.BytesIO()
    with zipfile.ZipFile(several, "w") as archive:
        archive.writestr("a.png", png)
        archive.writestr("b.png", png)
    causes = {
        b"": "is empty",
        b"Dear colleague": "not an image",
        png[:2000]: "cut off",
        several.getvalue(): "several scans",
    }
    for upload, cause in causes.items():
        response = post(client, upload, "mine")
        assert response.status_code == 422
        assert re.match(f"mine .*{cause}", response.json()["detail"])


@pytest.mark.parametrize("options", [{"overlays": True}, {"mask": "perhaps"}])
def test_a_wrong_option_is_named(client, png, options):
    response = post(client, png, **options)
    assert response.status_code == 422
    assert response.json()["detail"].startswith(f"The option '{next(iter(options))}' is wrong")


def test_a_file_name_is_only_text(client, png, tmp_path):
    names = {"Müller 脑.png": "Müller 脑.png", "../../a.png": "a.png", ".a": ".a"}
    for given, shown in names.items():
        assert post(client, png, given).json()["path"] == shown
    assert post(client, png, str(tmp_path / "a.png")).status_code == 200
    assert not list(tmp_path.iterdir())


def test_the_model_is_described(client, analyzer):
    info = client.get("/v1/model").json()
    assert info["model"] == analyzer.model.identity
    assert (tuple(info["labels"]), info["input_size"]) == (
        LABELS,
        analyzer.model.spec.networks[-1].size,
    )


def test_the_docs_load_nothing_from_elsewhere(client):
    page = client.get("/", follow_redirects=True).text
    assert "://" not in page
    links = re.findall(r'(?:src|href)="(.+?)"', page)
    assert [client.head(link).status_code for link in links] == [200] * 3
