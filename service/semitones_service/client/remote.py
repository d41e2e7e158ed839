"""A job on a running service."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from semitones_service.client.api import Client, ClientError
from semitones_service.client.finished import Document, Order
from semitones_service.client.progress import step


class RemoteJob:
    def __init__(self, client: Client, order: Order) -> None:
        """Returns once the job has ended well. Ctrl-C cancels it."""
        with step("Uploading") as move:
            dataset = client.upload(order.sources, order.reading, move)
        with step("Reading") as move:
            self.dataset = client.wait(f"datasets/{dataset['id']}", move)
        with step("Analysing") as move:
            job = client.start_job(order.request | {"dataset": dataset["id"]})
            self._client, self._path = client, f"jobs/{job['id']}"
            try:
                self.job = client.wait(self._path, move)
            except KeyboardInterrupt:
                with suppress(ClientError):
                    client.cancel(job)
                raise
        self.table_names = [one["name"] for one in client.get(f"{self._path}/results")["tables"]]

    def rows(self, table: str, **query: Any) -> list[Document]:
        return list(self._client.get(f"{self._path}/results/{table}", limit=10**6, **query)["rows"])

    def save_table(self, table: str, format_: str, path: Path) -> None:
        self._client.download(f"{self._path}/results/{table}", path, format=format_)

    def save_report(self, path: Path) -> None:
        self._client.download(f"{self._path}/report", path)

    def save_h5ad(self, path: Path) -> None:
        self._client.download(f"{self._path}/results/h5ad", path)
