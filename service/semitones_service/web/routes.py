import json
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

from semitones_engine.spec.skipped_files import SKIPPED_FILES
from semitones_service.views.palette import CHANGE, GREY

router = APIRouter(include_in_schema=False)

_FILES = StaticFiles(directory=Path(__file__).with_name("static"))
_RULES = {"SKIPPED_FILES": SKIPPED_FILES, "CHANGE_COLOURS": (CHANGE[0], GREY, CHANGE[-1])}
_POLICY = [
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "style", "connect")),
    "img-src 'self' blob:",  # a plot is fetched with the key, and then shown
    *(f"{directive} 'none'" for directive in ("base-uri", "form-action", "frame-ancestors")),
    "require-trusted-types-for 'script'",  # the browser refuses to parse any string as markup
]
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # or an upgrade would mix old modules with new
}


@router.get("/")
async def get_page(request: Request) -> Response:
    return await get_page_file("index.html", request)


@router.get("/page/rules.js")
async def get_rules() -> Response:
    """What the page must agree on with the engine and the plots, as a module."""
    module = "".join(
        f"export const {name} = {json.dumps(rule)};\n" for name, rule in _RULES.items()
    )
    return Response(module, media_type="text/javascript", headers=_HEADERS)


@router.get("/page/{path:path}")
async def get_page_file(path: str, request: Request) -> Response:
    response = await _FILES.get_response(path, request.scope)
    response.headers.update(_HEADERS)
    return response
