"""The server's routes."""

from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, Response
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

import crmt.formats
from crmt import __version__
from crmt.distributed.server import schemas
from crmt.distributed.server.guard import Guard
from crmt.distributed.server.service import Job, Service
from crmt.document import Document
from crmt.errors import CrmtError
from crmt.formats.html_page import viewer_script
from crmt.pipeline.grounding.grounder import grounding_record
from crmt.sets import choose_sets

MOST_DOCUMENTS = 1000

_PAGE = Path(__file__).with_name("page")
_VIEWER = Path(crmt.formats.__file__).with_name("assets")
_PAGE_POLICY = "default-src 'self'; img-src data:; frame-ancestors 'none'"
_REFUSALS: dict[int | str, dict[str, Any]] = {
    408: {"description": "The request took too long."},
    413: {"model": schemas.Problem, "description": "The request is too large."},
    422: {"model": schemas.Problem, "description": "The request is malformed."},
    500: {"description": "A replica died while it held the request. Send it again."},
    503: {"description": "Too many requests are waiting. Try again shortly."},
}
_NO_TOKEN: dict[int | str, dict[str, Any]] = {
    401: {"model": schemas.Problem, "description": "The token is missing or wrong."}
}


def create_app(service: Service, *, token_digest: bytes | None, max_bytes: int) -> FastAPI:
    app = FastAPIOffline(
        title="crmt",
        summary=crmt.__doc__,
        version=__version__,
        redoc_url=None,
        static_url="/assets/docs",
        exception_handlers={
            RequestValidationError: _malformed,
            CrmtError: _malformed,
            400: _malformed,  # What FastAPI makes of bytes that it cannot decode.
        },
    )
    app.add_middleware(Guard, token_digest=token_digest, max_bytes=max_bytes)
    # This only describes the token in the docs. The guard checks it.
    security = [Depends(HTTPBearer(auto_error=False))] if token_digest else []
    app.include_router(
        _annotation_routes(service), dependencies=security, responses=_REFUSALS | _NO_TOKEN
    )
    app.include_router(_model_routes(service), dependencies=security, responses=_NO_TOKEN)

    @app.get("/assets/viewer/viewer.js", include_in_schema=False)
    async def viewer() -> Response:
        return Response(viewer_script(), media_type="text/javascript")

    app.mount("/assets/page", StaticFiles(directory=_PAGE))
    app.mount("/assets/viewer", StaticFiles(directory=_VIEWER))
    markup = (_PAGE / "index.html").read_text(encoding="utf-8")

    @app.head("/", include_in_schema=False)
    @app.get("/", include_in_schema=False)
    async def page() -> HTMLResponse:
        return HTMLResponse(markup, headers={"Content-Security-Policy": _PAGE_POLICY})

    @app.head("/health", include_in_schema=False)
    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answered by a replica that has its model loaded."""
        return {"status": "ok"}

    return app


def _annotation_routes(service: Service) -> APIRouter:
    router = APIRouter()

    async def annotated(inputs: list[schemas.Input], options: schemas.Options) -> list[str]:
        sets = choose_sets(options.sets, service.sets, owner="this server")
        documents = [
            Document(str(number) if given.id is None else given.id, given.text)
            for number, given in enumerate(inputs)
        ]
        return await service.annotate(Job(documents, sets, options.min_score))

    @router.post("/annotate", response_model=schemas.Document)
    async def annotate(request: schemas.AnnotateRequest) -> Response:
        """Find the concept mentions in one text."""
        [document] = await annotated([request], request)
        return Response(document, media_type=JSONResponse.media_type)

    @router.post("/annotate/batch", response_model=schemas.Batch)
    async def annotate_batch(request: schemas.BatchRequest) -> Response:
        """Annotate several documents. They come back in the same order."""
        if len(request.documents) > MOST_DOCUMENTS:
            raise HTTPException(413, f"Send at most {MOST_DOCUMENTS:,} documents at a time.")
        documents = ", ".join(await annotated(request.documents, request))
        return Response(f'{{"documents": [{documents}]}}', media_type=JSONResponse.media_type)

    @router.post("/ground", response_model=schemas.Groundings)
    async def ground(request: schemas.GroundRequest) -> JSONResponse:
        """The concepts that each name may mean, misspelled or not."""
        if len(request.names) > MOST_DOCUMENTS:
            raise HTTPException(413, f"Send at most {MOST_DOCUMENTS:,} names at a time.")
        sets = choose_sets(request.sets, service.sets, owner="this server")
        found = await service.ground(request.names, request.context, sets, request.top)
        return JSONResponse({"results": list(map(grounding_record, request.names, found))})

    return router


def _model_routes(service: Service) -> APIRouter:
    router = APIRouter(responses={422: _REFUSALS[422]})

    @router.get("/concepts", response_model=list[schemas.Concept], response_model_exclude_none=True)
    async def search_concepts(
        name: Annotated[str, Query(min_length=1, max_length=1000)],
        limit: Annotated[int, Query(ge=1, le=100)] = 10,
    ) -> list[dict[str, Any]]:
        """The concepts that go by a name, best first."""
        return [concept._asdict() for concept in await service.search(name, limit)]

    @router.get(
        "/concepts/{id:path}",
        response_model=schemas.Concept,
        response_model_exclude_none=True,
        responses={404: {"model": schemas.Problem}},
    )
    async def concept(
        id: str, related: Literal["ancestors", "descendants"] | None = None
    ) -> dict[str, Any]:
        """The concept with this id, such as CL:0000540, or with this IRI or cross-reference."""
        found = await service.concept(id)
        if found is None:
            raise HTTPException(404, f"The model has no concept {id}.")
        return found._asdict() | (
            {related: await service.relatives(id, related)} if related else {}
        )

    @router.get("/model")
    async def model() -> schemas.Model:
        """What is being served."""
        return schemas.Model(
            sets=list(service.sets), fingerprint=service.fingerprint, version=__version__
        )

    return router


async def _malformed(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        # FastAPI's own answer repeats the input, which may be huge or impossible to encode.
        detail = "; ".join(
            f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
            for problem in error.errors()[:5]
        )
    else:
        detail = str(error) if isinstance(error, CrmtError) else "body: not JSON in UTF-8"
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, 422)
