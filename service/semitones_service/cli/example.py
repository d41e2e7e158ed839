"""A first analysis, made through the API as any client would make it."""

import os
import subprocess
import sys
import tempfile
import threading
from contextlib import closing
from pathlib import Path

import typer

from semitones_service.client.api import Client, ClientError
from semitones_service.client.finished import Document

_NAME = "simulated-example"
_SHOWN_REFERENCES = 8


def show_in_background(url: str) -> None:
    threading.Thread(target=_show, args=[url], daemon=True).start()


def _show(url: str) -> None:
    typer.echo("Analysing simulated cells...")
    try:
        with closing(Client(url, os.environ.get("SEMITONES_API_KEY"), trust_env=False)) as client:
            dataset = _dataset(client)
            started = client.start_job({"kind": "testing", "dataset": dataset["id"]})
            job = client.wait(f"jobs/{started['id']}")
            markers = client.top_markers(job, 5)
    except (ClientError, subprocess.CalledProcessError) as error:
        typer.echo(f"The example did not finish: {error}", err=True)
        return
    shown = list(markers.items())[:_SHOWN_REFERENCES]
    table = "\n".join(f"  {reference:<12} {' '.join(names)}" for reference, names in shown)
    typer.echo(f"""
{dataset["n_cells"]:,} cells x {dataset["n_features"]:,} genes, analysed in \
{job["timings"]["total"]:.1f} s. Top markers of {len(shown)} of {len(markers)} references:

{table}

See them in a browser, or fetch them all:
  {url}/#job={job["id"]}
  curl '{url}/v1/jobs/{job["id"]}/results/markers?format=csv'

Your own data:
  curl -H 'Prefer: wait=60' -X POST -T cells.h5ad {url}/v1/datasets
  curl -H 'Prefer: wait=60' -H 'Content-Type: application/json' \\
       -d '{{"kind": "testing", "dataset": "ds_..."}}' {url}/v1/jobs
  curl '{url}/v1/jobs/job_.../results/markers?top=10'

Still serving at {url}. Ctrl-C stops it.""")


def _dataset(client: Client) -> Document:
    """The example of an earlier start, or a new one."""
    for dataset in client.get("datasets", status="ready")["items"]:
        if dataset["name"] == _NAME:
            return dict(dataset)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "example.h5ad")
        # In a process of its own, because the API's never loads the numerics.
        subprocess.run([sys.executable, "-P", "-m", "semitones_worker.example", path], check=True)
        uploaded = client.upload([path], {"name": _NAME})
    return client.wait(f"datasets/{uploaded['id']}")
