"""Where scans come in: the drop zone, and the examples shown while it is empty."""

from functools import cache

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.typing import UploadedFile

from tumorsense.app.markup import show
from tumorsense.app.workspace import Upload
from tumorsense.core.scan import Scan
from tumorsense.readers.samples import sample_scans
from tumorsense.writers.overlay import grey_view

MAX_TOTAL_MB = 2000

_examples = cache(sample_scans)


def take_inputs() -> list[Upload | Scan]:
    """Show the drop zone, and return what is in it, or else the example that was chosen."""
    state = st.session_state
    bar = st.container(key="intake", horizontal=True, vertical_alignment="center")
    with bar:
        kind = st.segmented_control(
            "What to upload",
            ["Files", "Folder"],
            default="Files",
            required=True,
            key="kind",
            on_change=_clear,
            label_visibility="collapsed",
        )
        st.file_uploader(
            "Scans",
            accept_multiple_files="directory" if kind == "Folder" else True,
            key=_uploader_key(),
            on_change=_after_upload,
            label_visibility="collapsed",
        )
    if state.pop("too_much", False):
        st.error(
            f"Those uploads came to more than {MAX_TOTAL_MB:,} MB and were discarded. "
            "Send fewer at a time, or use `tumorsense predict`."
        )
    inputs: list[Upload | Scan] = [*_uploads()]
    if not inputs and "example" in state:
        inputs = [_examples()[state["example"]]]
    if inputs:
        bar.button("Start again", icon=":material/restart_alt:", on_click=_clear)
    return inputs


def show_welcome() -> None:
    """Say what the app takes and gives, and offer the examples."""
    show("welcome")
    for number, (column, scan) in enumerate(zip(st.columns(2), _examples(), strict=True)):
        with column.container(border=True, horizontal=True, vertical_alignment="center"):
            with st.container(width=120):
                show("thumbnail", grey_view(scan.pixels), scan.name)
            with st.container():
                show("example", scan.name, number)
                st.button(
                    "Analyse this example",
                    key=f"example-{number}",
                    on_click=st.session_state.update,
                    kwargs={"example": number},
                )


def _uploader_key() -> str:
    return f"uploads-{st.session_state.get('round', 0)}"


def _uploads() -> list[Upload]:
    # The session's state shares Streamlit's own bytes, where the widget returns a copy.
    files = st.session_state.get(_uploader_key(), [])
    return [Upload(file.name, file.getvalue()) for file in files if isinstance(file, UploadedFile)]


def _after_upload() -> None:
    state = st.session_state
    state.pop("example", None)
    if sum(len(upload.content) for upload in _uploads()) > MAX_TOTAL_MB * 1024**2:
        _clear()
        state["too_much"] = True


def _clear() -> None:
    state = st.session_state
    state.pop("example", None)
    state["round"] = state.get("round", 0) + 1  # A new key is the only way to empty an uploader.
    if context := get_script_run_ctx():
        # Streamlit would hold the old uploader's files until the visitor leaves.
        context.uploaded_file_mgr.remove_session_files(context.session_id)
