"""python -m benchmarks.speed [PART ...]"""

import sys

from benchmarks.printing import print_parts
from benchmarks.speed.comparison import against_pydeseq2
from benchmarks.speed.count_tables import count_tables
from benchmarks.speed.headline import against_squidpy, headline
from benchmarks.speed.libraries import libraries
from benchmarks.speed.modules import against_hotspot
from benchmarks.speed.page import page
from benchmarks.speed.populations import populations
from benchmarks.speed.products import against_scipy
from benchmarks.speed.scale import four_million, large_inputs, latency, short_waits
from benchmarks.speed.sweep import sweep

print_parts(
    [
        headline,
        against_squidpy,
        against_scipy,
        against_pydeseq2,
        against_hotspot,
        libraries,
        latency,
        short_waits,
        populations,
        sweep,
        large_inputs,
        four_million,
        count_tables,
        page,
    ],
    sys.argv[1:],
)
