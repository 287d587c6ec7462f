"""Receiving uploads, within limits of size, time and total volume.

An upload takes no place in the queue until it is whole, so a slow one holds up nobody.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import HTTPException, Request
from starlette.datastructures import FormData, UploadFile
from starlette.requests import ClientDisconnect
from starlette.types import Message

from tumorsense.readers.discovery.walk import visible_name
from tumorsense.server.settings import MEGABYTE, Settings

_FILE = {
    "type": "string",
    "format": "binary",
    "description": "A picture, a DICOM file, a NIfTI, NRRD or MHA volume, or a zip of one study.",
}
_FORM = {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
UPLOAD_BODY = {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}
"""For OpenAPI. A file parameter would make FastAPI read the body before it checks the caller."""

_LONGEST_NAME = 255
_SLOWEST_BYTES_A_SECOND = 10_000
_FULL_UPLOADS_HELD = 4
_USAGE = "Send one file in the multipart field 'file', as in: curl -F file=@scan.jpg"


def overloaded() -> HTTPException:
    """Return the answer for a request that there is no room for."""
    return HTTPException(503, "The server is busy. Try again shortly.", {"Retry-After": "1"})


def upload_name(upload: UploadFile) -> str:
    """Return what to call an upload in its result. It is never used as a path."""
    given = (upload.filename or "")[-_LONGEST_NAME:]
    return visible_name(given) or given or "upload"


class Intake:
    """Reads request bodies, and counts the bytes that they hold between them."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._limit = settings.max_upload_mb * MEGABYTE
        self._held = 0

    @asynccontextmanager
    async def upload(self, request: Request) -> AsyncIterator[UploadFile]:
        """Yield the request's file. Past a megabyte, it lies in a temporary file with no name."""
        if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            raise HTTPException(415, f"The request is not multipart/form-data. {_USAGE}")
        self._check_size(int(request.headers.get("content-length", 0)))
        clock, patience = asyncio.get_running_loop().time, self._settings.stall_seconds
        deadline = clock() + patience
        received = 0

        async def receive() -> Message:
            nonlocal deadline, received
            async with asyncio.timeout_at(deadline):
                message = await request.receive()
            size = len(message.get("body", b""))
            received += size
            self._held += size
            self._check_size(received)
            if self._held > _FULL_UPLOADS_HELD * self._limit:
                raise overloaded()
            deadline = min(clock() + patience, deadline + size / _SLOWEST_BYTES_A_SECOND)
            return message

        try:
            async with _form(Request(request.scope, receive)) as form:
                yield _only_file(form)
        finally:
            self._held -= received

    def _check_size(self, size: int) -> None:
        if size > self._limit:
            limit = self._settings.max_upload_mb
            raise HTTPException(413, f"The upload is over this server's limit of {limit} MB.")


@asynccontextmanager
async def _form(request: Request) -> AsyncIterator[FormData]:
    try:
        # A few more parts than are allowed, so that _only_file can say what is wrong with them.
        form = await request.form(max_files=8, max_fields=8)
    except TimeoutError:
        raise HTTPException(408, "The upload stalled.", {"Connection": "close"}) from None
    except ClientDisconnect:
        raise HTTPException(400, "The upload was broken off.") from None
    try:
        yield form
    finally:
        await form.close()


def _only_file(form: FormData) -> UploadFile:
    file = form.get("file")
    if not isinstance(file, UploadFile):
        raise HTTPException(422, f"The request holds no whole file. {_USAGE}")
    if len(form.multi_items()) > 1:
        raise HTTPException(
            422,
            "The form must hold one file and nothing else. "
            "Zip a study's files, and put options in the query string.",
        )
    return file
