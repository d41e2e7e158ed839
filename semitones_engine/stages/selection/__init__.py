"""Choosing the reference cells."""
