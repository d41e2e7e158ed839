"""Prometheus metrics. They need no key, so none names an owner, a dataset or a job."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from semitones_store import workers
from semitones_store.database import OUTAGES
from semitones_store.store import Store
from semitones_store.totals import totals

_BUCKETS = (0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 600)


class Metrics:
    def __init__(self, store: Store) -> None:
        self.registry = registry = CollectorRegistry()
        self.requests = Counter(
            "semitones_http_requests", "Answers.", ["operation", "status"], registry=registry
        )
        self.seconds = Histogram(
            "semitones_http_request_seconds",
            "Time to answer, with any wait that was asked for.",
            ["operation"],
            buckets=_BUCKETS,
            registry=registry,
        )
        self.webhooks = Counter(
            "semitones_webhook_tries", "Tries to deliver.", ["outcome"], registry=registry
        )
        ProcessCollector(registry=registry)
        registry.register(_SharedState(store))


class _SharedState(Collector):
    """Read at each scrape, so that workers need no port and every API reports the same."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield _gauge("disk_free_bytes", "In the data folder.", self._store.files.free_bytes())
        yield _gauge("broker_up", "1 if it answers.", self._store.queue.lengths() is not None)
        try:
            recorded = list(self._recorded())
        except OUTAGES:
            recorded = []
        yield _gauge("database_up", "1 if it answers.", bool(recorded))
        yield from recorded

    def _recorded(self) -> Iterator[GaugeMetricFamily]:
        yield _gauge("workers", "Warm and listening.", workers.count_ready(self._store))
        now = totals(self._store)
        jobs = GaugeMetricFamily("semitones_jobs", "Stored jobs.", labels=["kind", "status"])
        for labels, count in now.jobs.items():
            jobs.add_metric(labels, count)
        yield jobs
        yield _gauge("oldest_queued_seconds", "The longest wait.", now.oldest_queued_seconds)
        yield _gauge("stored_bytes", "Datasets and results.", now.stored_bytes)
        yield _gauge("webhooks_pending", "Messages not delivered yet.", now.pending_webhooks)


def _gauge(name: str, meaning: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"semitones_{name}", meaning, value=float(value))
