"""Lets a request in or refuses it, before any of its body is read."""

import re

from fastapi import Request
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from semitones_engine.spec.errors import SemitonesError
from semitones_service.access.keyring import Keyring
from semitones_service.dependencies import LOCAL_OWNER
from semitones_service.problems import ForbiddenError, respond
from semitones_store.database import OUTAGES
from semitones_store.settings import Settings

_LOOPBACK = re.compile(r"localhost|127(\.[0-9]{1,3}){3}|\[::1\]")
_PORT = re.compile(r":[0-9]+$")


class Gate:
    def __init__(self, app: ASGIApp, keyring: Keyring, settings: Settings) -> None:
        self._app = app
        self._keyring = keyring
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            request = Request(scope)
            try:
                await self._admit(request)
            except (SemitonesError, OSError, *OUTAGES) as error:
                return await (await respond(request, error))(scope, receive, send)
        return await self._app(scope, receive, send)

    async def _admit(self, request: Request) -> None:
        # A browser sends no key of its own accord, so with keys a web page can do nothing.
        if (refusal := self._foreign(request.headers)) and not await self._keyring.is_required():
            raise refusal
        if request.scope["path"].removeprefix(request.scope["root_path"]).startswith("/v1/"):
            if await self._keyring.is_required():
                authorization = request.headers.get("authorization", "")
                request.state.owner = await self._keyring.owner_of(authorization)
            else:
                request.state.owner = LOCAL_OWNER

    def _foreign(self, headers: Headers) -> ForbiddenError | None:
        allowed = self._settings.allowed_hosts
        host = headers.get("host", "").lower()
        name = _PORT.sub("", host)
        if not _LOOPBACK.fullmatch(name) and name not in allowed:
            return ForbiddenError(
                "foreign_host",
                f"Without API keys the service does not answer to the name {name[:100]!r}. Call it "
                "as localhost, create a key, or add the name to SEMITONES_ALLOWED_HOSTS.",
            )
        origin = headers.get("origin")
        if origin is None or origin in self._settings.cors_origins:
            return None
        source = origin.lower().partition("://")[2]
        if source == host or source in allowed:  # a proxy may have replaced the Host
            return None
        return ForbiddenError(
            "foreign_origin",
            f"Without API keys the service takes no requests from pages at {origin[:100]!r}. Add "
            "that origin to SEMITONES_CORS_ORIGINS.",
        )
