"""Runs the peers in an environment of their own, so that their versions and ours never meet."""

import json
import os
import subprocess
import venv
from functools import cache
from pathlib import Path

HERE = Path(__file__).parent
ENVIRONMENT = HERE.parents[1] / ".venv-peers"


def call(*arguments: object, threads: int, script: str = "run.py") -> dict:
    """Run the script with these arguments, and return what it reports."""
    limits = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "RAYON_NUM_THREADS")
    done = subprocess.run(
        [_python(), HERE / script, *map(str, arguments)],
        env=os.environ | dict.fromkeys(limits, str(threads)) | {"TQDM_DISABLE": "1"},
        stdout=subprocess.PIPE,
        check=True,
    )
    return json.loads(done.stdout.splitlines()[-1])


@cache
def _python() -> Path:
    python = ENVIRONMENT / "bin" / "python"
    if not python.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "-qr", HERE / "requirements.txt"], check=True)
    return python
