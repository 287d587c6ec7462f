"""Model folders from the Hugging Face Hub, named `hf://OWNER/NAME[@REVISION]`.

The Hub's client fetches the files, but its cache is not used: that moves a branch to the new commit
before the files arrive and does not check them, so one failed update would break offline use. Here
a commit's folder appears, and a revision points to it, only once every checksum has matched.
"""

import os
import re
import shutil
import warnings
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from tumorsense.core.errors import ModelError
from tumorsense.core.files import write_whole
from tumorsense.models.folder import CARD, SPEC, checked_files, read_checked, read_spec

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # Read once, at import.

import huggingface_hub as hub
from huggingface_hub import errors
from huggingface_hub.utils import WeakFileLock, httpx  # type: ignore[attr-defined]

_ADDRESS = re.compile(r"hf://(\w[\w.-]*/\w[\w.-]*)/?(?:@(\w[\w./-]*))?", re.ASCII)
_COMMIT = re.compile(r"[0-9a-f]{40}")
_ANSWER_SECONDS = 5
_FAILURES = (OSError, ValueError, httpx.HTTPError, errors.XetDownloadError)


def fetch(address: str) -> Path:
    """Return the model's checked folder, from the cache if it is current or cannot be updated."""
    if not (match := _ADDRESS.fullmatch(address)):
        raise ModelError(f"{address} is not a Hub address. Write hf://OWNER/NAME[@REVISION].")
    repo, revision = match[1], match[2] or "main"
    try:
        home = hub.cached_assets_path("tumorsense", *repo.split("/"))
        if _COMMIT.fullmatch(revision):
            return _folder(repo, revision, home)
        return _follow(repo, revision, home)
    except (ModelError, *_FAILURES) as error:
        raise ModelError(f"{address} could not be fetched: {_cause(error)}") from None


def _follow(repo: str, revision: str, home: Path) -> Path:
    """Return the folder of the commit that a branch or tag names, or last named."""
    pointer = home / f"{quote(revision, safe='')}.ref"
    known = pointer.read_text(encoding="ascii") if pointer.exists() else None
    try:
        url = hub.hf_hub_url(repo, SPEC, revision=revision)
        commit = hub.get_hf_file_metadata(url, timeout=_ANSWER_SECONDS).commit_hash
        if not commit or not _COMMIT.fullmatch(commit):
            raise ConnectionError("something other than the Hub answered")
        folder = _folder(repo, commit, home)
    except (ModelError, *_FAILURES) as error:
        if not (known and _intact(home / known)):
            raise
        if not isinstance(error, errors.OfflineModeIsEnabled):
            using = f"Using the cached copy of hf://{repo}@{revision}, commit {known[:12]}"
            warnings.warn(f"{using}. It could not be updated: {_cause(error)}", stacklevel=2)
        return home / known
    if commit != known:
        write_whole(pointer, commit)
    return folder


def _folder(repo: str, commit: str, home: Path) -> Path:
    """Return a commit's folder, downloading it if it is missing or damaged."""
    folder, draft = home / commit, home / "download.part"
    if _intact(folder):
        return folder
    with WeakFileLock(home / "lock"):
        if not _intact(folder):  # Another process may have held the lock to fetch it.
            shutil.rmtree(draft, ignore_errors=True)
            try:
                _download(repo, commit, draft)
                shutil.rmtree(folder, ignore_errors=True)
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    return folder


def _download(repo: str, commit: str, folder: Path) -> None:
    """Fetch the files that make a model, and nothing else that the repository holds."""

    def get(name: str) -> None:
        hub.hf_hub_download(repo, name, revision=commit, local_dir=folder)

    try:
        get(SPEC)
        for name in checked_files(read_spec(folder)):
            get(name)
        with suppress(errors.RemoteEntryNotFoundError):
            get(CARD)
        _check(folder)
    except ModelError as error:
        raise ModelError(str(error).replace(str(folder), repo)) from None
    shutil.rmtree(folder / ".cache", ignore_errors=True)  # The client's notes for resuming.


def _check(folder: Path) -> None:
    spec = read_spec(folder)
    for name in checked_files(spec):
        read_checked(folder, spec, name)


def _intact(folder: Path) -> bool:
    try:
        _check(folder)
    except ModelError:
        return False
    return True


def _cause(error: Exception) -> str:
    """Put the client's many-line errors into one sentence."""
    match error:
        case ModelError():
            return str(error)
        case errors.LocalEntryNotFoundError(__cause__=Exception() as cause):
            return _cause(cause)
        case errors.RepositoryNotFoundError():
            return (
                "the Hub has no such model, or it is private or gated. "
                "Check the name, or sign in with `hf auth login`."
            )
        case errors.RevisionNotFoundError():
            return "the model has no such branch, tag or commit."
        case errors.RemoteEntryNotFoundError():
            missing = error.response.url.path.rpartition("/")[2]
            return f"it has no {missing}, so it is not a whole TumorSense model folder."
        case errors.HfHubHTTPError() if error.response.status_code in (401, 403):
            return (
                f"the Hub denied access (status {error.response.status_code}). Sign in with "
                "`hf auth login`, or set HF_TOKEN to a token that may read the model."
            )
        case errors.HfHubHTTPError():
            return f"the Hub answered with status {error.response.status_code}. Try again later."
        case errors.OfflineModeIsEnabled():
            return "HF_HUB_OFFLINE is set, and there is no cached copy."
    detail = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
    if isinstance(error, httpx.TransportError | ConnectionError):
        return f"the connection to the Hub failed ({detail}). Check the network and try again."
    return f"{detail}."
