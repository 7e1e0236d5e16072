"""Routes of the pages. They are open to all, so they hold no data; their scripts fetch it with the key."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from starlette.staticfiles import StaticFiles

from models.names import quote
from service.console.files import MEDIA_TYPES, STATIC, static_files
from service.errors import RouteNotFoundError

router = APIRouter(include_in_schema=False)

# Plotly adds an empty <style> element, and empty `style` attributes, and fills them through the CSSOM. So the empty
# text is let in by its hash. plots/plot.js keeps it from adding its other element, for maps.
_EMPTY_STYLE = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
POLICY = "; ".join(
    [
        "default-src 'none'",
        "script-src 'self'",
        f"style-src 'self' 'unsafe-hashes' {_EMPTY_STYLE}",
        "img-src 'self' data:",
        "connect-src 'self'",
        "base-uri 'none'",
        "form-action 'none'",
        "frame-ancestors 'none'",
    ]
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",  # Checked on each use, so that an upgrade never mixes old and new modules.
}

_conditional = StaticFiles()


@router.get("/")
def get_console(request: Request) -> Response:
    return _reply(STATIC / "console.html", request)


@router.get("/docs")
def get_reference(request: Request) -> Response:
    return _reply(STATIC / "reference.html", request)


@router.get("/static/{name:path}")
def get_static_file(name: str, request: Request) -> Response:
    path = static_files().get(name)
    if path is None:
        raise RouteNotFoundError(f"The console has no file {quote(name)}. It starts at /.")
    return _reply(path, request)


def _reply(path: Path, request: Request) -> Response:
    response = _conditional.file_response(path, path.stat(), request.scope)
    response.headers.update({**HEADERS, "Content-Type": f"{MEDIA_TYPES[path.suffix]}; charset=utf-8"})
    return response
