import errno
from pathlib import Path

import pytest

from tumorsense.core.errors import TumorSenseError
from tumorsense.writers.overwrite import write_report


def write(out, version, kind="audit", size=1):
    tables = {"a.csv": f"a{version}", "b.csv": f"b{version}" * size}
    write_report(out, kind, f"<p>{version}</p>", tables, out.parent / "data")


def contents(out):
    return {path.name: path.read_bytes() for path in out.iterdir()}


def test_an_untouched_report_is_replaced_and_a_repeat_changes_nothing(tmp_path):
    write(tmp_path, 1)
    first = contents(tmp_path)
    write(tmp_path, 1)
    assert contents(tmp_path) == first
    write(tmp_path, 2)
    assert contents(tmp_path)["b.csv"] == b"b2"


def test_an_edited_table_or_another_kind_of_report_is_kept(tmp_path):
    write(tmp_path, 1)
    with pytest.raises(TumorSenseError, match="not as an earlier evaluation"):
        write(tmp_path, 2, "evaluation")
    (tmp_path / "a.csv").write_text("mine")
    with pytest.raises(TumorSenseError, match=r"a\.csv is not as"):
        write(tmp_path, 2)
    assert contents(tmp_path)["a.csv"] == b"mine"


def test_a_failed_write_leaves_the_earlier_report_whole(tmp_path):
    resource = pytest.importorskip("resource")
    write(tmp_path, 1)
    before, limits = contents(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(TumorSenseError, match="Cannot write"):
            write(tmp_path, 2, size=1000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["report.html", "a.csv", "b.csv"])
def test_the_next_run_accepts_what_a_stop_between_two_renames_leaves(tmp_path, monkeypatch, name):
    write(tmp_path, 1)
    rename = Path.replace

    def failing(draft, path):
        if path.name == name:
            raise OSError(errno.EIO, "Input/output error")
        return rename(draft, path)

    with monkeypatch.context() as patch, pytest.raises(TumorSenseError):
        patch.setattr(Path, "replace", failing)
        write(tmp_path, 2)
    write(tmp_path, 3)
    assert sorted(contents(tmp_path)) == ["a.csv", "b.csv", "report.html"]
    assert contents(tmp_path)["a.csv"] == b"a3"
