from hypothesis import given
from hypothesis import strategies as st

from llmdrift.models.local.prefixes import plan

SEQUENCES = st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=9).map(tuple), min_size=1)


def prefixes_of(sequences):
    return {each[:end] for each in sequences for end in range(1, len(each) + 1)}


@given(SEQUENCES, st.integers(1, 60))
def test_every_sequence_is_read_back_from_one_batch_within_the_budget(sequences, budget):
    layouts = plan(sequences, budget)
    assert sorted(each for layout in layouts for each in layout.paths) == sorted(set(sequences))
    for layout in layouts:
        assert layout.tokens.size <= budget or len(layout.tokens) == 1
        for sequence, path in layout.paths.items():
            assert tuple(layout.tokens.ravel()[layout.first[path]]) == sequence
            assert list(layout.parents(path[1:])) == list(path[:-1])
            assert set(path[1:]) <= set(layout.children)


@given(SEQUENCES)
def test_a_batch_has_one_node_for_each_distinct_prefix(sequences):
    [layout] = plan(sequences, 10**6)
    assert len(layout.first) == len(prefixes_of(sequences))


def test_texts_are_batched_by_length():
    sequences = [(number,) * length for number, length in enumerate([40, 3, 41, 4])]
    lengths = [sorted(map(len, layout.paths)) for layout in plan(sequences, 90)]
    assert lengths == [[40, 41], [3, 4]]
