import tempfile
from contextlib import closing

import pytest

from tumorsense.app.storage import MEGABYTE, Storage, StorageFullError


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def test_the_limit_holds_for_large_files_and_for_many_empty_ones(tmp_path):
    with closing(Storage(1)) as storage:
        large = storage.put(bytes(MEGABYTE // 2 + 1))
        with pytest.raises(StorageFullError, match="at most 1 MB for all visitors"):
            storage.reserve(MEGABYTE // 2)
        storage.delete(large)
        for _ in range(32):
            storage.put(b"")
        with pytest.raises(StorageFullError):
            storage.put(b"")
        assert not large.exists()
    assert not list(tmp_path.iterdir())


def test_the_files_of_a_killed_app_go_and_those_of_a_running_one_stay(tmp_path):
    killed = tmp_path / "tumorsense-app-killed"
    with closing(Storage(1)) as running:
        kept = running.put(b"scan")
        killed.mkdir()
        for name in ("lock", "locked", "0"):
            (killed / name).touch()
        Storage(1).close()
        assert kept.exists()
        assert not killed.exists()
