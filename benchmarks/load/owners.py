"""Owners who upload, analyse, read, plot and delete, until a deadline."""

import random
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import httpx

from tests.client import WAIT, Api

_TABLES = [
    "results/markers?top=10",
    "results/scores?format=csv",
    "results/scores?format=parquet",
    "results/cells",
]


@dataclass
class Ledger:
    """What all the owners saw."""

    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    refusals: list[int] = field(default_factory=list)
    """The status of each answer that was no success; 0 for none at all."""
    ends: list[str] = field(default_factory=list)
    """The last status of each job and dataset that was accepted."""


class Owner:
    def __init__(self, api: Api, file: bytes, seed: int) -> None:
        self.api = api
        self.ledger = Ledger()
        self._file = file
        self._chance = random.Random(seed)

    def work_until(self, deadline: float) -> None:
        """Everything is deleted again, each dataset only after the next one has been made."""
        kept = []
        while time.monotonic() < deadline:
            with suppress(httpx.HTTPError):
                dataset = self._ask("upload", "POST", "datasets", content=self._file).json()
                kept.append(dataset["id"])
                self._until_ended(f"datasets/{dataset['id']}")
                self._use(dataset["id"], deadline)
                while len(kept) > 1:
                    self._ask("delete", "DELETE", f"datasets/{kept.pop(0)}")
        for dataset_id in kept:
            self._ask("delete", "DELETE", f"datasets/{dataset_id}")

    def _use(self, dataset: str, deadline: float) -> None:
        job = self._until_ended(self._submit(dataset))
        reads = [("list", "datasets"), ("list", "jobs"), ("plot", f"{job}/plots/references")]
        reads += [("table", f"{job}/{table}") for table in _TABLES]
        reads.append(("h5ad", f"{job}/results/h5ad"))
        for what, url in self._chance.sample(reads, 5):
            time.sleep(max(min(self._chance.expovariate(0.5), deadline - time.monotonic()), 0))
            self._ask(what, "GET", url)

    def _submit(self, dataset: str) -> str:
        request = {"kind": "testing", "dataset": dataset, "seed": self._chance.randrange(10**6)}
        return f"jobs/{self._ask('submit', 'POST', 'jobs', json=request).json()['id']}"

    def _until_ended(self, url: str) -> str:
        status = "unknown"
        try:
            status = self._ask("wait for work", "GET", url, headers=WAIT).json()["status"]
        finally:
            self.ledger.ends.append(status)
        return url

    def _ask(self, what: str, method: str, url: str, **request: Any) -> httpx.Response:
        began = time.perf_counter()
        try:
            answer = self.api.request(method, f"/v1/{url}", **request)
        except httpx.TransportError:
            self.ledger.refusals.append(0)
            raise
        self.ledger.seconds[self._label(what)].append(time.perf_counter() - began)
        if not answer.is_success:
            self.ledger.refusals.append(answer.status_code)
        return answer.raise_for_status()

    def _label(self, what: str) -> str:
        return what


class GreedyOwner(Owner):
    """Never pauses: 40 jobs at a time, with 60 plots and large pages beside them."""

    def _use(self, dataset: str, deadline: float) -> None:
        first = self._until_ended(self._submit(dataset))
        others = [self._submit(dataset) for _ in range(40)]
        reads = [("plot", "plots/markers")] * 60 + [("table", "results/scores?limit=300000")] * 8
        with ThreadPoolExecutor(len(reads)) as clients:
            for what, url in reads:
                clients.submit(self._ask, what, "GET", f"{first}/{url}")
        for job in others:
            self._until_ended(job)

    def _label(self, what: str) -> str:
        return f"{what} (greedy)"
