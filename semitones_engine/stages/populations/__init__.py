"""From overlapping neighbourhoods to what a person reads: distinct references, and populations."""
