"""A job's results: files that are mapped, never parsed.

    results.json        the format's version, each table's rows and columns, the arrays' names
    TABLE.arrow         one uncompressed batch; the rows of a reference are together, best first
    TABLE.index         a `TableIndex`, as one row of lists
    array-N.npy         the Nth array, cells x k, column after column
    neighbourhoods.u8   references x analysed cells, if the job scored features

Reading a few rows therefore costs the same whatever the size of the table. `writing` needs SciPy,
so it is not imported here.
"""

from semitones_store.results.contents import TableSummary
from semitones_store.results.index import TableIndex
from semitones_store.results.reading import Results, open_results

__all__ = ["Results", "TableIndex", "TableSummary", "open_results"]
