"""Neighbourhoods: each reference's similarity to every cell, as a cells x references array."""
