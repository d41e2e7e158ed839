"""Measurements of quality and speed. docs/speed.md and docs/statistics.md say how to run them."""
