"""Resuming, through `start_run`, with a stand-in for the workers."""

import csv
import json
import os
import shutil
from concurrent.futures import Future
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.builders.dicom import write_series
from tests.builders.models import FORMAT_1
from tests.builders.terminal import write_pictures
from tests.builders.volumes import make_affine, phantom, write_volume
from tumorsense.batch.job import Job
from tumorsense.batch.run import JOURNAL, start_run
from tumorsense.batch.stream import Runner
from tumorsense.core.errors import TumorSenseError
from tumorsense.models.folder import read_spec
from tumorsense.workers.pool import LoadedModel
from tumorsense.writers.records import error_record

TABLE, LINES = Path("t.csv"), Path("out", JOURNAL)
RELEASED = Path(__file__).with_name("released")  # As version 0.1.0 wrote them, for `in/`.
either_file = pytest.mark.parametrize("file", [TABLE, LINES], ids=["csv", "jsonl"])


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_pictures(tmp_path / "in", ["a.png", "b.png", "c.png"])
    return tmp_path


def started(file, paths=("in",), resume=True, model="m", **options):
    def submit(item):
        reason = f"It has {len(item.files)} files, or so."
        fields = {"status": "uncertain", "concerns": ["unread_series"] * bool(item.unread)}
        future = Future()
        future.set_result(error_record(item.name, reason, model, item) | fields)
        return future

    runner = Runner(LoadedModel(model, read_spec(FORMAT_1)), 1, submit)
    is_table = file.suffix == ".csv"
    return start_run(
        list(map(str, paths)),
        Job(out=None if is_table else file.parent, **options),
        lambda single: nullcontext(runner),
        csv=file if is_table else None,
        resume=resume,
        on_skip=lambda _: None,
        on_earlier=lambda _: None,
    )


def done(file, *args, **options):
    """Run, and return the paths of the scans that were analysed."""
    with started(file, *args, **options) as run:
        return [record["path"] for _, record in run.results()]


def rows(file):
    with file.open(newline="", encoding="utf-8") as lines:
        return list(csv.DictReader(lines) if file.suffix == ".csv" else map(json.loads, lines))


def column(file, name="path"):
    return [row[name] for row in rows(file)]


def backup(file):
    return file.with_suffix(f".1{file.suffix}")


def add_series(folder="in/study", **tags):
    write_series(Path(folder), phantom((2, 8, 8)), **tags)


@either_file
@given(st.lists(st.text("a=',\" é脳", min_size=1), min_size=1, unique=True), st.floats(0, 1))
def test_a_file_cut_at_any_byte_resumes_to_the_same_bytes(file, names, share):
    with TemporaryDirectory() as folder:
        path = Path(folder, file)
        done(path, names)
        whole = path.read_bytes()
        path.write_bytes(whole[: int(share * len(whole))])
        done(path, names)
        assert path.read_bytes() == whole


@either_file
def test_nothing_is_redone_or_set_aside_while_nothing_changes(file, home):
    write_pictures(home / "in", ['two\nlines, "quoted".png'])
    add_series()
    done(file, ["."])
    before = file.read_bytes()
    assert done(file, [home]) == []
    assert (file.read_bytes(), backup(file).exists()) == (before, False)


@either_file
def test_a_study_that_has_grown_gets_a_new_row_in_place_of_its_old_one(file):
    add_series()
    done(file)
    before = file.read_bytes()
    add_series(SeriesNumber=2)
    assert done(file) == ["in"]
    assert column(file) == ["in/a.png", "in/b.png", "in/c.png", "in"]
    assert column(file, "reason")[-1].startswith("It has 4 files")
    assert backup(file).read_bytes() == before


@either_file
def test_a_lone_volume_loses_its_row_when_it_becomes_part_of_a_study(file, home):
    for name in ("s9_t1", "s9_t1ce"):
        write_volume(home / f"case/{name}.nii.gz", phantom((2, 8, 8)), make_affine())
        done(file, ["case"])
    assert column(file, "reason") == ["It has 2 files, or so."]


@either_file
def test_a_new_patient_whose_files_sort_first_is_done_and_each_is_listed_once(file):
    add_series("pair", PatientID="old", StudyInstanceUID="1.2")
    for path in list(Path("pair").iterdir()):
        path.rename(path.with_name(f"Z{path.name}"))
    done(file, ["pair"])
    add_series("pair", PatientID="new", StudyInstanceUID="1.1")
    done(file, ["pair"])
    assert len(set(column(file, "study_id"))) == len(set(column(file))) == len(rows(file)) == 2


@either_file
def test_a_changed_file_is_redone_and_one_that_is_gone_keeps_its_row(file):
    done(file)
    os.utime("in/a.png", (0, 0))
    Path("in/b.png").unlink()
    assert done(file) == ["in/a.png"]
    assert column(file) == ["in/b.png", "in/c.png", "in/a.png"]


