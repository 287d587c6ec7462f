import os
import socket
import tomllib
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock, patch

import pytest
from streamlit import net_util
from streamlit.web import cli
from streamlit.web.server.server_util import is_url_from_allowed_origins
from typer.testing import CliRunner

from tumorsense.app import launch, settings
from tumorsense.cli.main import app


@pytest.fixture
def streamlit(monkeypatch):
    """Stands in for Streamlit's command, and undoes what a launch changes."""
    monkeypatch.setattr(cli, "main", Mock())
    monkeypatch.setattr(launch, "Thread", Mock())
    with patch.dict(os.environ), patch.dict(vars(net_util)):
        yield cli.main


def run(*options):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    return CliRunner().invoke(app, ["app", "--port", str(port), *map(str, options)])


def test_it_listens_on_loopback_and_never_looks_up_its_address(streamlit, ball_model):
    rooms = []
    streamlit.side_effect = lambda *_, **__: rooms.append(settings.shared_room())
    assert run("--model", ball_model).exit_code == 0
    assert rooms[0].model.identity.startswith("balls@")
    assert not rooms[0].storage.folder.exists()
    assert "--server.address=127.0.0.1" in streamlit.call_args.args[0]
    with patch("requests.get") as get, patch("socket.socket") as opened:
        assert not is_url_from_allowed_origins("http://elsewhere.invalid")
    assert not get.called
    assert not opened.called


def test_a_bad_model_port_or_setting_is_one_line(streamlit, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = run("--port", taken.getsockname()[1])
    gone = run("--model", tmp_path / "gone")
    os.environ["TUMORSENSE_APP_HOURS"] = "a day"
    for result, cause in (busy, "another --port"), (gone, "gone"), (run(), "a number above 0"):
        assert result.exit_code == 1
        (line,) = result.stderr.splitlines()
        assert cause in line
    assert not streamlit.called


@pytest.mark.parametrize(
    ("address", "url", "hosted"),
    [
        ("127.0.0.1", "http://localhost:8501", False),
        ("::1", "http://[::1]:8501", False),
        ("127.0.0.1", "https://behind-a-proxy.invalid", True),
        ("0.0.0.0", "http://localhost:8501", True),
        (None, "https://cloud.invalid", True),
    ],
)
def test_only_a_wholly_local_visit_counts_as_local(address, url, hosted, monkeypatch):
    fake = SimpleNamespace(get_option=lambda _: address, context=SimpleNamespace(url=url))
    monkeypatch.setattr(settings, "st", fake)
    assert settings.is_hosted() is hosted


def test_the_repository_carries_what_community_cloud_reads():
    root = Path(__file__).parents[2]
    config = root / ".streamlit" / "config.toml"
    assert not config.is_symlink()  # Windows checks one out as text.
    assert config.read_text() == (launch.SCRIPT.parent / ".streamlit" / "config.toml").read_text()
    scripts = root / "streamlit_app.py", launch.SCRIPT
    assert len({path.read_text().partition("\n")[2] for path in scripts}) == 1
    assert tomllib.loads(config.read_text())["browser"]["gatherUsageStats"] is False
    assert (root / "requirements.txt").read_text().split() == ["."]
