"""python -m benchmarks.load [--seconds N] [--backups N] [--embedded] [PART ...]"""

import argparse
from functools import partial, update_wrapper

from benchmarks.load.mixed import mixed_load
from benchmarks.load.neighbours import behind_40_jobs, beside_plots
from benchmarks.printing import print_parts

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*")
parser.add_argument("--seconds", type=float, default=20, help="of the mixed load")
parser.add_argument("--backups", type=int, default=1, help="taken during it, then restored")
parser.add_argument("--embedded", action="store_true", help="SQLite, not PostgreSQL and Redis")
options = parser.parse_args()

parts = (beside_plots, behind_40_jobs, mixed_load)
print_parts([update_wrapper(partial(part, options), part) for part in parts], options.parts)
