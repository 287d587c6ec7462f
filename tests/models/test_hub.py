import hashlib
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from huggingface_hub import constants

from tests.builders.hub import REPO, MockHub
from tests.builders.models import FORMAT_1
from tumorsense import ModelError
from tumorsense.models.folder import BUNDLED, CARD, SPEC
from tumorsense.models.locate import locate
from tumorsense.models.spec import WEIGHTS

ADDRESS = f"hf://{REPO}"


def model_files(weights=b"first weights", **changes):
    spec = json.loads((FORMAT_1 / SPEC).read_bytes())
    spec |= {"checksums": {WEIGHTS: hashlib.sha256(weights).hexdigest()}, **changes}
    return {SPEC: json.dumps(spec).encode(), WEIGHTS: weights, CARD: b"# Card"}


@pytest.fixture
def hub(tmp_path, monkeypatch):
    hub = MockHub()
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, hub.url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", hub.url)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", tmp_path)
    monkeypatch.setattr(time, "sleep", lambda _: None)  # The client pauses between retries.
    yield hub
    hub.stop()


def test_a_model_is_downloaded_once_without_the_rest_of_its_repository(hub):
    files = model_files()
    hub.publish(files | {"checkpoint.pt": b"pickle"})
    folder = locate(ADDRESS)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == files
    assert locate(ADDRESS) == folder
    assert sorted(hub.downloads()) == sorted(files)


def test_a_model_needs_no_card(hub):
    hub.publish({name: content for name, content in model_files().items() if name != CARD})
    assert (locate(ADDRESS) / WEIGHTS).exists()


def test_a_branch_follows_the_hub_and_a_commit_asks_it_nothing(hub):
    first = hub.publish(model_files())
    old = locate(ADDRESS)
    hub.publish(model_files(b"second weights"))
    hub.publish(model_files(b"proposed weights"), "refs/pr/1")
    assert (locate(ADDRESS) / WEIGHTS).read_bytes() == b"second weights"
    assert (locate(f"{ADDRESS}@refs/pr/1") / WEIGHTS).read_bytes() == b"proposed weights"
    hub.requests.clear()
    assert locate(f"{ADDRESS}@{first}") == old
    assert not hub.requests


def test_a_cached_model_works_when_the_hub_is_failing_or_away(hub):
    hub.publish(model_files())
    folder = locate(ADDRESS)
    hub.faults[SPEC] = 503
    with pytest.warns(UserWarning, match="cached copy.*status 503"):
        assert locate(ADDRESS) == folder
    hub.stop()
    with pytest.warns(UserWarning, match="cached copy.*connection"):
        assert locate(ADDRESS) == folder
    with pytest.raises(ModelError, match="connection to the Hub failed"):
        locate(f"{ADDRESS}@v2")


def test_a_deleted_revision_gives_its_cached_copy_with_a_warning(hub):
    hub.publish(model_files(), "v1")
    folder = locate(f"{ADDRESS}@v1")
    del hub.refs["v1"]
    with pytest.warns(UserWarning, match="no such branch, tag or commit"):
        assert locate(f"{ADDRESS}@v1") == folder


@pytest.mark.parametrize("name", [SPEC, WEIGHTS])
@pytest.mark.parametrize("status", [401, 403])
def test_denied_access_advises_signing_in(hub, name, status):
    hub.publish(model_files())
    hub.faults[name] = status
    with pytest.raises(ModelError, match="hf auth login"):
        locate(ADDRESS)


def test_offline_mode_sends_nothing(hub, monkeypatch):
    commit = hub.publish(model_files())
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    for address in (ADDRESS, f"{ADDRESS}@{commit}"):
        with pytest.raises(ModelError, match="HF_HUB_OFFLINE is set"):
            locate(address)
    assert not hub.requests


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("cut", "connection to the Hub failed"), ("garbled", "checksum"), (500, "status 500")],
)
def test_a_failed_update_gives_the_good_cached_copy(hub, tmp_path, fault, cause):
    def cached():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    hub.publish(model_files())
    locate(ADDRESS)
    before = cached()
    hub.publish(model_files(b"second weights"))
    hub.faults[WEIGHTS] = fault
    with pytest.warns(UserWarning, match=cause):
        assert (locate(ADDRESS) / WEIGHTS).read_bytes() == b"first weights"
    with pytest.raises(ModelError, match=cause) as caught:
        locate(f"{ADDRESS}@{hub.refs['main']}")
    assert "\n" not in str(caught.value)
    assert str(tmp_path) not in str(caught.value)
    assert cached() == before
    hub.faults.clear()
    assert (locate(ADDRESS) / WEIGHTS).read_bytes() == b"second weights"


def test_a_damaged_cache_and_the_remains_of_a_killed_download_are_replaced(hub):
    hub.publish(model_files())
    folder = locate(ADDRESS)
    (folder / WEIGHTS).write_bytes(b"rotten")
    remains = folder.with_name("download.part")
    remains.mkdir()
    (remains / WEIGHTS).write_bytes(b"first wei")
    assert (locate(ADDRESS) / WEIGHTS).read_bytes() == b"first weights"
    assert not remains.exists()


def test_simultaneous_first_uses_share_one_download(hub):
    hub.publish(model_files())
    with ThreadPoolExecutor(4) as threads:
        assert len(set(threads.map(locate, [ADDRESS] * 4))) == 1
    assert hub.downloads().count(WEIGHTS) == 1


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("hf://clinic/other", "no such model"),
        (f"{ADDRESS}@nowhere", "no such branch"),
        (f"{ADDRESS}@text", f"has no {SPEC}"),
        (f"{ADDRESS}@partial", f"has no {WEIGHTS}"),
        (f"{ADDRESS}@future", "newer TumorSense"),
        ("hf://brain", "not a Hub address"),
        ("hf://../..", "not a Hub address"),
        (f"{ADDRESS}@", "not a Hub address"),
    ],
)
def test_a_wrong_address_names_its_cause(hub, address, cause):
    hub.publish({CARD: b"A language model"}, "text")
    hub.publish({SPEC: model_files()[SPEC]}, "partial")
    hub.publish(model_files(format_version=99), "future")
    with pytest.raises(ModelError, match=cause):
        locate(address)


def test_the_bundled_model_loads_from_the_hub_with_no_telemetry(hub, tmp_path, analyzer):
    hub.publish({path.name: path.read_bytes() for path in BUNDLED.iterdir() if path.is_file()})
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
    code = f"import tumorsense; print(tumorsense.Analyzer({ADDRESS!r}).model.identity)"
    env = inherited | {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / "home")}
    printed = subprocess.check_output([sys.executable, "-c", code], env=env, text=True)
    assert printed.strip() == analyzer.model.identity
    for _, path, agent in hub.requests:
        assert path.startswith(f"/{REPO}/resolve/")
        assert "torch" not in agent
