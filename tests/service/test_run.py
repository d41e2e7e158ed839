import csv
import json
import subprocess

import anndata
import pytest

from benchmarks.quality.simulated_study import simulated_study
from tests.servers import free_port
from tests.stacks import SEMITONES, environment


def run(folder, *arguments, **variables):
    command = [*SEMITONES, "run", *map(str, arguments)]
    variables = environment() | variables
    return subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)


def test_without_a_service_it_saves_markers_and_leaves_nothing_else(tmp_path_factory, public_data):
    folder, temporary = tmp_path_factory.mktemp("run"), tmp_path_factory.mktemp("tmp")
    elsewhere = f"postgresql://127.0.0.1:{free_port()}/unused"
    source = public_data / "layouts" / "geo_prefixed"
    done = run(folder, source, TMPDIR=str(temporary), SEMITONES_DATABASE_URL=elsewhere)
    assert (done.returncode, done.stderr) == (0, "")
    assert "CD79A" in done.stdout
    assert [path.name for path in folder.iterdir()] == ["geo_prefixed-markers"]
    with (folder / "geo_prefixed-markers" / "markers.csv").open() as file:
        assert "S100A8" in {row["feature_name"] for row in csv.DictReader(file)}
    assert not list(temporary.iterdir())


def test_with_and_without_a_service_it_saves_and_prints_the_same(embedded, tmp_path):
    simulated_study(3, cells=80, n_features=150).write_h5ad(tmp_path / "study.h5ad")
    arguments = ["study.h5ad", "--condition", "condition", "--set", "selection.n_references=8"]
    here = run(tmp_path, *arguments, "-o", "here", PYTHONPROFILEIMPORTTIME="1")
    there = run(tmp_path, *arguments, "-o", "there", "--url", embedded.url)
    assert "Significant changes in stim against ctrl" in here.stdout, here.stderr[-2000:]
    assert here.stdout.partition("Saved in")[0] == there.stdout.partition("Saved in")[0]
    saved = [{path.name: path for path in (tmp_path / out).iterdir()} for out in ("here", "there")]
    assert saved[0].keys() == saved[1].keys() >= {"changes.csv", "report.html", "job.json"}
    for name in (name for name in saved[0] if name.endswith(".csv")):
        assert saved[0][name].read_bytes() == saved[1][name].read_bytes(), name
    loaded = {line.split()[-1] for line in here.stderr.splitlines()}
    assert "numba" in loaded
    slow = {"anndata", "celery", "fastapi", "httpx", "matplotlib", "openpyxl", "sqlalchemy"}
    assert not loaded & {*slow, "pandas.core"}


def test_another_kind_takes_its_sets_from_a_file_and_saves_an_h5ad(tmp_path, simulated_h5ad):
    (tmp_path / "known.gmt").write_text("first\t\tgene_1\tgene_2\n")
    options = ["--kind", "annotation", "--set-file", "markers=known.gmt", "--h5ad", "--no-report"]
    done = run(tmp_path, simulated_h5ad, *options, "-o", "out")
    assert "first" in done.stdout, done.stderr
    assert "label" in anndata.read_h5ad(tmp_path / "out" / "results.h5ad").obs
    assert not (tmp_path / "out" / "report.html").exists()


def test_options_reach_a_running_service_and_results_are_never_overwritten(
    embedded, tmp_path, simulated_h5ad
):
    arguments = [simulated_h5ad, "--url", embedded.url, "-o", "out", "--format", "parquet"]
    done = run(tmp_path, *arguments, "--scores", "--set", "selection.n_references=3")
    assert done.returncode == 0, done.stderr
    job = json.loads((tmp_path / "out" / "job.json").read_text())
    assert len(embedded.api.rows(job, "references")) == 3
    assert (tmp_path / "out" / "scores.parquet").read_bytes()[:4] == b"PAR1"
    assert "holds files already" in run(tmp_path, *arguments).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.h5ad"], "does not exist"),
        (["{file}", "--set", "embedding.source=X_no"], "has no embedding 'X_no'"),
        (["{file}", "--set", "subset.min_depth=1e12"], "needs at least 10 cells"),
        (["{file}", "--read", "colour=red"], "`colour`"),
        (["{file}", "--url", "", "--kind", "clusters"], "no kind of job 'clusters'"),
        (["{file}", "--set-file", "sets=absent.gmt"], "absent.gmt"),
        (["{file}", "--url", "http://127.0.0.1:{port}"], "No answer from"),
    ],
)
def test_a_failure_gives_its_message_and_a_failing_status(
    embedded, tmp_path, simulated_h5ad, arguments, message
):
    filled = [text.format(file=simulated_h5ad, port=free_port()) for text in arguments]
    done = run(tmp_path, *filled, SEMITONES_URL=embedded.url)
    assert done.returncode
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert not list(tmp_path.iterdir())
