"""A kind of job is one module and one line in the registry."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import semitones_engine

TOY = '''
from pydantic import Field

from semitones_engine.kinds.estimates import estimate
from semitones_engine.kinds.kind import JobKind
from semitones_engine.spec.options import Options


class DeepestOptions(Options):
    """Lists the deepest cells."""

    top: int = Field(default=3, ge=1)


def run(pipeline, own):
    import pyarrow as pa

    from semitones_engine.kinds.result import Output

    depths = sorted(pipeline.prepared.depth, reverse=True)[: own.top]
    return Output({"depths": pa.table({"depth": depths})}, pipeline.options)


DEEPEST = JobKind(
    name="deepest",
    title="Deepest",
    options=DeepestOptions,
    run=f"{__name__}:run",
    stages=("sorting",),
    estimate=lambda own, options, summary: estimate(options, summary, n_rows=own.top),
)
'''
NOTEBOOK = """
import sys
from semitones_engine import run_job
print(run_job("deepest", sys.argv[1], top=2).tables["depths"]["depth"].to_pylist())
"""


def test_a_toy_kind_runs_through_http_and_the_notebook(
    tmp_path, monkeypatch, new_stack, simulated_h5ad, simulated_job
):
    # `simulated_job` has had the kernels compiled, and the copy takes them along.
    engine = shutil.copytree(Path(semitones_engine.__file__).parent, tmp_path / "semitones_engine")
    (engine / "kinds/deepest.py").write_text(TOY)
    registry = engine / "kinds/registry.py"
    registry.write_text(registry.read_text().replace("_HOMES = (", '_HOMES = ("deepest:DEEPEST",'))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONSAFEPATH", "1")

    api = new_stack().start().api
    dataset = api.ready(simulated_h5ad)["id"]
    job = api.run(kind="deepest", dataset=dataset, top=2)
    depths = [row["depth"] for row in api.rows(job, "depths")]

    assert (len(depths), job["resolved"]["top"]) == (2, 2)
    refused = api.post("/v1/jobs", json={"kind": "deepest", "dataset": dataset, "top": 0})
    assert refused.status_code == 422
    assert "DeepestRequest" in api.get("/openapi.json").json()["components"]["schemas"]
    command = [sys.executable, "-c", NOTEBOOK, simulated_h5ad]
    assert subprocess.check_output(command, text=True).strip() == str(depths)
