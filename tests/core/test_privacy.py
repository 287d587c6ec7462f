import stat

import platformdirs
import pytest

from tumorsense.core import privacy


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.delenv(privacy.KEY_VARIABLE, raising=False)
    monkeypatch.setattr(platformdirs, "user_config_path", lambda *_, **__: tmp_path / "config")
    privacy._stored_key.cache_clear()
    yield tmp_path / "config"
    privacy._stored_key.cache_clear()


def test_the_key_is_made_once_and_is_private(config):
    code = privacy.keyed_code("P-1")
    privacy._stored_key.cache_clear()
    assert privacy.keyed_code("P-1") == code != privacy.keyed_code("P-2")
    assert stat.S_IMODE((config / "subject.key").stat().st_mode) == 0o600


def test_the_same_key_gives_the_same_code_elsewhere_and_another_does_not(config, monkeypatch):
    code = privacy.keyed_code("P-1")
    monkeypatch.setenv(privacy.KEY_VARIABLE, (config / "subject.key").read_text())
    assert privacy.keyed_code("P-1") == code
    monkeypatch.setenv(privacy.KEY_VARIABLE, "another")
    assert privacy.keyed_code("P-1") != code


def test_without_a_place_for_the_key_there_is_no_code(config):
    config.write_text("A file is in the way.")
    assert privacy.keyed_code("P-1") is None
