import json
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

from semitones_engine.spec.skipped_files import SKIPPED_FILES

router = APIRouter(include_in_schema=False)

_FILES = StaticFiles(directory=Path(__file__).with_name("static"))
_POLICY = [
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "style", "img", "connect")),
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


@router.get("/page/skipped-files.js")
async def get_skipped_files() -> Response:
    module = f'export const SKIPPED = new RegExp({json.dumps(SKIPPED_FILES)}, "i");'
    return Response(module, media_type="text/javascript", headers=_HEADERS)


@router.get("/page/{path:path}")
async def get_page_file(path: str, request: Request) -> Response:
    response = await _FILES.get_response(path, request.scope)
    response.headers.update(_HEADERS)
    return response
