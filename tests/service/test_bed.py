import anndata
import pytest

from tests.client import problem

CONTIGS = [
    "chr1",
    "17",
    "chrX",
    "chr2L",
    "chrM",
    "chrUn_gl000220",
    "chr1_KI270706v1_random",
    "GL000194.1",
]


@pytest.fixture(scope="module")
def peaks(api, simulated_h5ad, tmp_path_factory):
    """The URL of a dataset's features: a peak on each contig, and then one that starts at 0."""
    cells = anndata.read_h5ad(simulated_h5ad)[:, : len(CONTIGS) + 1].copy()
    cells.var_names = [*(f"{contig}:101-600" for contig in CONTIGS), "chr2:0-500"]
    cells.write_h5ad(path := tmp_path_factory.mktemp("peaks") / "peaks.h5ad")
    return f"/v1/datasets/{api.ready(path)['id']}/features"


def test_peaks_with_1_based_names_are_shifted(api, peaks):
    for base, start in ((0, 101), (1, 100)):
        bed = api.get(peaks, params={"format": "bed", "limit": 1, "peak_base": base})
        assert bed.text == f"chr1\t{start}\t600\tchr1:101-600\t0\t.\n"
    assert "chr2:0-500" in problem(api.get(peaks, params={"format": "bed", "peak_base": 1}), 422)


def test_only_chromosomes_are_kept_if_asked(api, peaks):
    def contigs(**query):
        lines = api.get(peaks, params={"format": "bed", **query}).text.splitlines()
        return [line.partition("\t")[0] for line in lines]

    assert contigs() == [*CONTIGS, "chr2"]
    assert contigs(contigs="chromosomes") == [*CONTIGS[:4], "chr2"]
    assert contigs(contigs="chromosomes", offset=4, limit=2) == []
