from hypothesis import given
from hypothesis import strategies as st

from nbstream.offsets import OffsetRange, below, between, merged, without

RANGES = st.lists(
    st.builds(lambda p, first, more: OffsetRange(p, first, first + more), *map(st.integers, (0, 0, 0), (1, 12, 6)))
)
ENDS = st.dictionaries(st.integers(0, 1), st.integers(0, 20))


def offsets(ranges):
    return {(it.partition, offset) for it in ranges for offset in range(it.first, it.last + 1)}


@given(RANGES, RANGES, ENDS)
def test_ranges_behave_as_sets_of_offsets(some, others, ends):
    assert offsets(without(some, others)) == offsets(some) - offsets(others)
    assert offsets(below(some, ends)) == offsets(some) & offsets(between({}, ends))
    assert offsets(merged(some)) == offsets(some)
    assert merged(some) == merged(OffsetRange(partition, at, at) for partition, at in offsets(some))
