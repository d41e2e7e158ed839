"""The API as tests use it."""

from pathlib import Path

import httpx

WAIT = {"Prefer": "wait=200"}


class Api(httpx.Client):
    def __init__(self, url, **options):
        # The server closes an idle connection after 5 s, perhaps just as it is used again.
        limits = httpx.Limits(keepalive_expiry=2)
        super().__init__(base_url=url, timeout=240, limits=limits, trust_env=False, **options)

    def upload(self, source, **options):
        """The dataset once read or failed, from bytes, a file, or a folder (sent as multipart)."""
        if isinstance(source, Path) and source.is_dir():
            paths = sorted(path for path in source.rglob("*") if path.is_file())
            files = [("files", (str(p.relative_to(source)), p.read_bytes())) for p in paths]
            body = {"files": files}
        else:
            body = {"content": source.read_bytes() if isinstance(source, Path) else source}
        return expect(self.post("/v1/datasets", params=options, headers=WAIT, **body), 201)

    def ready(self, source, **options):
        dataset = self.upload(source, **options)
        assert dataset["status"] == "ready", dataset["error"]
        return dataset

    def run(self, request=(), **fields):
        """The job, once it has succeeded. Its kind is `testing` unless given."""
        body = {"kind": "testing", **dict(request), **fields}
        job = expect(self.post("/v1/jobs", json=body, headers=WAIT), 201)
        assert job["status"] == "succeeded", job["error"]
        return job

    def job(self, job_id, *, wait=False):
        return expect(self.get(f"/v1/jobs/{job_id}", headers=WAIT if wait else None))

    def table(self, job, name, **query):
        return self.get(f"/v1/jobs/{job['id']}/results/{name}", params=query)

    def rows(self, job, name, **query):
        return expect(self.table(job, name, **{"limit": 10**9} | query))["rows"]


def expect(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def problem(response, status, code=None):
    """The `detail` of a problem document with this status and code."""
    document = expect(response, status)
    assert response.headers["content-type"] == "application/problem+json"
    assert document["status"] == status
    assert document["code"] == (code or document["code"]), document
    return document["detail"]
