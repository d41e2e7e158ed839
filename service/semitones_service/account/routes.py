from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field

from semitones_service.dependencies import CurrentStore, Owner
from semitones_store import outbox, quotas

router = APIRouter(prefix="/account", tags=["account"])


class Account(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    owner: str
    stored_bytes: int
    """Datasets, results and resumable uploads, and what is set aside for unfinished jobs."""
    cache_bytes: int
    """Stages kept for reuse. They are dropped when the room is needed."""
    max_stored_bytes: int
    queued_jobs: int
    max_queued_jobs: int


class WebhookSecret(BaseModel):
    secret: str = Field(description="For any Standard Webhooks library.", examples=["whsec_..."])


@router.get("")
def get_account(store: CurrentStore, owner: Owner) -> Account:
    """Whose key this is, what they use, and their limits."""
    used = quotas.usage_of(store, owner)
    return Account(
        owner=owner,
        stored_bytes=used.kept_bytes,
        cache_bytes=used.cache_bytes,
        max_stored_bytes=store.settings.owner_storage,
        queued_jobs=used.queued_jobs,
        max_queued_jobs=store.settings.owner_queued_jobs,
    )


@router.get("/webhook-secret")
def get_webhook_secret(response: Response, store: CurrentStore, owner: Owner) -> WebhookSecret:
    """The secret that your webhook messages are signed with."""
    response.headers["Cache-Control"] = "no-store"
    return WebhookSecret(secret=outbox.secret(store, owner))


@router.post("/webhook-secret")
def replace_webhook_secret(store: CurrentStore, owner: Owner) -> WebhookSecret:
    """Make a new secret. It signs every message from now on, also those that are tried again."""
    return WebhookSecret(secret=outbox.secret(store, owner, replace=True))
