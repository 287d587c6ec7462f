"""The command itself, between DCMTK and a real Orthanc."""

import io
import json
from contextlib import ExitStack, closing

import psutil
import pydicom
import pytest

from tests.builders.dicom import BIRTH_DATE, STUDY_UID, make_series, save
from tests.builders.heads import LEFT_BALL, cropped, head_scan
from tests.builders.pacs import LOOPBACK, NodeProcess, Orthanc, free_port
from tests.builders.programs import program, run


@pytest.fixture
def started():
    for name in ("Orthanc", "storescu"):
        program(name)
    with ExitStack() as stack:
        yield lambda process: stack.enter_context(closing(process))


def slab(**tags):
    scan = cropped(head_scan(LEFT_BALL, spacing=(5.0, 2.0, 2.0)), 0, 15, 21)
    return make_series(scan.pixels, scan.affine, **tags)


def storescu(node, paths):
    sent = run("storescu", "-aec", "TUMORSENSE", LOOPBACK, node.port, *paths)
    assert sent.returncode == 0, sent.stdout


def results_in(orthanc):
    """Return the one study's objects that are not MR, by modality."""
    (study,) = orthanc.get("/studies?expand")
    assert study["MainDicomTags"]["StudyInstanceUID"] == STUDY_UID
    found = {}
    for instance in orthanc.get("/instances"):
        dataset = pydicom.dcmread(
            io.BytesIO(orthanc.api.get(f"/instances/{instance}/file").content)
        )
        found.setdefault(dataset.Modality, []).append(dataset)
    found.pop("MR", None)
    return found


def referenced(segmentation):
    return {each.ReferencedSOPInstanceUID for each in segmentation.SourceImageSequence}


def test_results_join_the_study_once_and_late_images_renew_them(started, tmp_path, ball_model):
    orthanc = started(Orthanc(tmp_path, free_port()))
    node = started(NodeProcess(tmp_path, orthanc.port, "--model", ball_model, "--quiet-seconds", 0))
    orthanc.wait_until_ready()
    assert run("echoscu", LOOPBACK, node.port).returncode == 0

    broken = slab(StudyInstanceUID="1.2.3")[0]
    broken.PixelData = broken.PixelData[:100]
    storescu(node, save(tmp_path / "broken", [broken]))
    key = node.wait_for_line(r"Study (\w+) failed, and is kept")

    (analyst,) = psutil.Process(node.process.pid).children()
    analyst.kill()  # As the system does when memory is short.

    images = slab(PatientName="Quillfeather^Zoë")
    paths = save(tmp_path / "study", images)
    for path in paths[:-1]:
        orthanc.api.post("/instances", content=path.read_bytes()).raise_for_status()
    orthanc.send_all(node.port)
    node.wait_for_line("done, [1-9]")
    first = results_in(orthanc)
    assert (first.keys(), len(first["SEG"]), len(first["SR"])) == ({"SEG", "OT", "SR"}, 1, 1)
    assert referenced(first["SEG"][0]) == {image.SOPInstanceUID for image in images[:-1]}
    assert first["SR"][0].PatientName == "Quillfeather^Zoë"

    count = len(orthanc.get("/instances"))
    orthanc.send_all(node.port)
    node.wait_for_line("done, 0 new objects")
    assert len(orthanc.get("/instances")) == count

    storescu(node, paths[-1:])
    node.wait_for_line("done, [1-9]", times=2)
    later = results_in(orthanc)
    assert sorted(len(referenced(each)) for each in later["SEG"]) == [5, 6]
    (newer,) = (each for each in later["SR"] if "PredecessorDocumentsSequence" in each)
    assert first["SR"][0].SOPInstanceUID in str(newer.PredecessorDocumentsSequence[0])

    failed = tmp_path / "spool" / "studies" / key
    assert json.loads((failed / "study.json").read_text())["cause"] in node.log
    assert len(list(failed.glob("images/*"))) == 1
    node.process.terminate()
    assert node.process.wait() == 0
    assert not [word for word in ("Quillfeather", BIRTH_DATE, "Traceback") if word in node.log]


def test_work_survives_kill_9_and_an_outage(started, tmp_path, ball_model):
    port, images = free_port(), slab()
    node = started(NodeProcess(tmp_path, port, "--model", ball_model, "--quiet-seconds", 3600))
    storescu(node, save(tmp_path / "study", images))
    node.close()  # Before the analysis.

    node = started(NodeProcess(tmp_path, port, "--model", ball_model, "--quiet-seconds", 0))
    node.wait_for_line("does not answer. Retrying")
    node.close()  # Before the delivery.

    node = started(NodeProcess(tmp_path, port, "--model", ball_model, "--quiet-seconds", 0))
    orthanc = started(Orthanc(tmp_path, port))
    node.wait_for_line("done, [1-9]")
    orthanc.wait_until_ready()
    results = results_in(orthanc)
    assert (results.keys(), len(results["SEG"]), len(results["SR"])) == ({"SEG", "OT", "SR"}, 1, 1)
    assert referenced(results["SEG"][0]) == {image.SOPInstanceUID for image in images}
    assert "analysed" not in node.log
