"""Codes that stand for a study or a patient, and reveal nothing of them."""

import hashlib
import hmac
import json
import os
import secrets
from contextlib import suppress
from functools import cache

KEY_VARIABLE = "TUMORSENSE_SUBJECT_KEY"

_DIGITS = 12


def study_code(*parts: str) -> str:
    """Return a short hash. One of the parts must be past guessing, as a UID or a digest is."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:_DIGITS]


def keyed_code(*parts: str) -> str | None:
    """Return a short hash that nobody can test a guess against without the user's key.

    It is None if there is no key and none can be stored, since a code under a passing key would
    join no other.
    """
    if not (key := os.environ.get(KEY_VARIABLE) or _stored_key()):
        return None
    return hmac.new(os.fsencode(key), json.dumps(parts).encode(), "sha256").hexdigest()[:_DIGITS]


@cache
def _stored_key() -> str | None:
    from filelock import FileLock
    from platformdirs import user_config_path

    path = user_config_path("tumorsense", appauthor=False) / "subject.key"
    with suppress(OSError):
        if key := path.read_text("latin-1").strip():
            return key
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            path.touch(0o600)
            if not path.stat().st_size:
                path.write_text(secrets.token_hex(32), "latin-1")
            return path.read_text("latin-1").strip()
    return None
