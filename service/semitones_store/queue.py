"""The broker. A message only wakes a slot, which then asks the database what to run."""

import os
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import structlog
from celery import Celery

from semitones_store.records import JobRecord
from semitones_store.settings import Settings

TASK = "semitones.run_job"
QUICK = "semitones.quick"
SLOW = "semitones.slow"
_TIMEOUT_SECONDS = 2

log = structlog.get_logger()


def queue_of(job: JobRecord) -> str:
    return QUICK if job.quick else SLOW


def _verified(url: str) -> str:
    """Kombu checks no certificate unless the address says so."""
    if urlsplit(url).scheme != "rediss":
        return url
    address, _, query = url.partition("?")
    options = {"ssl_cert_reqs": "required"} | dict(parse_qsl(query))
    verifies = not options["ssl_cert_reqs"].lower().endswith("none")
    return f"{address}?{urlencode({'ssl_check_hostname': str(verifies).lower()} | options)}"


class Queue:
    def __init__(self, settings: Settings) -> None:
        # Celery prefers these to what it is told, and they are some other application's.
        for name in [name for name in os.environ if name.startswith("CELERY_")]:
            del os.environ[name]
        self.celery = Celery("semitones", set_as_current=False)
        self.celery.conf.update(
            task_ignore_result=True,
            task_publish_retry=False,
            # With both, a busy slot holds no message but its own.
            task_acks_late=True,
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
            # The pause between retries grows; a slot that gives up is replaced by an eager one.
            broker_connection_max_retries=3,
            broker_connection_retry_on_startup=True,
            worker_cancel_long_running_tasks_on_connection_loss=False,
        )
        if settings.broker_url:
            options = {
                "socket_timeout": _TIMEOUT_SECONDS,
                "socket_connect_timeout": _TIMEOUT_SECONDS,
                "max_retries": 0,
            }
            self.celery.conf.update(
                broker_url=_verified(settings.broker_url), broker_transport_options=options
            )
        else:
            self.celery.conf.update(
                broker_url="localhost",
                broker_transport="semitones_store.folder_transport:Transport",
                broker_transport_options={"folder": settings.data_dir / "broker"},
            )

    def wake(self, queue: str) -> bool:
        """Wake a slot. A failure loses nothing: the sweeper tries again."""
        try:
            self.celery.send_task(TASK, args=[queue], queue=queue, ignore_result=True)
        except Exception as error:  # each transport has errors of its own
            log.warning("could not publish", queue=queue, error=str(error))
            return False
        return True

    def lengths(self) -> dict[str, int] | None:
        """The messages that wait in each queue, or None if the broker does not answer."""
        try:
            with self.celery.connection_for_write() as connection:
                channel: Any = connection.default_channel
                return {name: channel.queue_declare(name).message_count for name in (QUICK, SLOW)}
        except Exception as error:
            log.warning("could not reach the broker", error=str(error))
            return None
