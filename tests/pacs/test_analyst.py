"""What the node makes of a study over time. The worker's tasks run in this process."""

import io
from types import SimpleNamespace

import pydicom
import pytest

from tests.builders.dicom import make_series, save
from tests.builders.heads import LEFT_BALL, ball_analyzer, head_scan
from tumorsense.pacs.analyst import analyse
from tumorsense.pacs.state import History
from tumorsense.workers.pool import WorkerError

SPACING = (5.0, 3.0, 3.0)


def series(*balls, sequence="t1c", **tags):
    scan = head_scan(*balls, spacing=SPACING, sequence=sequence)
    names = {"t1c": {"ContrastBolusAgent": "Gadovist"}, "flair": {"SeriesDescription": "FLAIR"}}
    return make_series(scan.pixels, scan.affine, **names[sequence] | tags)


@pytest.fixture(scope="module")
def healthy():
    return series(sequence="flair", SeriesNumber=1)


class Study:
    def __init__(self, folder):
        self.folder, self.history, self.analyzer = folder, History(), ball_analyzer()
        self.pool = SimpleNamespace(call=lambda name, task, *args: task(self.analyzer, *args))

    def receive(self, images, unfinished=False):
        """Return the report, if there is one, and set `text` to its words."""
        save(self.folder, images)
        files, self.history = analyse(self.pool, False, self.folder, unfinished, self.history)
        objects = [pydicom.dcmread(io.BytesIO(content)) for content in files.values()]
        report = next((each for each in objects if each.Modality == "SR"), None)
        elements = report.iterall() if report else ()
        self.text = " ".join(each.value for each in elements if each.keyword == "TextValue")
        return report

    def expire(self):
        for path in self.folder.iterdir():
            path.unlink()

    @property
    def cleared(self):
        assert self.history.reports[-1].cleared == ("No tumour found" in self.text)
        return self.history.reports[-1].cleared


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path / "images")


def replaced(report):
    documents = report.get("PredecessorDocumentsSequence", ())
    return [
        instance.ReferencedSOPInstanceUID
        for document in documents
        for one in document.ReferencedSeriesSequence
        for instance in one.ReferencedSOPSequence
    ]


def test_a_later_series_gives_a_report_that_names_the_one_it_replaces(study, healthy):
    first = study.receive(healthy)
    assert study.cleared
    assert (replaced(first), "Series 1" in study.text) == ([], True)
    second = study.receive(series(LEFT_BALL, SeriesNumber=2))
    assert "meningioma" in study.text
    assert "Series 2" in study.text
    assert replaced(second) == [first.SOPInstanceUID]
    assert study.receive([]).SOPInstanceUID == second.SOPInstanceUID

    study.expire()
    third = study.receive(healthy)
    assert not study.cleared
    assert "earlier analysis of this study had a finding" in study.text
    assert replaced(third) == [second.SOPInstanceUID]


def test_an_answer_that_returns_is_a_new_report(study, healthy):
    first = study.receive(healthy)
    second = study.receive([], unfinished=True)
    assert not study.cleared
    assert "was not finished" in study.text
    third = study.receive([])
    assert study.cleared
    assert third.SOPInstanceUID != first.SOPInstanceUID
    assert replaced(third) == [second.SOPInstanceUID]


@pytest.mark.parametrize(
    ("sequence", "arrived"),
    [("t1c", slice(1)), ("t1c", slice(5)), ("flair", slice(14, 19)), ("flair", slice(0, None, 2))],
    ids=str,
)
def test_a_series_that_is_still_arriving_prevents_clearing(study, healthy, sequence, arrived):
    study.receive([*healthy, *series(sequence=sequence, SeriesNumber=2)[arrived]])
    assert not study.cleared
    assert "Series 2" in study.text


def test_a_missing_slice_prevents_clearing_and_a_finding_stands(study, healthy):
    study.receive(healthy[:20] + healthy[21:])
    assert not study.cleared
    study.receive(series(LEFT_BALL, SeriesNumber=2), unfinished=True)
    assert "meningioma" in study.text
    assert "was not finished" not in study.text


@pytest.mark.parametrize("cut", [0, 100])
def test_an_unreadable_image_raises_a_doubt_and_a_second_copy_does_not(study, healthy, cut):
    *_, last, copy = save(study.folder, [*healthy, healthy[-1]])
    for path in (last, copy):
        path.write_bytes(path.read_bytes()[: -cut or None])
    study.receive([])
    assert study.cleared == (not cut)


def test_an_all_clear_is_withdrawn_when_later_images_crash_the_worker(study, healthy):
    first, call = study.receive(healthy), study.pool.call

    def crash_on_pixels(name, task, *args):
        if task.__name__ == "_analyse":
            raise WorkerError("The study crashed the decoder.")
        return call(name, task, *args)

    study.pool.call = crash_on_pixels
    assert replaced(study.receive(series(SeriesNumber=2))) == [first.SOPInstanceUID]
    assert "Not analysed" in study.text
    with pytest.raises(WorkerError):
        study.receive([])


def test_a_stray_object_after_expiry_replaces_no_report(study):
    study.receive(series(LEFT_BALL))
    study.expire()
    assert study.receive(series(Modality="CT")[:1]) is None
