"""The routes."""

import logging
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi_offline import FastAPIOffline

from tumorsense.core import wording
from tumorsense.core.errors import ModelError, ReadError
from tumorsense.server.access import guards
from tumorsense.server.intake import UPLOAD_BODY, Intake, upload_name
from tumorsense.server.queue import Queue
from tumorsense.server.schema import Health, ModelInfo, Options, Problem
from tumorsense.server.settings import Settings
from tumorsense.workers.pool import UnexpectedError, WorkerError
from tumorsense.writers.records import Record

_log = logging.getLogger(__name__)

_ACCESS_PROBLEMS = {
    401: "The server has a token, and it was not sent.",
    403: "The server is for this machine only, and the request names another host or origin.",
}
_UPLOAD_PROBLEMS = {
    400: "The multipart body is malformed.",
    408: "The upload stalled.",
    413: "The upload is over the limit.",
    415: "The body is not multipart/form-data.",
    422: "The file cannot be read as one scan, or an option is wrong.",
    500: "The server failed, through no fault of the file.",
    503: "The queue is full. Wait for the seconds in Retry-After.",
}


def create_app(queue: Queue, settings: Settings) -> FastAPI:
    """Return the API. Every route is async, so none waits for a thread while workers are busy."""
    app = FastAPIOffline(
        title="TumorSense",
        version=version("tumorsense"),
        description=f"Brain MRI in; tumour class, Grad-CAM and outline out. {wording.DISCLAIMER}",
        redoc_url=None,  # ReDoc fetches its logo from the internet.
        exception_handlers={RequestValidationError: _wrong_option},
    )
    v1 = APIRouter(prefix="/v1", dependencies=guards(settings), responses=_docs(_ACCESS_PROBLEMS))
    intake = Intake(settings)

    @v1.post(
        "/analyze",
        response_model=Record,
        responses=_docs(_UPLOAD_PROBLEMS),
        openapi_extra={"requestBody": UPLOAD_BODY},
    )
    async def analyze(request: Request, options: Annotated[Options, Query()]) -> Response:
        """Analyse one scan. A refusal, as of a CT or a photo, is a result with status 200."""
        queue.check_room()  # Before the upload, to spare the caller from sending it.
        try:
            async with intake.upload(request) as upload:
                name = upload_name(upload)
                text = await queue.answer(upload.file, name, options, request.is_disconnected)
        except (ModelError, OSError, UnexpectedError) as error:
            _log.error("An analysis failed: %s", error)
            raise HTTPException(500, "The analysis failed. The server's log says why.") from None
        except ReadError as error:
            if isinstance(error, WorkerError):
                _log.warning("%s", error)
            raise HTTPException(422, _valid(str(error))) from None
        return Response(text, media_type="application/json")

    @v1.get("/model")
    async def model() -> ModelInfo:
        """Describe the model."""
        return queue.info

    app.include_router(v1)

    @app.get("/health")
    async def health() -> Health:
        """Answer at once. No token is needed."""
        return Health(analyses=queue.admitted)

    @app.get("/", include_in_schema=False)
    async def home() -> Response:
        return RedirectResponse("docs")

    return app


def _docs(problems: dict[int, str]) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem, "description": why} for status, why in problems.items()}


async def _wrong_option(_: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    detail = f"The option '{first['loc'][-1]}' is wrong: {first['msg']}."
    known = ", ".join(Options.model_fields)
    return JSONResponse({"detail": _valid(f"{detail} The options are {known}.")}, 422)


def _valid(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()  # A name need not be valid text.
