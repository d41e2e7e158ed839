"""Calls to the API. Whatever goes wrong becomes a `ClientError` with the server's message."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import httpx

from semitones_engine.spec.errors import SemitonesError
from semitones_engine.spec.paths import allow_open_files, files_under
from semitones_engine.spec.skipped_files import is_wanted
from semitones_service.client.finished import Document
from semitones_service.client.progress import OnProgress

_UNFINISHED = ("processing", "queued", "running")


class ClientError(SemitonesError):
    """The service refused, the work failed, or there was no answer."""


class Client:
    def __init__(self, url: str, key: str | None = None, **options: Any) -> None:
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        timeout = httpx.Timeout(None, connect=10)
        self._http = httpx.Client(base_url=url, headers=headers, timeout=timeout, **options)

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, **query: Any) -> Document:
        return self._call("GET", path, params=query)

    def upload(
        self,
        sources: Sequence[Path],
        query: Mapping[str, str],
        on_progress: OnProgress | None = None,
    ) -> Document:
        """Send these files, and all in these folders. The dataset is not yet read."""
        self.get("datasets", limit=1)  # a wrong address or key is told before any bytes are sent
        paths = _wanted_files(sources)
        allow_open_files(len(paths))
        with ExitStack() as opened:
            files = [("f", (name, opened.enter_context(p.open("rb")))) for name, p in paths.items()]
            body = self._http.build_request("POST", "", files=files)

            def chunks() -> Iterator[bytes]:
                assert isinstance(body.stream, httpx.SyncByteStream)
                sent = 0
                for chunk in body.stream:
                    yield chunk
                    sent += len(chunk)
                    if on_progress:
                        on_progress("", sent / int(body.headers["Content-Length"]))

            headers = {name: body.headers[name] for name in ("Content-Type", "Content-Length")}
            return self._call("POST", "datasets", params=query, headers=headers, content=chunks())

    def start_job(self, request: Document) -> Document:
        return self._call("POST", "jobs", json=request)

    def cancel(self, job: Document) -> None:
        self._call("POST", f"jobs/{job['id']}/cancel")

    def wait(self, path: str, on_progress: OnProgress | None = None) -> Document:
        """The dataset or job at `path`, once it has ended well."""
        while True:
            resource = self._call("GET", path, headers={"Prefer": "wait=1"})
            if error := resource["error"]:
                raise ClientError(error["code"], error["detail"])
            if resource["status"] == "cancelled":
                raise ClientError("job_cancelled", "The job was cancelled.")
            if resource["status"] not in _UNFINISHED:
                return resource
            if on_progress and (progress := resource["progress"]):
                on_progress(progress["stage"] or "waiting for a worker", progress["fraction"])

    def download(self, path: str, target: Path, **query: Any) -> None:
        with self._answer("GET", path, params=query) as response, target.open("wb") as file:
            file.writelines(response.iter_bytes())

    def top_markers(self, job: Document, top: int) -> dict[str, list[str]]:
        """The names of the best enriched markers, for each reference that has any."""
        query = {"top": top, "direction": "positive", "limit": 10**6}
        markers: dict[str, list[str]] = {}
        for row in self.get(f"jobs/{job['id']}/results/markers", **query)["rows"]:
            markers.setdefault(row["reference"], []).append(row["feature_name"])
        return markers

    def _call(self, method: str, path: str, **options: Any) -> Document:
        with self._answer(method, path, **options) as response:
            return self._document(response)

    @contextmanager
    def _answer(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, f"v1/{path}", **options) as response:
                if not response.is_success:
                    problem = self._document(response)
                    raise ClientError(problem["code"], problem["detail"])
                yield response
        except httpx.TransportError as error:
            detail = f"No answer from {self._http.base_url}: {error}"
            raise ClientError("no_answer", detail) from error

    def _document(self, response: httpx.Response) -> Document:
        expected = "application/json" if response.is_success else "application/problem+json"
        if response.headers.get("Content-Type") != expected:
            raise ClientError(
                "not_the_service",
                f"{self._http.base_url} answered with status {response.status_code}, and not as "
                "SEMITONES does. Check the address, and any proxy on the way.",
            )
        response.read()
        return dict(response.json())


def _wanted_files(sources: Sequence[Path]) -> dict[str, Path]:
    if len(sources) == 1 and sources[0].is_file():
        return files_under(sources)
    if named := {name: path for name, path in files_under(sources).items() if is_wanted(name)}:
        return named
    raise ClientError("no_files", f"The folder {sources[0]} holds no matrix files.")
