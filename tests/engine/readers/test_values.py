import anndata
import numpy as np
import pytest

from semitones_engine.readers import from_anndata
from semitones_engine.spec.read_options import ReadOptions
from tests.engine.readers.writers import annotated, made_up, notices


def per(counts, total):
    return counts * total / counts.sum(axis=1, keepdims=True)


def by_length(counts):
    return counts / np.random.default_rng(0).uniform(0.3, 8, counts.shape[1])


def standardised(values):
    return (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-9)


def rare_only(values):
    """Dropping features after normalising leaves small values and unequal totals."""
    return values[:, values.max(axis=0) < 25]


KINDS = {
    "counts": ("counts", lambda c: c),
    "corrected counts": ("counts", lambda c: -256 * np.log1p(-np.minimum(c, 200) / 256)),
    "binary": ("binary", lambda c: c > 0),
    "TPM": ("normalized", lambda c: per(by_length(c), 1e6)),
    "FPKM": ("normalized", lambda c: by_length(per(c, 1e6))),
    "per 10,000": ("normalized", lambda c: per(c, 1e4)),
    "fractions": ("normalized", lambda c: per(c, 1)),
    "per median, cut": ("normalized", lambda c: rare_only(per(c, np.median(c.sum(axis=1)) * 1.4))),
    "lognorm": ("logged", lambda c: np.log1p(per(c, 1e4))),
    "lognorm, cut": ("logged", lambda c: np.log1p(per(c, 1e4))[:, ::5]),
    "log of counts": ("logged", np.log1p),
    "log2 of counts": ("logged", lambda c: np.log2(c + 1)),
    "log2 TPM": ("logged", lambda c: np.log2(1 + per(by_length(c), 1e6))),
    "scaled": ("scaled", lambda c: standardised(np.log1p(per(c, 1e4)))),
}


@pytest.fixture(
    scope="module",
    params=[
        "rna/pbmc3k_labelled_umap",
        "rna/paul15_myeloid_240genes",
        "spatial/st_mouse_olfactory_bulb",
    ],
)
def counts(request, public_data):
    matrix = anndata.read_h5ad(public_data / f"{request.param}.h5ad").X[:60].toarray()
    return matrix[:, matrix.any(axis=0)][:, :3000].astype(float)


@pytest.mark.parametrize("name", KINDS)
def test_kinds_of_values_are_told_apart(counts, name):
    kind, transform = KINDS[name]
    values = transform(counts).astype(np.float32)
    dataset = from_anndata(annotated(made_up(*values.shape), values))
    assert dataset.summary.matrices[0].values == kind


def test_a_guess_is_told_and_can_be_overruled():
    adata = annotated(made_up(), np.log1p(made_up().counts))
    assert "`values`" in notices(from_anndata(adata))["values_assumed"]
    told = from_anndata(adata, options=ReadOptions(values="normalized"))
    assert told.summary.matrices[0].values == "normalized"
    assert "values_assumed" not in notices(told)


def test_values_that_are_not_finite_are_counted_and_do_not_decide():
    values = made_up().counts.astype(float)
    values[:3, 0] = [np.nan, -np.inf, 1e300]
    dataset = from_anndata(annotated(made_up(), values))
    assert dataset.summary.matrices[0].values == "counts"
    assert "3 values" in notices(dataset)["not_finite"]
