"""The spool, receiver, sender and loop together, stepped by hand, with no model."""

import errno
import os
from types import SimpleNamespace

import pydicom
import pytest
from pydicom import uid
from pydicom.uid import MRImageStorage
from pynetdicom import AE, evt

from tests.builders.dicom import make_series
from tests.builders.pacs import LOOPBACK, free_port
from tests.builders.terminal import wait_until
from tests.builders.volumes import phantom
from tumorsense.core.errors import TumorSenseError
from tumorsense.pacs import node, spool
from tumorsense.pacs.analyst import Results
from tumorsense.pacs.node import Node, Rules
from tumorsense.pacs.peers import Caller, Destination
from tumorsense.pacs.receiver import CANNOT_UNDERSTAND, OUT_OF_RESOURCES, Receiver
from tumorsense.pacs.spool import Spool
from tumorsense.pacs.state import History, Report

QUIET, KEEP = 30, 1000


def images(count=2, **tags):
    return make_series(phantom((count, 8, 8)), **tags)


class Site:
    """A node between a caller and an archive, on a clock that moves only when told."""

    def __init__(self, root):
        self.root, self.now, self.callers = root, 0.0, []
        self.analysed, self.stored, self.turned_down = [], [], {}
        self.histories = []
        self.archive, self.archive_port = AE("ARCHIVE"), free_port()
        self.archive.add_supported_context(MRImageStorage)

    def start(self):
        self.spool = Spool(self.root)
        self.receiver = Receiver(self.spool, "NODE", self.callers)
        self.port = self.receiver.listen(LOOPBACK, 0)
        rules = Rules("NODE", Destination("ARCHIVE", LOOPBACK, self.archive_port), QUIET, KEEP)
        self.node = Node(self.spool, rules, self.analyse, self.receiver.open_transfers)

    def stop(self):
        self.receiver.close()
        self.spool.close()

    def restart(self):
        self.stop()
        self.start()

    def open_archive(self):
        handlers = [(evt.EVT_C_STORE, self.store)]
        self.archive.start_server((LOOPBACK, self.archive_port), False, evt_handlers=handlers)

    def store(self, event):
        if event.dataset.PatientID in self.turned_down:
            return self.turned_down[event.dataset.PatientID]
        self.stored.append(event.dataset.SOPInstanceUID)
        return 0

    def analyse(self, folder, cut_off, history):
        """Give back the images themselves as the results."""
        found = {path.name: path.read_bytes() for path in folder.iterdir()}
        self.analysed.append((len(found), cut_off))
        if pydicom.dcmread(next(folder.iterdir())).PatientID == "broken":
            raise TumorSenseError("It is damaged.")
        self.histories.append(history)
        report = Report(
            file=max(found), study_id="s", result_key="", series_uid="", instance_uid=""
        )
        return Results(found, History(found=True, reports=(*history.reports, report)))

    def call(self, title="SCANNER", syntaxes=None):
        caller = AE(title)
        caller.add_requested_context(MRImageStorage, syntaxes)
        caller.add_requested_context(uid.SegmentationStorage)
        return caller.associate(LOOPBACK, self.port)

    def send(self, datasets, end="release"):
        association = self.call()
        statuses = [association.send_c_store(dataset).Status for dataset in datasets]
        getattr(association, end)()
        wait_until(lambda: not self.receiver.open_transfers())
        return statuses

    def after(self, seconds):
        self.now += seconds
        for _ in range(3):
            self.node.step()

    def kept(self):
        return list(self.root.glob("studies/*/images/*"))


@pytest.fixture
def offline(tmp_path, monkeypatch):
    site = Site(tmp_path / "spool")
    clock = SimpleNamespace(time=lambda: site.now, monotonic=lambda: site.now)
    for module in (node, spool):
        monkeypatch.setattr(module, "time", clock)
    site.start()
    yield site
    site.stop()
    site.archive.shutdown()


@pytest.fixture
def site(offline):
    offline.open_archive()
    return offline


def test_each_arrival_restarts_the_quiet_period(site):
    first, second = images()
    site.send([first])
    site.after(QUIET - 1)
    site.send([second])
    site.after(QUIET - 1)
    assert site.analysed == []
    site.after(1)
    assert site.analysed == [(2, False)]
    assert sorted(site.stored) == sorted([first.SOPInstanceUID, second.SOPInstanceUID])


def test_a_repeat_sends_nothing_twice_even_after_a_restart(site):
    study = images()
    for _ in range(2):
        site.send(study)
        site.after(QUIET)
        site.restart()
    assert (len(site.analysed), len(site.stored), len(site.kept())) == (2, 2, 2)


def test_late_images_join_a_kept_study_until_its_retention_ends(site):
    study = images(3)
    site.send(study[:2])
    site.after(QUIET)
    site.after(KEEP - 1)
    site.send(study[2:])
    site.after(QUIET)
    assert site.analysed == [(2, False), (3, False)]
    site.after(KEEP - 1)
    assert len(site.kept()) == 3
    site.after(1)
    assert list(site.root.rglob("*.dcm")) == []


