"""The requests that the reading room makes, beside Streamlit's own.

Streamlit's widgets hold uploads in memory before an app can refuse them, and tie each download to
one run of the page. These routes stream uploads to bounded storage, and name a row in each request.
"""

import gzip
import hashlib
import io
import json
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from compression import zstd
from contextlib import asynccontextmanager
from pathlib import Path
from typing import IO
from urllib.parse import quote

import streamlit as st
from anyio import CapacityLimiter, to_thread
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from tumorsense.app.downloads import Download
from tumorsense.app.settings import close_room, shared_room
from tumorsense.app.storage import MEGABYTE, StorageFullError
from tumorsense.app.visit import Answer, Visit
from tumorsense.app.voxels import MOST_VOXELS, Layer
from tumorsense.app.worklist import GoneError, Upload
from tumorsense.core.errors import TumorSenseError
from tumorsense.readers.files import File

PREFIX = "room"
STATIC = Path(__file__).with_name("static")

_LONGEST_NAME = 1024
_LARGEST_CHANGE = MOST_VOXELS // 2  # Five bytes for each voxel that one stroke changes.
_HEAVY = CapacityLimiter(3)  # More visitors then need no more working memory.
_STATUS_CODES: dict[type, int] = {GoneError: 404, StorageFullError: 413}

type _Actions = list[tuple[str, str, Callable[..., Answer]]]
type _Handler = Callable[[Request, Visit], Awaitable[Response]]


def routes() -> list[BaseRoute]:
    """Return the routes for `st.App`."""
    case = "/cases/{case_id}"
    light: _Actions = [
        ("GET", "/list", Visit.rows),
        ("DELETE", "/list", Visit.remove),
        ("POST", "/uploads", Visit.begin_upload),
        ("DELETE", "/uploads/{upload_id}", Visit.cancel_upload),
        ("POST", "/examples/{number:int}", Visit.add_example),
        ("DELETE", case, Visit.remove),
        ("POST", f"{case}/next", Visit.analyze_next),
    ]
    heavy: _Actions = [
        ("POST", "/uploads/{upload_id}", Visit.finish_upload),
        ("GET", "/files/{kind}", Visit.list_file),
        ("GET", case, Visit.detail),
        ("GET", f"{case}/scan", Visit.scan),
        ("GET", f"{case}/heatmap", Visit.heatmap),
        ("GET", f"{case}/labels", Visit.labels),
        ("PATCH", f"{case}/labels", Visit.paint),
        ("DELETE", f"{case}/lesion", Visit.dismiss),
        ("PUT", f"{case}/review", Visit.relabel),
        ("DELETE", f"{case}/review", Visit.discard_review),
        ("POST", f"{case}/alone", Visit.analyze_alone),
        ("GET", f"{case}/files/{{kind}}", Visit.case_file),
        ("GET", f"{case}/beside/{{other_id}}", Visit.change),
        ("GET", f"{case}/beside/{{other_id}}/{{layer}}", Visit.other_date),
    ]
    inner = [
        *(_route(method, path, _threaded(action, None)) for method, path, action in light),
        *(_route(method, path, _threaded(action, _HEAVY)) for method, path, action in heavy),
        _route("PUT", "/uploads/{upload_id}", _receive_file),
        Mount("/static", StaticFiles(directory=STATIC)),
    ]
    base = st.get_option("server.baseUrlPath").strip("/")
    return [Mount(f"/{base}/{PREFIX}" if base else f"/{PREFIX}", routes=inner)]


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    """Delete the visitors' files when the server stops."""
    try:
        yield
    finally:
        close_room()


def _route(method: str, path: str, handler: _Handler) -> Route:
    async def endpoint(request: Request) -> Response:
        # Another site's page cannot send this header, since no preflight request is answered.
        visitor = request.headers.get("X-Visitor", "")
        try:
            if not re.fullmatch(r"[0-9a-f]{32}", visitor):
                raise TumorSenseError("The request has no visitor's key.")
            response = await handler(request, Visit(shared_room(), visitor, request.query_params))
        except TumorSenseError as error:
            text = str(error).encode(errors="backslashreplace")
            response = PlainTextResponse(text, _STATUS_CODES.get(type(error), 400))
        except ClientDisconnect:
            response = Response(status_code=400)
        response.headers["Cache-Control"] = "no-store"
        response.headers["X-Content-Type-Options"] = "nosniff"
        return response

    return Route(path, endpoint, methods=[method])


def _threaded(action: Callable[..., Answer], limiter: CapacityLimiter | None) -> _Handler:
    async def handler(request: Request, visit: Visit) -> Response:
        values = dict(request.path_params)
        if request.method == "PATCH":
            if _length(request) > _LARGEST_CHANGE:
                raise TumorSenseError("The change is too large.")
            values["change"] = await request.body()
        return await to_thread.run_sync(
            lambda: _response(action(visit, **values), request), limiter=limiter
        )

    return handler


async def _receive_file(request: Request, visit: Visit) -> Response:
    """Claim room for a file before any of it is read. The server ends a body at its length."""
    room, work, name = visit.room, visit.work, request.query_params.get("name", "")
    path, digest = room.storage.reserve(_length(request)), hashlib.sha256()
    try:
        with path.open("wb") as copy:
            async for chunk in request.stream():
                copy.write(chunk)
                digest.update(chunk)
        upload = Upload(File(path, name[-_LONGEST_NAME:]), digest.digest())
        room.receive(work, request.path_params["upload_id"], upload)
    except BaseException:
        room.storage.delete(path)
        raise
    return Response(status_code=204)


def _length(request: Request) -> int:
    length = request.headers.get("Content-Length", "")
    if not length.isdecimal() or "Transfer-Encoding" in request.headers:
        raise TumorSenseError("The request does not say how long it is.")
    return int(length)


def _response(answer: Answer, request: Request) -> Response:
    match answer:
        case Layer(grid, content):
            # Streamlit would gzip at level 9, which takes seconds for a volume.
            is_zstd = "zstd" in request.headers.get("Accept-Encoding", "")
            packed = zstd.compress(content, 1) if is_zstd else gzip.compress(content, 1)
            coding = "zstd" if is_zstd else "gzip"
            return Response(
                packed, headers={"X-Grid": json.dumps(grid), "Content-Encoding": coding}
            )
        case Download(name, content):
            disposition = f"attachment; filename*=UTF-8''{quote(name, errors='replace')}"
            headers = {"Content-Disposition": disposition, "Content-Encoding": "identity"}
            return StreamingResponse(_blocks(content), 200, headers, "application/octet-stream")
        case None:
            return Response(status_code=204)
        case _:
            return Response(json.dumps(answer), media_type=JSONResponse.media_type)


def _blocks(content: bytes | IO[bytes]) -> Iterator[bytes]:
    with io.BytesIO(content) if isinstance(content, bytes) else content as stream:
        while block := stream.read(MEGABYTE):
            yield block
