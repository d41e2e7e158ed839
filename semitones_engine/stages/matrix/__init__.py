"""The values that are scored: chosen cells, transformed, with each feature's moments."""