@either_file
def test_another_folders_file_of_the_same_name_is_another_scan(file, home, monkeypatch):
    shutil.copytree(home / "in", home / "other")
    for folder, expected in [("in", ["a.png"]), ("other", ["a.png"]), ("in", []), ("other", [])]:
        monkeypatch.chdir(home / folder)
        assert done(home / file, ["a.png"]) == expected
    assert column(home / file) == ["a.png", "a.png"]


@either_file
@pytest.mark.parametrize(
    "change", [{"series": "2"}, {"dicom": True}, {"identify": True}, {"model": "other"}], ids=str
)
def test_other_options_or_another_model_redo_every_row(file, change):
    first = done(file)
    assert done(file, **change) == first == column(file)


def test_asking_for_reports_redoes_the_rows_and_leaving_them_out_does_not():
    first = done(LINES)
    assert (done(LINES, report=True), done(LINES), column(LINES)) == (first, [], first)


@either_file
def test_the_error_for_a_missing_folder_goes_once_it_holds_scans(file, home):
    done(file, ["late"])
    write_pictures(home / "late/sub", ["a.png"])
    done(file, ["late"])
    assert column(file) == ["late/sub/a.png"]


@either_file
def test_a_study_read_in_part_still_counts_after_resuming(file):
    add_series()
    Path("in/study/IM0002").touch()
    done(file)
    with started(file) as run:
        assert (list(run.results()), run.unread) == ([], 1)


@either_file
def test_results_of_the_released_version_are_redone_with_nothing_lost(file):
    file.parent.mkdir(exist_ok=True)
    shutil.copy(RELEASED / file.name, file)
    old = rows(file)
    Path("in/c.png").unlink()
    assert done(file) == ["in/a.png", "in/b.png"]
    assert column(file) == ["in/c.png", "in/a.png", "in/b.png"]
    assert old[-1].items() <= rows(file)[0].items()
    assert rows(backup(file)) == old


@either_file
@pytest.mark.parametrize("row", [1, 3])
def test_a_stray_quote_is_named_and_changes_nothing(file, row):
    done(file)
    lines = file.read_bytes().splitlines(keepends=True)
    number = row + (file == TABLE)
    lines[number - 1] = b'"' + lines[number - 1]
    file.write_bytes(b"".join(lines))
    with pytest.raises(TumorSenseError, match=f"damaged row at line {number}"):
        done(file)
    assert file.read_bytes() == b"".join(lines)


def test_an_edited_row_is_redone_and_the_edit_is_kept_in_the_backup():
    done(TABLE)
    TABLE.write_bytes(
        TABLE.read_bytes().replace(b"c.png,uncertain,", b'c.png,uncertain,5" x').strip()
    )
    assert done(TABLE) == ["in/c.png"]
    assert column(backup(TABLE), "label") == ["", "", '5" x']


def test_a_table_saved_with_a_mark_and_other_line_ends_still_resumes():
    done(TABLE)
    before = TABLE.read_bytes()
    TABLE.write_bytes(b"\xef\xbb\xbf" + before.replace(b"\r\n", b"\n").strip())
    TABLE.chmod(0o600)
    assert done(TABLE) == []
    assert (TABLE.read_bytes(), TABLE.stat().st_mode & 0o777) == (before, 0o600)


def test_a_column_of_the_users_own_is_named_and_left_alone():
    done(TABLE)
    TABLE.write_bytes(edited := TABLE.read_bytes().replace(b"\r\n", b",note\r\n"))
    with pytest.raises(TumorSenseError, match="has the column 'note'"):
        done(TABLE)
    assert TABLE.read_bytes() == edited


@either_file
def test_starting_anew_keeps_each_earlier_run(file):
    for name in "abc":
        done(file, [f"in/{name}.png"], resume=False)
    kept = sorted(file.parent.glob(f"{file.stem}*{file.suffix}"))
    assert [column(path) for path in kept] == [["in/a.png"], ["in/b.png"], ["in/c.png"]]


@either_file
@pytest.mark.parametrize("resume", [False, True])
def test_two_runs_cannot_write_one_file(file, resume):
    with started(file) as running:
        list(running.results())
        with pytest.raises(TumorSenseError, match="Another run"):
            done(file, resume=resume)
    assert (len(rows(file)), backup(file).exists()) == (3, False)


def test_a_table_of_the_users_own_is_left_alone():
    TABLE.write_text("path,label\na.png,glioma\n")
    with pytest.raises(TumorSenseError, match="not a table of results"):
        done(TABLE, resume=False)
    assert TABLE.read_text() == "path,label\na.png,glioma\n"
