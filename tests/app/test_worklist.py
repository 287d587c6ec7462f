"""Adding, grouping, removing and keeping scans, through the app's routes."""

import time
from unittest.mock import patch

import pytest

from tests.builders.app import Visitor
from tests.builders.dicom import write_series
from tests.builders.heads import LEFT_BALL, head_scan
from tests.builders.uploads import SPACING, picture, series, study, volume
from tests.builders.volumes import phantom
from tumorsense.app import room as room_module
from tumorsense.app import tasks
from tumorsense.app.settings import shared_room
from tumorsense.app.storage import MEGABYTE
from tumorsense.workers.pool import WorkerError

TUMOR, CLEAR = picture(), picture(tumor=False)
HEALTHY, ILL = head_scan(spacing=SPACING), head_scan(LEFT_BALL, spacing=SPACING)


def answers(rows):
    return [(row["name"], row["label"]) for row in rows]


def stored():
    return [path for path in shared_room().storage.folder.iterdir() if path.name.isdecimal()]


def test_each_state_has_its_word_and_its_reason(visitor, tmp_path):
    (ct,) = write_series(tmp_path, phantom()[:1], Modality="CT")
    files = {"a.png": TUMOR, "b.png": picture(bright=720), "c.png": b"", "d": ct.read_bytes()}
    rows = {row["statusWord"]: row for row in visitor.add(files)}
    assert rows["Confident"]["summary"] == "Tumour found, most like meningioma"
    assert "not sure" in visitor.detail(rows["Uncertain"])["reasons"][0]
    assert visitor.detail(rows["Error"])["reasons"] == ["c.png is empty."]
    assert "CT" in visitor.detail(rows["Refused"])["reasons"][0]
    assert "were not read" in visitor.send("GET", f"cases/{rows['Refused']['id']}/scan").text


def test_loose_sequences_are_one_study_and_strays_are_skipped(visitor):
    files = {f"case_{name}.nii.gz": volume(LEFT_BALL) for name in ("t1", "t1ce", "t2", "flair")}
    (row,) = visitor.add(files | {"notes.txt": b"Not a scan"})
    detail = visitor.detail(row)
    assert len(detail["series"]) == 4
    skipped = visitor.ask("GET", "list").json()["skipped"]["first"] + detail["skipped"]["first"]
    assert "notes.txt" in [what for what, _ in skipped]


def test_adding_and_removing_keep_the_order_and_the_names(visitor):
    visitor.add({"z.png": TUMOR})
    visitor.add({"folder/a.png": CLEAR, "folder/b.png": TUMOR})
    rows = visitor.add({"z.png": CLEAR})
    names = ["z.png", "folder/a.png", "folder/b.png", "upload (2)/z.png"]
    assert answers(rows) == list(zip(names, ["meningioma", "no_tumor"] * 2, strict=True))
    visitor.ask("DELETE", f"cases/{rows[0]['id']}")
    assert visitor.add({"folder/a.png": CLEAR}) == rows[1:]
    assert answers(visitor.add({"z.png": TUMOR})) == answers([*rows[1:], rows[0]])


def test_a_removed_error_stays_removed(visitor):
    kept, broken = visitor.add({"a.png": TUMOR, "b.png": b""})
    visitor.ask("DELETE", f"cases/{broken['id']}")
    assert [row["name"] for row in visitor.add({"c.png": CLEAR})] == [kept["name"], "c.png"]


def test_a_series_that_comes_later_joins_its_study_and_ends_the_all_clear(visitor):
    (before,) = visitor.add(series("study", HEALTHY))
    assert before["label"] == "no_tumor"
    (after,) = visitor.add(series("study", ILL, 2))
    assert (after["id"], after["label"]) == (before["id"], "meningioma")
    stale = visitor.send("PUT", f"cases/{after['id']}/review", label="no_tumor", revision=0)
    assert "analysed again" in stale.text


def test_a_review_is_not_lost_when_its_study_grows(visitor):
    (before,) = visitor.add(series("study", HEALTHY))
    visitor.change(before, "PUT", "review", label="no_tumor")
    kept, grown = visitor.add(series("study", ILL, 2))
    assert (kept["id"], kept["reviewed"], grown["label"]) == (before["id"], True, "meningioma")
    assert "see the newer row" in kept["facts"][-1]


