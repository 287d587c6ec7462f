"""The committed JavaScript, which users get without Node.js."""

import hashlib
import json
from pathlib import Path

from tumorsense.app.routes import STATIC

VIEWER = Path(__file__).parents[2] / "viewer"
LOCK = VIEWER / "package-lock.json"


def test_the_bundle_was_built_from_the_present_sources():
    digest = hashlib.sha256()
    for path in (LOCK, *sorted((VIEWER / "src").iterdir())):
        digest.update(path.read_text("utf-8").encode())
    banner = (STATIC / "room.js").read_text("utf-8").partition("\n")[0]
    assert digest.hexdigest() in banner, "Run: npm --prefix viewer run build"


def test_the_lock_file_names_no_registry_and_the_bundle_has_its_licences():
    packages = json.loads(LOCK.read_bytes())["packages"]
    assert not [name for name, package in packages.items() if "resolved" in package]
    licences = (STATIC / "LICENSES.txt").read_text("utf-8")
    for name, version in packages[""]["dependencies"].items():
        assert f"{name} {version}\n" in licences
