"""Populations of a handful of cells, which an embedding and its graph would blur or leave out.

They are found in the values themselves: cells that are together among the highest of many features.
"""
