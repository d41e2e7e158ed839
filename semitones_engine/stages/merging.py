"""Greedy merging of items whose pairwise products add up when items are summed."""

from collections.abc import Callable

import numpy as np

from semitones_engine.spec.arrays import Float64s, Int64s


def merge_closest(
    products: Float64s, closeness_of: Callable[[Float64s], Float64s], *, above: float
) -> Int64s:
    """Each item's group, after the closest two are joined for as long as they are `above` that.

    `products` is items x items, as covariances are. `closeness_of` turns the groups' products into
    groups x groups. Groups are numbered from 0, in the order of their first items.
    """
    products, group = products.copy(), np.arange(len(products))
    while len(products) > 1:
        closeness = np.triu(closeness_of(products), k=1)
        kept, gone = divmod(int(closeness.argmax()), len(products))
        if closeness[kept, gone] <= above:
            break
        products[kept] += products[gone]
        products[:, kept] += products[:, gone]
        products = np.delete(np.delete(products, gone, axis=0), gone, axis=1)
        group = np.where(group == gone, kept, group - (group > gone))
    return group
