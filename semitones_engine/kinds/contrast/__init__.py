"""Contrasts: markers within the parent, or between two sides."""