def test_an_image_that_arrives_during_the_analysis_is_not_lost(site):
    first, second = images()
    analyse = site.analyse

    def interrupted(*args):
        results = analyse(*args)
        if len(results.files) == 1:
            site.send([second])
        return results

    site.analyse = interrupted
    site.restart()
    site.send([first])
    site.after(QUIET)
    assert site.stored == []
    site.after(QUIET)
    assert len(site.stored) == 2


def test_a_broken_transfer_counts_as_cut_off_until_one_is_finished(site):
    study = images()
    site.send(study[:1], end="abort")
    site.restart()
    site.after(QUIET)
    site.send(study)
    site.after(QUIET)
    assert site.analysed == [(1, True), (2, False)]


def test_a_later_release_ends_a_broken_transfer_only_by_taking_up_its_series(site):
    pre, post = images(), images(3)
    site.send([*pre, *post[:2]], end="abort")
    for unrelated in (pre, images(), post[:1]):
        site.send(unrelated)
        site.after(QUIET)
    site.send(post[2:])
    site.after(QUIET)
    assert [cut_off for _, cut_off in site.analysed] == [True, True, True, False]


def test_one_callers_release_does_not_finish_anothers_share_of_a_series(site):
    first, second, third = images(3)
    slow, quick = site.call(), site.call()
    for caller, image in [(slow, first), (quick, second), (slow, third)]:
        caller.send_c_store(image)
    quick.release()
    slow.abort()
    site.after(QUIET + 60)
    assert site.analysed == [(3, True)]


@pytest.mark.parametrize(
    ("offer", "taken"),
    [
        ([uid.JPEGBaseline8Bit, uid.MPEG2MPML, uid.ImplicitVRLittleEndian], 2),
        ([uid.JPEG2000, uid.JPEGLSLossless, uid.ExplicitVRLittleEndian], 1),
        ([uid.MPEG2MPML, uid.JPEG2000], 1),
        ([uid.MPEG2MPML], 0),
    ],
)
def test_a_lossless_transfer_syntax_that_we_decode_is_preferred(site, offer, taken):
    association = site.call(syntaxes=offer)
    assert association.accepted_contexts[0].transfer_syntax == [offer[taken]]
    association.release()


def test_an_archive_without_segmentation_storage_gets_the_rest_and_expires(site, monkeypatch):
    site.send(images(1, SOPClassUID=uid.SegmentationStorage) + images())
    # The node's setting is global, so it would make this archive take everything too.
    monkeypatch.setattr("pynetdicom._config.UNRESTRICTED_STORAGE_SERVICE", False)
    site.after(QUIET)
    (entry,) = site.spool.entries("done")
    assert "does not support Segmentation Storage" in entry.cause
    assert len(site.stored) == 2
    site.after(KEEP)
    assert list(site.root.rglob("*.dcm")) == []


@pytest.mark.parametrize(("status", "patience"), [(0xA900, 0), (OUT_OF_RESOURCES, 86_400)])
def test_results_that_the_archive_will_not_take_fail_and_expire(site, status, patience):
    site.turned_down["P-0001"] = status
    site.send(images())
    site.after(QUIET)
    site.after(patience)
    (entry,) = site.spool.entries("failed")
    assert f"0x{status:04X}" in entry.cause
    site.after(KEEP)
    assert site.kept() == []


def test_a_rejected_call_gives_its_reason_and_a_restart_tries_again(site):
    site.archive.require_calling_aet = ["OTHER"]
    site.send(images())
    site.after(QUIET)
    assert "Calling AE title not recognised" in site.spool.entries("failed")[0].cause
    site.archive.require_calling_aet = []
    site.restart()
    site.node.retry_refused()
    assert (len(site.stored), len(site.spool.entries("done"))) == (2, 1)


def test_a_nearly_full_disk_takes_the_rest_of_a_study_and_no_new_one(site, monkeypatch):
    first, second = images()
    site.send([first])
    disk = SimpleNamespace(total=10**12, free=10**9)
    monkeypatch.setattr("shutil.disk_usage", lambda _: disk)
    assert site.send([second, *images(1, StudyInstanceUID="1.2.3")]) == [0, OUT_OF_RESOURCES]
    disk.free = 10**8
    assert site.send(images(1)) == [OUT_OF_RESOURCES]
    site.after(QUIET)
    assert site.analysed == [(2, True)]


def test_history_outlasts_the_images_and_lists_only_delivered_reports(offline):
    offline.send(images(1))
    offline.after(QUIET)
    offline.open_archive()
    offline.send(images(1))
    offline.after(QUIET)
    offline.after(KEEP)
    assert offline.kept() == []
    offline.restart()
    offline.send(images(1))
    offline.after(QUIET)
    seen = [(history.found, len(history.reports)) for history in offline.histories]
    assert seen == [(False, 0), (True, 0), (True, 1)]


