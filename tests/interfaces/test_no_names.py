"""Nothing that an interface writes names a DICOM patient, wherever the name was put."""

import base64
import gzip
import html
import io
import re
import zipfile
from urllib.parse import unquote

import pydicom
import pytest
from distributed import LocalCluster
from PIL import ImageDraw

from tests.builders import interfaces
from tests.builders.dicom import write_series
from tests.builders.heads import LEFT_BALL, head_scan
from tumorsense.writers import figure

PATIENTS = {
    "Okonkwo^Ada": ("MRN-4471902", "19511230", [LEFT_BALL]),
    "Müller^Jürgen": ("MRN-8823015", "19640708", []),
}
SECRETS = re.compile(
    r"okonkwo|m(ü|ue|u)ller|j(ü|ue|u)rgen|4471902|8823015|(?<!\d)(1951-?12-?30|1964-?07-?08)",
    re.IGNORECASE,
)
FILING_TAGS = "PatientName", "PatientID", "PatientBirthDate"


def write_archive(home):
    """Two patients in a folder named after one, with names in free text and stray files."""
    folder = home / "Okonkwo_Ada_19511230"
    for number, (name, (identifier, born, balls)) in enumerate(PATIENTS.items()):
        scan = head_scan(*balls, spacing=(6.0, 3.0, 3.0))
        own = folder / f"{name.partition('^')[0]} {identifier}"
        text = f"{name.upper()} {identifier} {born[:4]}-{born[4:6]}-{born[6:]}"
        tags = dict(zip(FILING_TAGS, (name, identifier, born), strict=True))
        tags |= {"StudyInstanceUID": f"1.2.{number}", "ContrastBolusAgent": text}
        tags |= dict.fromkeys(["StudyDescription", "ProtocolName", "ImageComments"], text)
        write_series(own, scan.pixels, scan.affine, SeriesDescription=f"T1 {text}", **tags)
        tags |= {"SeriesNumber": 2, "SeriesDescription": f"FLAIR {text}"}
        for path in write_series(own, scan.pixels[:2], scan.affine, **tags):
            path.write_bytes(path.read_bytes()[:-100])
        (own / "Letter to Mueller and OKONKWOA 1951-12-30.txt").write_text("Dear colleague")
    (folder / "Okonkwo referral.txt").write_text("Dear colleague")
    return folder


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    return write_archive(tmp_path_factory.mktemp("in"))


def texts(content):
    """Yield all the text in a file, however it is packed or escaped."""
    if content.startswith(b"\x1f\x8b"):
        yield from texts(gzip.decompress(content))
    elif content.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(content)) as packed:
            for name in packed.namelist():
                yield from (name, *texts(packed.read(name)))
    elif content[128:132] == b"DICM":
        dataset = pydicom.dcmread(io.BytesIO(content))
        for keyword in FILING_TAGS:
            delattr(dataset, keyword)
        yield from (f"{each.value}" for each in dataset.iterall() if each.VR != "SQ")
    else:
        text = content.decode(errors="ignore")
        yield html.unescape(unquote(text.replace("\\u00fc", "ü").replace("\\u00dc", "Ü")))
        for embedded in re.findall(r";base64,([\w+/=]+)", text):
            yield from texts(base64.b64decode(embedded))


def leaks(output):
    found = {}
    for name, content in output.files.items():
        if words := {hit[0] for text in (name, *texts(content)) for hit in SECRETS.finditer(text)}:
            found[name] = words
    return found


def without_paths(output):
    """Blank the `path` key of the JSON lines and the first column of the table."""
    key, cell = rb'"path": "[^"]*"', rb"(?m)^[^,]*"
    exempt = {"stdout": key, "out/tumorsense.jsonl": key, "table.csv": cell}
    blanked = {name: re.sub(exempt[name], b"", output.files[name]) for name in exempt}
    return output._replace(files=output.files | blanked)


def spy(function, seen):
    def watched(*args, **kwargs):
        seen.extend(each for each in (*args, *kwargs.values()) if isinstance(each, str))
        return function(*args, **kwargs)

    return watched


@pytest.mark.parametrize("interface", ["python", "http", "pacs", "app"])
def test_no_byte_or_file_name_names_a_patient(archive, ball_model, tmp_path, interface):
    output = getattr(interfaces, f"through_{interface}")(archive, ball_model, tmp_path)
    assert len(output.files) > 6
    assert leaks(output) == {}


@pytest.fixture(scope="module")
def predicted(archive, ball_model, tmp_path_factory):
    return interfaces.through_predict(archive, ball_model, tmp_path_factory.mktemp("predicted"))


def test_predict_names_a_patient_only_in_its_path(predicted):
    assert leaks(predicted).keys() == {"stdout", "out/tumorsense.jsonl", "table.csv"}
    assert leaks(without_paths(predicted)) == {}
    for key in ("study_id", "subject"):
        assert len({record[key] for record in predicted.records} - {None}) == len(PATIENTS)


def test_no_name_is_drawn_into_a_picture(archive, ball_model, tmp_path, monkeypatch):
    drawn = []
    monkeypatch.setattr(ImageDraw.ImageDraw, "text", spy(ImageDraw.ImageDraw.text, drawn))
    figure._line.cache_clear()  # Or lines that an earlier test drew would go unseen.
    output = interfaces.through_python(archive, ball_model, tmp_path)
    assert all(record["study_id"] in "".join(drawn) for record in output.records)
    assert not SECRETS.search("".join(drawn))


def test_identify_adds_the_patient_id_path_and_free_text(archive, ball_model, tmp_path):
    output = interfaces.through_http(archive, ball_model, tmp_path, identify=True)
    assert {"MRN-4471902", "MRN-8823015"} == {
        record["identifiers"]["patient_id"] for record in output.records
    }
    assert {"Okonkwo", "4471902", "1951-12-30"} <= leaks(output)["2/report"]


def test_a_cluster_with_another_key_gives_the_clients_codes(
    predicted, archive, ball_model, tmp_path
):
    here = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=1, env={"TUMORSENSE_SUBJECT_KEY": "other"}, **here) as cluster:
        options = "--scheduler", cluster.scheduler_address
        output = interfaces.through_predict(archive, ball_model, tmp_path, *options)
    assert output.records == predicted.records
    assert output.files.keys() == predicted.files.keys()
    assert leaks(without_paths(output)) == {}
