from tests.builders.terminal import wait_until, write_pictures
from tumorsense.cli import progress
from tumorsense.core.scan import Skipped
from tumorsense.readers.discovery.find import find_items


def test_the_share_done_includes_what_an_earlier_run_did(tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "_COUNT_AFTER_SECONDS", 0)
    write_pictures(tmp_path, ["a/1.png", "a/2.png", "a/3.png", "4.png"])
    paths = [str(tmp_path / "a"), str(tmp_path / "4.png")]
    first, second, *_ = find_items(paths)
    with progress.Progress(paths) as shown:
        shown.pass_over(first)
        shown.add(second, "ok")
        wait_until(lambda: "%" in shown.line())
        assert shown.line().startswith("1 scan done")
        assert "50% of the files" in shown.line()


def test_many_stray_files_are_counted_and_not_listed(capsys):
    with progress.Progress([]) as shown:
        for number in range(1000):
            shown.skip(Skipped(f"{number}.txt", "It is not a scan."))
    lines = capsys.readouterr().err.splitlines()
    assert len(lines) == 11
    assert "990 more" in lines[-1]
