import json
import re
from pathlib import Path

from pydantic import TypeAdapter

from semitones_service.jobs.requests import EXAMPLES, AnyRequest
from tests.client import expect

COMMITTED = Path(__file__).parents[2] / "openapi" / "openapi.json"


def test_the_committed_document_is_the_one_served(api):
    assert json.loads(COMMITTED.read_text()) == expect(api.get("/openapi.json")), "run make openapi"


def test_every_error_of_the_service_itself_is_described_as_a_problem():
    for operations in json.loads(COMMITTED.read_text())["paths"].values():
        for operation in operations.values():
            for status, response in operation["responses"].items():
                media_types = list(response["content"]) if status >= "400" else None
                unread = status == "400" and media_types == ["text/plain"]
                assert unread or media_types in (None, ["application/problem+json"])


def test_the_examples_are_valid_requests():
    for example in EXAMPLES.values():
        assert TypeAdapter(AnyRequest).validate_python(example["value"]).kind


def test_the_docs_page_loads_everything_from_the_service(api):
    links = re.findall(r'(?:src|href)="([^"]+)"', api.get("/docs").text)
    assert len(links) >= 2
    for link in links:
        assert link.startswith("/")
        assert api.get(link).status_code == 200
