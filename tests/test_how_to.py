"""The how-tos' own commands, run against a real stack."""

import re
import shutil
import subprocess
from contextlib import chdir
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs/how-to"
PBMC = {"pbmc.h5ad": "rna/pbmc3k_labelled_umap.h5ad"}
INPUTS = {
    "rna": PBMC,
    "annotation": PBMC,
    "study": {"study.h5ad": "studies/kang_ifnb_8donors.h5ad"},
    "atac": {"peaks.h5ad": "atac/schep_celllines_atac.h5ad"},
    "spatial": {"brain.h5ad": "spatial/visium_mouse_brain_hippocampus.h5ad"},
}
OUTPUTS = {
    "rna": {
        "top10.csv": ",GNLY,",
        "cytotoxic.csv": "\ncytotoxic,",
        "tree.graphml": ">MS4A1<",
        "markers.gmt": "\tPPBP\t",
        "best500.csv": ",S100A8,",
    },
    "annotation": {"labels.csv": ",Platelet,", "lineages.csv": r"\nMyeloid,[5-7]\d\d,2"},
    "study": {
        "up.csv": ",ISG15,",
        "cxcl10.csv": ",stim,",
        "volcano.svg": "stim against ctrl",
        "references.csv": "too_few_samples",
        "abundance.csv": "log2_share_change",
        "cxcl10.svg": "CXCL10 in stim",
    },
    "atac": dict.fromkeys(["background.bed", "reference_1.bed"], r"^chr\w+\t\d+\t\d+\t"),
    "spatial": {"top3.csv": ",Cabp7,", "cabp7.csv": ",Cabp7,", "place.csv": ",positive,"},
}
STRICT = 'set -euo pipefail; curl() { command curl --noproxy "*" --fail-with-body "$@"; }\n'


def code_of(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL))


@pytest.mark.parametrize("page", sorted(DOCS.glob("*.md")), ids=lambda page: page.stem)
def test_the_commands_give_what_the_page_says(embedded, public_data, tmp_path, page):
    if not (shutil.which("curl") and shutil.which("jq")):
        pytest.skip("the how-tos need curl and jq")
    for name, source in INPUTS[page.stem].items():
        (tmp_path / name).symlink_to(public_data / source)
    script = STRICT + code_of(page, "sh").replace("localhost:8000", embedded.url)
    subprocess.run(["bash", "-c", script], cwd=tmp_path, check=True)
    for name, pattern in OUTPUTS[page.stem].items():
        assert re.search(pattern, (tmp_path / name).read_text()), name
    with chdir(tmp_path):
        exec(code_of(page, "python"), {})
