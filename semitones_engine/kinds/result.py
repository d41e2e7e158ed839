"""What a job hands back."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pyarrow as pa

from semitones_engine.spec.arrays import Float32s
from semitones_engine.spec.options import Options
from semitones_engine.spec.resolved import ResolvedOptions
from semitones_engine.spec.summary import Notice
from semitones_engine.stages.pipeline import Pipeline
from semitones_engine.stages.scoring import Membership

if TYPE_CHECKING:
    from anndata import AnnData

    from semitones_engine.tables.annotated.writing import Writable


@dataclass(frozen=True)
class Output:
    """What a kind's `run` gives to the harness."""

    tables: dict[str, pa.Table]
    resolved: ResolvedOptions
    warnings: list[Notice] = field(default_factory=list)
    similarities: Float32s | None = None
    """Analysed cells x references, if the result is to keep its neighbourhoods."""
    arrays: dict[str, Float32s] = field(default_factory=dict)
    """Others to keep, each analysed cells x columns."""
    own: Options | None = None
    """The kind's own options, if the run settled any."""


@dataclass(frozen=True)
class Analysis:
    tables: dict[str, pa.Table]
    """Arrow tables by name, such as `markers`."""
    resolved: ResolvedOptions
    """The options with each `auto` replaced by what was used. They repeat this result."""
    own: Options
    """Likewise for the options that only this kind of job has."""
    warnings: list[Notice]
    timings: dict[str, float]
    """Seconds per stage."""
    reused: list[str]
    """The stages that came from the cache."""
    similarities: Float32s | None
    arrays: dict[str, Float32s]
    pipeline: Pipeline
    """The arrays behind the tables."""

    def write_to(self, adata: "AnnData", *, prefix: str = "", overwrite: bool = False) -> None:
        """Put the result into an AnnData, where scanpy's plots and `sc.get` find it.

        It gets `obs["population"]`, `obsm["semitones_memberships"]`, `obsm["X_semitones"]`,
        `varm["semitones_scores"]`, `uns["rank_genes_groups"]` and `uns["semitones_references"]`,
        as far as the job has them. Cells and features are matched by name; others get NaN.

        Args:
            adata: The data that was analysed, or any part or reordering of it.
            prefix: Put before each key, to keep several results side by side.
            overwrite: Replace what the AnnData has under those keys.

        Raises:
            SemitonesError: If a key is taken or no cell matches. Nothing is written then.

        >>> find_markers(adata).write_to(adata)
        >>> sc.pl.rank_genes_groups_dotplot(adata, n_genes=4)
        """
        from semitones_engine.tables.annotated.writing import write_to

        write_to(adata, self.writable(), prefix=prefix, overwrite=overwrite)

    def writable(self) -> "Writable":
        from semitones_engine.tables.annotated.writing import Writable

        memberships = None
        if self.similarities is not None:
            memberships = Membership.of(self.similarities).of_cells(self.similarities)
        embedding = self.pipeline.embedder.space.coordinates
        return Writable(self.tables, memberships, embedding, self.arrays)
