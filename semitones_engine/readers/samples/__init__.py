"""One dataset from many samples.

    files -> a group for each sample -> a stored part for each -> one Source -> dataset folder

Stored datasets enter as parts, so an archive and `from` give the same dataset.
"""
