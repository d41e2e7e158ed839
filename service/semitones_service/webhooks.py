"""Delivering the outbox as Standard Webhooks, to hosts that the operator allows."""

import asyncio
import ssl
from functools import cached_property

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

_AT_ONCE = 50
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
    def __init__(self, store: Store, tries: Counter) -> None:
        self._store = store
        self._tries = tries

    async def run(self) -> None:
        """Each message has a task, so that a slow receiver holds up no other."""
        sending: set[asyncio.Task[None]] = set()
        while True:
            try:
                due = await run_in_threadpool(
                    outbox.claim_due, self._store, _AT_ONCE - len(sending)
                )
            except (OSError, *OUTAGES):
                due = []
            for message in due:
                sending.add(task := asyncio.create_task(self._deliver(message)))
                task.add_done_callback(sending.discard)
            await asyncio.sleep(_POLL_SECONDS)

    @cached_property
    def _trust(self) -> ssl.SSLContext:
        """The system's certificates, where an institute keeps its own."""
        return ssl.create_default_context()

    async def _deliver(self, message: MessageRecord) -> None:
        try:
            secret = await run_in_threadpool(outbox.secret, self._store, message.owner)
            fault = await self._post(message, secret)
            again = fault is not None and message.tries < outbox.MAX_TRIES
            outcome = "retried" if again else "abandoned" if fault else "delivered"
            self._tries.labels(outcome).inc()
            log.info(f"webhook {outcome}", webhook=message.id, owner=message.owner, fault=fault)
            await run_in_threadpool(outbox.settle, self._store, message, again=again)
        except (OSError, *OUTAGES) as error:
            log.warning("webhook stays due", webhook=message.id, error=str(error))

    async def _post(self, message: MessageRecord, secret: str) -> str | None:
        """What went wrong, if anything. The answer's body is never read."""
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
                return None if answer.is_success else f"status {answer.status_code}"
        except (OptionError, httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
            return repr(error)
