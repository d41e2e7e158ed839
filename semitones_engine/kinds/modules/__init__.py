"""Modules: groups of features that share a pattern over the cells."""
