import re

from tests.builders.terminal import wait_until, write_pictures
from tumorsense.cli import progress
from tumorsense.core.scan import Skipped
from tumorsense.readers.discovery.find import find_items


def test_a_log_gets_the_share_done_of_what_an_earlier_run_left(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(progress, "_SHOW_AFTER_SECONDS", 0)
    monkeypatch.setattr(progress, "_LOG_SECONDS", 0.01)
    write_pictures(tmp_path, ["a/1.png", "a/2.png", "a/3.png", "a/4.png", "5.png"])
    paths = [str(tmp_path / "a"), str(tmp_path / "5.png")]
    first, second, *_ = find_items(paths)
    with progress.Progress(paths) as shown:
        shown.pass_over(first)
        shown.add(second, "ok")
        line = wait_until(lambda: re.search(r"1 scan done .* 25% .*\n", capsys.readouterr().err))
    assert "\x1b" not in line[0]


def test_many_stray_files_are_counted_and_not_listed(capsys):
    with progress.Progress([]) as shown:
        for number in range(1000):
            shown.skip(Skipped(f"{number}.txt", "It is not a scan."))
    lines = capsys.readouterr().err.splitlines()
    assert len(lines) == 11
    assert "990 more" in lines[-1]