def test_looking_at_a_series_changes_nothing_and_analysing_it_alone_is_marked(visitor):
    (row,) = visitor.add(study())
    record, detail = visitor.record(row), visitor.detail(row)
    assert row["facts"] == ["2024-01-02", f"Study {record['study_id']}"]
    (other,) = (each["key"] for each in detail["series"] if each["key"] != detail["shown"])
    assert visitor.layer(row, "scan", series=other)[0].shape == (82, 100, 34)
    visitor.ask("POST", f"cases/{row['id']}/alone", series=other)
    same, alone = visitor.rows()
    assert (same, visitor.record(same)) == (row, record)
    assert alone["label"] == "no_tumor"
    assert "One series alone" in alone["facts"]
    assert "not the study's answer" in visitor.detail(alone)["reasons"][-1]


def test_a_visitor_reaches_only_their_own_scans(visitor, client):
    (row,), other = visitor.add({"a.png": TUMOR}), Visitor(client)
    assert other.rows() == []
    assert answers(other.add({"a.png": CLEAR})) == [("a.png", "no_tumor")]
    for method, what in ("GET", ""), ("GET", "/scan"), ("GET", "/files/report"), ("DELETE", ""):
        assert other.send(method, f"cases/{row['id']}{what}").status_code == 404
    assert client.get("list").status_code == 400
    other.ask("DELETE", "list")
    assert visitor.rows() == [row]


def test_a_list_expires_with_all_its_files(visitor):
    visitor.add({"a.png": TUMOR})
    visitor.ask("PUT", f"uploads/{visitor.ask('POST', 'uploads').json()['id']}", CLEAR, name="b")
    for hours, rows in (11.9, 1), (24, 0):
        with patch.object(room_module, "time", return_value=time.time() + 3600 * hours):
            shared_room().expire()
            assert len(visitor.rows()) == rows
    assert not stored()


def test_one_limit_holds_for_all_visitors_and_costs_nobody_their_list(visitor, client):
    rows, other, storage = visitor.add({"a.png": TUMOR}), Visitor(client), shared_room().storage
    with patch.object(storage, "_left", MEGABYTE):
        assert other.send("POST", "uploads", megabytes=2).status_code == 413
        upload = f"uploads/{other.ask('POST', 'uploads').json()['id']}"
        refusal = other.send("PUT", upload, bytes(2 * MEGABYTE), name="large.nii")
    assert "4,000 MB for all visitors" in refusal.text
    assert visitor.rows() == rows
    visitor.ask("DELETE", f"cases/{rows[0]['id']}")
    assert not stored()


def test_a_scan_that_made_room_in_memory_returns_as_it_was_without_the_model(visitor, monkeypatch):
    first, second = visitor.add({"a.png": TUMOR, "b.png": CLEAR})
    labels = visitor.layer(first, "labels")[0]
    detail = visitor.paint(first, labels == 0, 1)
    monkeypatch.setattr(room_module, "OPEN_BYTES", 1)
    monkeypatch.setattr(shared_room().pool, "call", None)
    visitor.detail(second)
    assert len(shared_room()._open) == 1
    assert visitor.detail(first) == detail
    assert visitor.layer(first, "labels")[0].all()


@pytest.mark.parametrize(
    ("error", "reason"),
    [
        (WorkerError("It crashed."), "It crashed."),
        (MemoryError, "It met an unexpected MemoryError."),
    ],
)
def test_a_failure_costs_only_its_own_scan(visitor, monkeypatch, error, reason):
    call = shared_room().pool.call

    def failing(name, task, *args):
        if task is tasks.analyze and name == "a.png":
            raise error
        return call(name, task, *args)

    monkeypatch.setattr(shared_room().pool, "call", failing)
    failed, analysed = visitor.add({"a.png": TUMOR, "b.png": CLEAR})
    assert (failed["summary"], analysed["label"]) == (reason, "no_tumor")
