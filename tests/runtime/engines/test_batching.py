from hypothesis import given, settings
from hypothesis import strategies as st

from edgemt.engines.batching import plan_batches


def test_similar_lengths_go_together():
    batches = plan_batches([20, 50, 21, 49, 500], kinds=[()] * 5, max_tokens=100, workers=1)
    assert batches == [[4], [1, 3], [2, 0]]


def test_every_worker_gets_a_share():
    batches = plan_batches([20] * 8, kinds=[()] * 8, max_tokens=1000, workers=4)
    assert list(map(len, batches)) == [2, 2, 2, 2]


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.integers(1, 300), st.booleans())), st.integers(1, 900), st.integers(1, 4)
)
def test_batches_are_complete_bounded_and_of_one_kind(sentences, max_tokens, workers):
    lengths, kinds = [it[0] for it in sentences], [it[1:] for it in sentences]
    batches = plan_batches(lengths, kinds=kinds, max_tokens=max_tokens, workers=workers)
    assert sorted(index for batch in batches for index in batch) == list(range(len(sentences)))
    for batch in batches:
        assert len({kinds[index] for index in batch}) == 1
        assert len(batch) == 1 or len(batch) * max(lengths[index] for index in batch) <= max_tokens