def test_a_caller_that_is_still_connected_gets_more_time(site):
    association = site.call()
    association.send_c_store(images()[0])
    site.after(QUIET)
    assert site.analysed == []
    site.after(60)
    assert site.analysed == [(1, True)]
    association.release()


def test_an_image_is_acknowledged_only_once_it_is_synced(site, monkeypatch):
    synced, fsync = set(), os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: (fsync(file), synced.add(os.fstat(file).st_ino)))
    association = site.call()
    assert association.send_c_store(images()[0]).Status == 0
    (path,) = site.kept()
    assert {each.stat().st_ino for each in (path, *path.parents[:3])} <= synced
    association.release()


def test_a_full_disk_turns_an_image_away_and_the_study_counts_as_cut_off(site, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    first, second = images()
    association = site.call()
    association.send_c_store(first)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert association.send_c_store(second).Status == OUT_OF_RESOURCES
    association.release()
    site.after(QUIET + 60)
    assert site.analysed == [(1, True)]


def test_results_wait_out_an_outage_longer_than_the_retention(offline):
    offline.send(images())
    offline.after(QUIET)
    offline.after(10 * KEEP)
    (entry,) = offline.spool.entries("sending")
    assert "does not answer" in entry.cause
    offline.open_archive()
    offline.after(30)
    assert (len(offline.stored), len(offline.analysed)) == (2, 1)


def test_results_that_are_turned_down_hold_back_no_other_study(site):
    site.turned_down["unwanted"] = OUT_OF_RESOURCES
    site.send(images(PatientID="unwanted", StudyInstanceUID="1.2.3") + images(1))
    site.after(QUIET)
    assert len(site.stored) == 1
    assert "status 0xA700" in site.spool.entries("sending")[0].cause
    site.turned_down.clear()
    site.after(30)
    assert len(site.stored) == 3


def test_a_failed_study_is_kept_with_its_cause_until_it_expires(site):
    site.send(images(PatientID="broken", StudyInstanceUID="1.2.3") + images(1))
    site.after(QUIET)
    site.restart()
    site.after(KEEP - 1)
    (entry,) = site.spool.entries("failed")
    assert (entry.study_uid, entry.cause) == ("1.2.3", "It is damaged.")
    assert (len(site.stored), len(site.kept()), len(site.analysed)) == (1, 3, 2)
    site.after(1)
    assert site.kept() == []


def test_a_damaged_result_fails_its_study_and_not_the_node(offline):
    offline.send(images(1))
    offline.after(QUIET)
    next(offline.root.glob("studies/*/outbox/*")).write_bytes(b"damaged")
    offline.after(30)
    assert "InvalidDicomError" in offline.spool.entries("failed")[0].cause


def test_its_own_output_is_accepted_and_dropped(site):
    assert site.send(images(Manufacturer="TumorSense")) == [0, 0]
    site.after(QUIET)
    assert (site.kept(), site.analysed) == ([], [])


@pytest.mark.filterwarnings("ignore:Invalid value for VR")
def test_a_uid_is_never_a_path(site, tmp_path):
    (image,) = images(1, StudyInstanceUID="../../study", SOPInstanceUID="../../../../image")
    assert site.send([image]) == [0]
    (path,) = site.kept()
    assert pydicom.dcmread(path).StudyInstanceUID == "../../study"
    assert list(tmp_path.iterdir()) == [site.root]
    assert not [p for p in site.root.rglob("*") if p.stem == "image" or p.name == "study"]


def test_an_image_of_no_study_is_turned_away(site):
    assert site.send(images(1, StudyInstanceUID="")) == [CANNOT_UNDERSTAND]
    assert site.kept() == []


def test_only_listed_callers_get_in(site):
    site.callers += [Caller.parse("PACS@127.0.0.0/8"), Caller.parse("FAR@192.0.2.1")]
    assert site.call("OTHER").is_rejected
    assert site.call("FAR").is_rejected
    association = site.call("PACS")
    assert association.send_c_store(images()[0]).Status == 0
    association.release()


@pytest.mark.parametrize("text", ["{", '{"key": "", "unfinished": true}'])
def test_a_damaged_record_or_an_unfinished_one_of_version_0_1_counts_as_cut_off(site, text):
    site.send(images())
    next(site.root.glob("studies/*/study.json")).write_text(text)
    site.restart()
    site.after(QUIET)
    assert site.analysed == [(2, True)]


def test_two_nodes_share_neither_a_spool_nor_a_port(site):
    with pytest.raises(TumorSenseError, match="Another node is using"):
        Spool(site.root)
    with pytest.raises(TumorSenseError, match="Cannot listen"):
        Receiver(site.spool, "NODE", []).listen(LOOPBACK, site.port)
