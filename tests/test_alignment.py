import doctest
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmdrift import alignment
from llmdrift.alignment import UNPAIRED, ItemKeys, Tie, align

FEW_PROMPTS = st.lists(st.sampled_from("abcde"), min_size=1, max_size=12)


def numbered(prompts):
    return ItemKeys(list(prompts), [f"q{n}" for n in range(len(prompts))])


def with_cells(rows):
    return ItemKeys([row["prompt"] for row in rows], cells=lambda at: [rows[n] for n in at])


def all_pairs(a, b, same_question=lambda i, j: True):
    return list(align(a, b, same_question, interchangeable=lambda tie: True).pairs())


@st.composite
def any_keys(draw):
    prompts = draw(st.lists(st.sampled_from([None, *"abcdef"]), max_size=8))
    ids = draw(st.permutations(["1", "2", "3", "4", "1~2", "x", "y", "", ""]))
    return ItemKeys(prompts, ids[: len(prompts)] if draw(st.booleans()) else ())


def test_the_example_runs():
    assert doctest.testmod(alignment) == (0, 3)


@given(any_keys(), any_keys(), st.booleans())
def test_an_item_has_one_partner_at_most_and_each_rewording_is_reported(a, b, allowed):
    result = align(a, b, lambda i, j: allowed, lambda tie: len(tie.a) > 1)
    pairs = list(result.pairs())
    assert len({i for i, _ in pairs}) == len({j for _, j in pairs}) == len(pairs)
    for i, j in pairs:
        prompts = {a.prompts[i], b.prompts[j]}
        if None in prompts or len(prompts) == 2:
            assert a.ids[i] == b.ids[j] != ""
        assert (i in result.reworded) == (len(prompts - {None}) == 2)
    assert all(result.partners[i] == UNPAIRED for i in result.replaced)


@given(any_keys(), any_keys())
def test_the_sides_may_be_swapped(a, b):
    assert sorted(align(a, b).pairs()) == sorted((i, j) for j, i in align(b, a).pairs())


@given(FEW_PROMPTS, st.data())
def test_a_shuffled_list_fits_itself_by_id_or_by_any_column(prompts, data):
    order = data.draw(st.permutations(range(len(prompts))))
    rows = [{"prompt": prompt, "options": n} for n, prompt in enumerate(prompts)]
    by_id = numbered(prompts), ItemKeys([prompts[n] for n in order], [f"q{n}" for n in order])
    for a, b in (by_id, (with_cells(rows), with_cells([rows[n] for n in order]))):
        assert [order[j] for j in align(a, b).partners] == list(range(len(prompts)))


@given(st.lists(st.tuples(*[st.sampled_from("abcde")] * 2), max_size=12))
@pytest.mark.parametrize("name", ["task-{}", "{}", "{}-task"])
def test_ids_that_fit_win_over_opening_lines_that_repeat(name, openings):
    openings += [(line, line) for line in "abcde" * 2]
    ids = [name.format(n) for n in range(len(openings))]
    first, second = zip(*openings, strict=True)
    result = align(ItemKeys(first, ids), ItemKeys(second[::-1], ids[::-1]))
    assert [ids[::-1][j] for j in result.partners] == ids


def test_one_line_that_recurs_by_chance_does_not_discredit_the_ids():
    first, second = numbered("aabbccX"), numbered("Xbacbca")
    assert list(align(first, second).partners) == list(range(7))


def named(prompts):
    return ItemKeys(list(prompts), ["task-" + "x" * n for n in range(len(prompts))])


def test_where_most_lines_repeat_a_few_swapped_ones_do_not_overrule_names():
    usual = "abc" * 10
    result = align(named(usual + "PQRSTU"), named(usual + "QPSRVW"))
    assert list(result.partners) == list(range(36))


@pytest.mark.parametrize("keys", [numbered, named])
def test_copies_elsewhere_do_not_hide_that_two_rows_were_swapped(keys):
    before, after = "aaaaabcdefgh", "aaaaacbdefgh"
    pairs = all_pairs(keys(before), keys(after))
    assert [after[j] for _, j in pairs] == list(before)


@pytest.mark.parametrize("seed", range(30))
def test_names_that_fit_win_where_only_some_opening_lines_recur(seed):
    rng, own = random.Random(seed), [f"own line {n}" for n in range(24)]
    first, second = ([*rng.choices("abcde", k=16), *own] for _ in range(2))
    result = align(named(first), named(second), lambda i, j: False)
    assert list(result.partners) == list(range(40))
    assert list(align(numbered(first), numbered(second)).partners) == list(range(40))


def test_one_copy_does_not_make_names_immune_to_a_veto():
    result = align(named("aabcde"), named("aabcdZ"), lambda i, j: False)
    assert (result.partners[5], result.replaced) == (UNPAIRED, [5])


def test_rows_shifted_among_copies_and_reworded_ones_never_pair_across_prompts():
    before, after = "aabbaabbcde", "Zaabbaabbcdf"
    assert all(before[i] == after[j] for i, j in all_pairs(numbered(before), numbered(after)))


def test_a_few_copies_do_not_hide_that_rows_shifted():
    before, after = [0, 0, *range(1, 30)], [0, 0, "new", *range(1, 29)]
    pairs = all_pairs(numbered(before), numbered(after))
    assert (len(pairs), all(before[i] == after[j] for i, j in pairs)) == (30, True)


@given(FEW_PROMPTS, st.data())
def test_after_a_row_is_inserted_every_pair_has_one_prompt(prompts, data):
    at = data.draw(st.integers(0, len(prompts)))
    longer = [*prompts[:at], data.draw(st.sampled_from("az")), *prompts[at:]]
    pairs = all_pairs(numbered(prompts), numbered(longer))
    assert [longer[j] for _, j in sorted(pairs)] == prompts


def test_sorted_rows_with_repeated_prompts_show_by_a_veto():
    a, b = numbered("aabb"), numbered("bbaa")
    assert sorted(all_pairs(a, b, lambda i, j: False)) == [(0, 2), (1, 3), (2, 0), (3, 1)]


def test_moved_rows_go_by_prompt_and_reworded_ones_by_id():
    result = align(numbered("abcdefg"), numbered("baCDEFG"))
    assert (list(result.partners), result.reworded) == ([1, 0, 2, 3, 4, 5, 6], [2, 3, 4, 5, 6])


def test_renumbered_ids_pair_nothing_by_themselves():
    result = align(numbered(["a", "b", "c", None]), numbered(["new", "a", "b", "C", "d"]))
    assert (list(result.pairs()), result.replaced) == ([(0, 1), (1, 2)], [2, 3])


def test_items_that_nothing_tells_apart_are_a_tie():
    result = align(ItemKeys([7, 8, 7]), ItemKeys([8, 7]))
    assert (list(result.pairs()), result.ties) == ([(1, 0)], [Tie([0, 2], [1])])


def test_a_column_of_a_models_answers_tells_no_items_apart():
    def rows(answers):
        return with_cells([{"prompt": n // 2, "pred": pred} for n, pred in enumerate(answers)])

    result = align(rows("ABABAB"), rows("BACCAD"))
    assert (list(result.pairs()), len(result.ties)) == ([], 3)
