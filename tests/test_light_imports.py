"""What a fresh interpreter loads. The import linter misses what an `__init__.py` brings along."""

import subprocess
import sys

import psutil

NUMERICS = {"anndata", "h5py", "llvmlite", "numba", "pandas", "scipy", "umap"}


def packages_loaded_by(module):
    code = f"import sys, {module}; print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    return {name.partition(".")[0] for name in printed.split()}


def test_the_api_imports_no_numerics():
    assert not packages_loaded_by("semitones_service.server") & {*NUMERICS, "semitones_worker"}


def test_the_api_loads_none_while_it_serves_either(embedded, simulated_job):
    for name in ("json", "csv", "parquet"):
        assert embedded.api.table(simulated_job, "markers", top=3, format=name).is_success
    mapped = psutil.Process(embedded.server.pid).memory_maps()
    assert not {part for file in mapped for part in file.path.split("/")} & (
        NUMERICS - {"pandas"}
    )  # Arrow loads it


def test_help_loads_nothing_slow():
    slow = {"celery", "fastapi", "httpx", "numpy", "pyarrow", "pydantic", "sqlalchemy"}
    assert not packages_loaded_by("semitones_service.cli") & slow
