import threading

import pytest

from semitones_engine.runtime.parallel import run_blocks, run_each, runtime


@pytest.mark.parametrize("threads", [1, 2, 3, 8])
def test_blocks_within_blocks_keep_their_order(threads):
    def inner(n):
        return run_blocks(lambda a, b: run_each(abs, range(a, b)), n, block=2)

    with runtime(threads=threads):
        assert run_each(inner, [3, 4]) == [[[0, 1], [2]], [[0, 1], [2, 3]]]


def test_a_few_large_items_use_every_thread():
    all_at_once = threading.Barrier(4, timeout=30)
    with runtime(threads=4):
        places = run_each(lambda _: run_each(lambda _: all_at_once.wait(), "ab"), "ab")
    assert sorted(places[0] + places[1]) == [0, 1, 2, 3]
