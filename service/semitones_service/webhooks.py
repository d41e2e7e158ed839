"""Delivering the outbox as Standard Webhooks, to hosts that the operator allows."""

import asyncio
import ssl
from collections import Counter as Tally
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cached_property
from http import HTTPStatus
from urllib.parse import urlsplit

import httpx
import structlog
from fastapi.concurrency import run_in_threadpool
from prometheus_client import Counter
from standardwebhooks import Webhook

from semitones_engine.spec.errors import OptionError
from semitones_store import outbox
from semitones_store.database import OUTAGES
from semitones_store.records import MessageRecord, now
from semitones_store.settings import Settings
from semitones_store.store import Store

_AT_ONCE = (256, 32, 8, 4)
"""In all; and of one owner's: in all, to one server, and to one path on it."""
_POLL_SECONDS = 0.5

log = structlog.get_logger()


def allowed_url(address: str, settings: Settings) -> httpx.URL:
    """Parsed by the library that will connect, so that the two cannot disagree on the host."""
    try:
        url = httpx.URL(address)
    except httpx.InvalidURL as error:
        raise OptionError("invalid_request", f"`webhook`: {error}") from error
    host = url.raw_host.decode()
    host = f"[{host}]" if ":" in host else host
    port = url.port or (443 if url.scheme == "https" else 80)
    if settings.webhook_hosts.isdisjoint([host, f"{host}:{port}"]):
        raise OptionError(
            "webhook_not_allowed",
            f"Webhooks may not go to {host}:{port}. The operator can add it to "
            "SEMITONES_WEBHOOK_HOSTS.",
        )
    return url


class Courier:
    """Each message has a task, and each receiver a few at most, so that none holds up another."""

    def __init__(self, store: Store, tries: Counter) -> None:
        self._store = store
        self._tries = tries
        self._sending: dict[asyncio.Task[None], MessageRecord] = {}

    async def run(self) -> None:
        while True:
            with suppress(OSError, *OUTAGES):
                for message in await run_in_threadpool(self._claim, list(self._sending.values())):
                    self._sending[task := asyncio.create_task(self._deliver(message))] = message
                    task.add_done_callback(self._sending.pop)
            if self._sending:
                await asyncio.wait(
                    self._sending, timeout=_POLL_SECONDS, return_when=asyncio.FIRST_COMPLETED
                )
            else:
                await asyncio.sleep(_POLL_SECONDS)

    def _claim(self, sending: list[MessageRecord]) -> list[MessageRecord]:
        busy = Tally(share for message in sending for share in _shares(message))
        chosen = []
        for message in outbox.due(self._store):
            shares = _shares(message)
            if all(busy[share] < most for share, most in zip(shares, _AT_ONCE, strict=True)):
                busy.update(shares)
                chosen.append(message.id)
        return outbox.claim(self._store, chosen) if chosen else []

    @cached_property
    def _trust(self) -> ssl.SSLContext:
        """The system's certificates, where an institute keeps its own."""
        return ssl.create_default_context()

    async def _deliver(self, message: MessageRecord) -> None:
        try:
            secret = await run_in_threadpool(outbox.secret, self._store, message.owner)
            answer = await self._post(message, secret)
            outcome = await run_in_threadpool(self._record, message, answer)
            self._tries.labels(outcome).inc()
            said = answer.status_code if isinstance(answer, httpx.Response) else repr(answer)
            log.info(f"webhook {outcome}", webhook=message.id, owner=message.owner, answer=said)
        except (OSError, *OUTAGES) as error:
            log.warning("webhook stays due", webhook=message.id, error=str(error))

    def _record(self, message: MessageRecord, answer: httpx.Response | Exception) -> str:
        response = answer if isinstance(answer, httpx.Response) else None
        if response and response.status_code == HTTPStatus.GONE:
            outbox.unsubscribe(self._store, message)
            return "gone"
        delivered = response is not None and response.is_success
        if delivered or message.tries >= outbox.MAX_TRIES:
            outbox.settle(self._store, message)
            return "delivered" if delivered else "abandoned"
        asked = _pause_seconds(response.headers.get("retry-after", "")) if response else None
        outbox.postpone(self._store, message, asked_seconds=asked)
        return "retried"

    async def _post(self, message: MessageRecord, secret: str) -> httpx.Response | Exception:
        """The answer's body is never read."""
        sent_at = now()
        headers = {
            "content-type": "application/json",
            "webhook-id": message.id,
            "webhook-timestamp": str(int(sent_at.timestamp())),
            "webhook-signature": Webhook(secret).sign(message.id, sent_at, message.body),
        }
        try:
            url = allowed_url(message.url, self._store.settings)
            async with (
                asyncio.timeout(outbox.SEND_SECONDS),
                httpx.AsyncClient(verify=self._trust, trust_env=False, timeout=None) as client,
                client.stream(
                    "POST", url, content=message.body, headers=headers, follow_redirects=False
                ) as answer,
            ):
                return answer
        except (OptionError, httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
            return error


def _shares(message: MessageRecord | outbox.Due) -> list[tuple[str, ...]]:
    """What a message counts against, in the order of `_AT_ONCE`."""
    url = urlsplit(message.url)
    place = (message.owner, url.netloc, url.path)
    return [place[:length] for length in range(len(_AT_ONCE))]


def _pause_seconds(retry_after: str) -> float | None:
    """The header holds seconds or a date."""
    if retry_after.isdecimal():
        return float(retry_after)
    with suppress(ValueError, TypeError, OverflowError):
        return (parsedate_to_datetime(retry_after) - now()).total_seconds()
    return None
