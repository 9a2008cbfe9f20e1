"""The routes: the page's own files, its questions, and the tables that it reads."""

from collections.abc import Awaitable, Callable
from importlib.resources import files
from pathlib import PurePath

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from separatrix.errors import InputError
from separatrix.playground import limits
from separatrix.playground.answers import ANSWERS, Document, about, answer_to, status_and_json
from separatrix.playground.guard import OwnPageOnly
from separatrix.playground.setup import require
from separatrix.playground.table_files import Opening, table_answer

_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}

type Endpoint = Callable[[Request], Awaitable[Response]]


def create_app(opening: Opening, command: str) -> Starlette:
    async def start(request: Request) -> Response:
        """It needs no thread, so it answers also while the others are busy."""
        table = opening.table.source if opening.table else None
        return _json(*status_and_json(lambda: about(opening.generated, table, opening.options.seed, command)))

    async def table(request: Request) -> Response:
        content = await _body(request, limits.MAX_UPLOAD_BYTES)
        return await _answered(lambda: table_answer(opening, dict(request.query_params), content))

    routes = [
        *_page_routes(),
        Route("/api/start", start),
        Route("/api/table", table, methods=["POST"]),
        *(Route(f"/api/{name}", _endpoint(name), methods=["POST"]) for name in ANSWERS),
    ]
    handlers = {InputError: _refusal, ClientDisconnect: _refusal}
    return Starlette(routes=routes, middleware=[Middleware(OwnPageOnly)], exception_handlers=handlers)


def _page_routes() -> list[Route]:
    """The page's files are read once, here, so that no request ever names a path on the disk."""

    def route(name: str, content: bytes) -> Route:
        async def send(request: Request) -> Response:
            return Response(content, headers=_PAGE_HEADERS, media_type=_MEDIA_TYPES[PurePath(name).suffix])

        return Route("/" if name == "index.html" else f"/{name}", send)

    page = files("separatrix.playground").joinpath("page").iterdir()
    return [route(file.name, file.read_bytes()) for file in page if PurePath(file.name).suffix in _MEDIA_TYPES]


def _endpoint(name: str) -> Endpoint:
    async def respond(request: Request) -> Response:
        content = await _body(request, limits.MAX_REQUEST_BYTES)
        return await _answered(lambda: answer_to(name, content))

    return respond


async def _body(request: Request, limit: int) -> bytes:
    too_large = f"That is more than the playground's limit of {limit >> 20} MiB."
    require(int(request.headers.get("content-length", 0)) <= limit, too_large)
    content = bytearray()
    async for chunk in request.stream():
        content += chunk
        require(len(content) <= limit, too_large)
    return bytes(content)


async def _answered(work: Callable[[], Document]) -> Response:
    return _json(*await run_in_threadpool(status_and_json, work))


def _json(status: int, text: str) -> Response:
    return Response(text, status, media_type="application/json")


async def _refusal(request: Request, error: Exception) -> Response:
    return JSONResponse({"error": str(error)}, 400)
