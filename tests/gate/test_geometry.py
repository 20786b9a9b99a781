import ctypes
import itertools
import math

from hypothesis import given, settings
from hypothesis import strategies as st


def triples(least, most):
    return st.tuples(*[st.integers(least, most)] * 3)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(triples(0, 9), triples(1, 6), triples(1, 3), st.randoms(use_true_random=True))
def test_boxes_cover_every_work_group_once_and_in_order(bridge, offset, groups, local, chance):
    size = [count * width for count, width in zip(groups, local, strict=True)]

    def corners(offset, size):
        axes = [range(o, o + s, w) for o, s, w in zip(offset, size, local, strict=True)]
        return list(itertools.product(*reversed(axes)))

    covered = []
    while left := math.prod(groups) - len(covered):
        count = chance.randint(1, left)
        extents = (ctypes.c_size_t * 9)(*offset, *size, *local)
        bridge.box(*map(ctypes.c_int64, (ctypes.addressof(extents), len(covered), count)))
        box = corners(extents[:3], extents[3:6])
        assert 1 <= len(box) <= count
        covered += box
    assert covered == corners(offset, size)
