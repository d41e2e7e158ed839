"""Coordinates in which cells are near or far, and the graph of near cells."""
