import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import llmdrift
from llmdrift.detectors.data.cleaning import clean, normalize
from llmdrift.detectors.data.families import all_families
from llmdrift.detectors.data.pairs import Pair
from llmdrift.detectors.data.selection import select
from llmdrift.detectors.data.split import training_pairs, unseen
from llmdrift.detectors.options import Selection

upstream = pytest.mark.upstream
OPENING = "[ WP ] It's a long way to the harbour"


@settings(derandomize=True, deadline=None)
@given(st.text("ab#* \n\t\u00a0\u2019\u2014"))
def test_normalizing_keeps_the_letters_and_no_layout(text):
    plain = normalize(text)
    assert normalize(plain) == plain == " ".join(plain.split()) and plain.isascii()
    assert list(filter(str.isalpha, plain)) == list(filter(str.isalpha, text))


@pytest.mark.parametrize("lead", ["", "**A Headline**\n\n", f"{OPENING} "])
def test_a_clean_pair_opens_once_and_has_one_length(lead):
    written = OPENING.replace("'", "\u2019")
    pair = Pair("d", 0, f"{OPENING}\nh1 h2 h3 h4 h5 h6 h7", f"{lead}{written} m1 *m2* m3 m4 m5 m6")
    expected = Pair("d", 0, f"{OPENING} h1 h2 h3 h4 h5 h6", f"{OPENING} m1 m2 m3 m4 m5 m6")
    assert clean([pair]) == [expected]
    assert clean([Pair("d", 0, pair.human, pair.machine.removesuffix(" m6"))]) == []


@upstream
def test_inspect_finds_the_artefacts_and_clean_removes_them(cli):
    flags = ["evobench", "inspect", "--family", "claude-haiku", "--json"]
    flags += ["--domain", "xsum", "--domain", "peerread"]
    raw, cleaned = cli(*flags).json, cli(*flags, "--clean").json
    xsum, reviews = raw["files"][0], raw["files"][3]
    assert xsum["trivial_auroc"]["line_breaks"] > 0.95 and xsum["copied"] < 0.25
    assert (reviews["mostly_human"], reviews["nothing_added"]) == (89, 36)
    assert reviews["copied"] > 0.7 and any("89 of 150" in note for note in raw["notes"])
    assert cleaned["files"][3]["pairs"] == 61
    assert {row["trivial_auroc"]["line_breaks"] for row in cleaned["files"]} == {0.5}


@upstream
def test_a_sample_is_seeded_nested_and_the_same_in_every_version():
    def rows(sample, seed=0):
        files, _ = select(Selection(("gpt-4",), domain=("peerread",), sample=sample, seed=seed))
        [shared] = {frozenset(pair.index for pair in file.pairs) for file in files}
        return shared

    assert rows(10) < rows(30) != rows(30, seed=1) and len(rows(30)) == 30 and max(rows(30)) > 100
    with pytest.raises(llmdrift.UsageError, match="Pass one"):
        Selection(limit=1, sample=1)


@upstream
def test_training_takes_the_sources_that_a_sample_leaves():
    selection = Selection(("gpt-4",), domain=("pubmed",), sample=75, seed=3)
    training = training_pairs([all_families()["gpt-4"]], ["pubmed"], 75, selection)
    assert len(training) == 75
    assert {len(file.pairs) for file in unseen(select(selection)[0], training)} == {75}
