"""The service against its OpenAPI document, as other people's tools read it."""

import os
import subprocess
import sys
from pathlib import Path

from tests.stacks import FULL_SIZE

BIN = Path(sys.executable).parent
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance"


def run(*command, cwd):
    path = {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "NO_PROXY": "127.0.0.1"}
    ended = subprocess.run(command, cwd=cwd, env=os.environ | path, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr


def test_schemathesis_finds_no_crash_and_no_undescribed_answer(institute, simulated_h5ad, tmp_path):
    api = institute.client("fuzzer")
    dataset = api.ready(simulated_h5ad)["id"]
    job = api.run(dataset=dataset)["id"]
    (tmp_path / "schemathesis.toml").write_text(
        f'[parameters]\ndataset_id = "{dataset}"\njob_id = "{job}"\n"header.prefer" = "wait=0"\n'
    )
    size = ["--max-examples=25"] if FULL_SIZE else ["--max-examples=2"]
    run(
        *["schemathesis", "run", f"{institute.url}/openapi.json", "--seed=0", *size],
        f"--phases=examples,{'coverage,' * FULL_SIZE}fuzzing",
        f"--checks={CHECKS},response_schema_conformance",
        f"--header=Authorization: {api.headers['authorization']}",
        "--exclude-operation-id-regex=delete_(dataset|job)",  # the others need what they delete
        "--suppress-health-check=all",
        cwd=tmp_path,
    )
