"""deseq.py SUMS.npz: PyDESeq2 on a paired design. This runs in the peers' environment."""

import json
import sys
import time
import warnings

import numpy as np
import pandas as pd
from pydeseq2.dds import DeseqDataSet
from pydeseq2.ds import DeseqStats


def paired(sums):
    samples = pd.DataFrame({name: sums[name].astype(str) for name in ("donor", "level")})
    samples.index = samples.index.astype(str)
    counts = pd.DataFrame(sums["counts"], samples.index)
    began = time.perf_counter()
    data = DeseqDataSet(
        counts=counts, metadata=samples, design="~donor + level", quiet=True, n_cpus=1
    )
    data.deseq2()
    tests = DeseqStats(data, contrast=["level", "1", "0"], quiet=True, n_cpus=1)
    tests.summary()
    seconds, results = time.perf_counter() - began, tests.results_df
    genes = {
        "change": results.log2FoldChange.tolist(),
        "significant": (results.padj <= 0.05).tolist(),
    }
    return {"seconds": seconds, "genes": genes}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("\n" + json.dumps(paired(np.load(sys.argv[1]))))
