"""tus's `X-HTTP-Method-Override`, for clients and proxies that know only GET and POST."""

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send


class MethodOverride:
    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self._app = app
        self._prefix = f"{prefix}/"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            path = scope["path"].removeprefix(scope["root_path"])
            method = Headers(scope=scope).get("x-http-method-override")
            if method and f"{path}/".startswith(self._prefix):
                # A copy: the server frames its answer by the method that it was sent.
                scope = {**scope, "method": method.upper()}
        await self._app(scope, receive, send)
