"""A change is measured on the same sources, and the same texts show none."""

import json
import zlib
from pathlib import Path

import pytest

import llmdrift
from llmdrift.detectors.data import own
from llmdrift.detectors.data.pairs import Pair
from llmdrift.detectors.data.protocol import paired
from llmdrift.detectors.data.selection import select
from llmdrift.detectors.options import Selection
from llmdrift.records import Reply

upstream = pytest.mark.upstream
BASE, RECENT = "gpt-4o-2024-05-13", "gpt-4o-2024-11-20"
SOURCE = Pair("xsum", 0, " ".join(f"w{number}" for number in range(60)), "")
OPENING = " ".join(SOURCE.human.split()[:24])


def compression(texts):
    return [-len(zlib.compress(text.encode())) / len(text) for text in texts]


def replay(prompt):
    return json.loads(Path("replies.json").read_text())[prompt.partition(": ")[2]]


def headlined(prompt):
    return Reply(f"<think>Hm.</think>**News**\n\n{prompt.partition(': ')[2]} and more", "stop")


def published(version, domain):
    return select(Selection(("gpt-4o",), (version,), (domain,)))[0][0].pairs


def import_pairs(cli, tmp_path, pairs, *flags):
    path = tmp_path / "pairs.jsonl"
    path.write_text(
        "".join(json.dumps({"human": p.human, "machine": p.machine}) + "\n" for p in pairs)
    )
    assert cli("evobench", "import", path, *flags).status == 0


@pytest.mark.parametrize(
    "reply",
    [
        f"**A headline**\n\n{OPENING} more",
        f"Sure! Here is the article:\n\n{OPENING.upper()} more",
        "# A headline\n\nIn other words entirely",
        f"Now, {OPENING.replace('w1 ', 'w1, as said, ')} more",
    ],
)
def test_a_reply_with_its_own_opening_gets_no_prefix(reply):
    assert paired(SOURCE, reply).machine == reply


def test_a_repeated_question_is_not_put_in_front_again():
    source = Pair("pubmed", 0, "Question: Is it so? Answer: It is just so, and no other way.", "")
    assert paired(source, "Question: Is it so? Answer: No.").machine.count("Question") == 1


@upstream
def test_replaying_a_version_shows_no_change(cli, tmp_path, monkeypatch):
    pairs = published(RECENT, "xsum")
    replies = {" ".join(pair.human.split()[:24]): pair.machine for pair in pairs}
    monkeypatch.chdir(tmp_path)
    Path("replies.json").write_text(json.dumps(replies))
    flags = ["--family", "gpt-4o", "--version", "again", "--domain", "xsum"]
    assert cli("evobench", "add", f"py:{__file__}:replay", *flags).status == 0
    assert [pair.machine for pair in own.pairs("again", "xsum")] == [p.machine for p in pairs]
    cli("evobench", "family", "same", "--base", RECENT, "--later", "again")
    for clean in (False, True):
        [row] = llmdrift.detect("same", compression, domain="xsum", clean=clean).emg
        assert (row["emg"], row["ci"], row["shared"]) == (0, [0, 0], 150)


@upstream
def test_a_version_stored_with_doubled_openings_is_reported_and_asked_again(cli):
    spec = f"py:{__file__}:headlined"
    for pair in published(BASE, "xsum")[:3]:
        opening = " ".join(pair.human.split()[:24])
        machine = f"{opening} **News** {opening}" if pair.index else f"{opening} and so on"
        stored = [Pair("xsum", pair.index, pair.human, machine)]
        own.add_pairs("gpt-4o", "old", f"{spec} at temperature 0.8", stored)
    result = llmdrift.detect("gpt-4o", compression, version="old", domain="xsum")
    assert "2 of 3 machine texts in old xsum have their opening twice" in result.notes[0]
    assert "opening twice" in cli("evobench", "list").out
    flags = ["--family", "gpt-4o", "--version", "old", "--domain", "xsum", "--limit", 3, "--json"]
    made = cli("evobench", "add", spec, *flags).json
    assert (made["added"], made["kept"], made["spent"]["requests"]) == (2, 1, 2)
    assert "opening twice" not in cli("evobench", "list").out
    assert own.pairs("old", "xsum")[1].machine.startswith("**News**")
    assert own.replies("old")["xsum", 1].text.startswith("<think>Hm.")


@upstream
@pytest.mark.parametrize("rows", [slice(40), slice(None, 109, -1)])
def test_a_part_of_the_base_shows_no_change_in_any_order(cli, tmp_path, rows):
    flags = ["--family", "gpt-4o", "--version", "part", "--domain", "peerread"]
    import_pairs(cli, tmp_path, published(BASE, "peerread")[rows], *flags)
    options = {"version": [BASE, "part"], "domain": "peerread"}
    result = llmdrift.detect("gpt-4o", compression, **options)
    row = result.versions[1]
    assert (row["change"], row["change_ci"], row["shared"]) == (0, [0, 0], 40)
    assert result.emg[0]["emg"] == 0 and "shared sources" in str(result)
    assert llmdrift.detect("gpt-4o", compression, sample=25, **options).versions[1]["shared"] == 25


@upstream
def test_other_source_texts_give_no_change(cli, tmp_path):
    flags = ["--family", "gpt-4o", "--version", "other", "--domain", "peerread"]
    import_pairs(cli, tmp_path, published(BASE, "pubmed")[:20], *flags)
    result = llmdrift.detect("gpt-4o", compression, version=[BASE, "other"], domain="peerread")
    assert (result.versions[1]["change"], result.emg) == (None, [])
    assert any("share no source text" in note for note in result.notes)


def test_a_second_generation_is_a_noise_floor(cli, own_family, tmp_path):
    assert "--repeat-of v2" in str(llmdrift.detect("mine", compression, noise_floor=True).notes)
    before = llmdrift.detect("mine", compression).emg
    flags = ["--family", "mine", "--version", "v2b", "--repeat-of", "V2"]
    import_pairs(cli, tmp_path, own.pairs("v2", "own"), *flags)
    result = llmdrift.detect("mine", compression, noise_floor=True)
    row = result.versions[-1]
    assert (row["role"], row["compared_with"], row["change"]) == ("repeat", "v2", 0)
    assert result.emg == before


def test_emg_takes_its_constants():
    for version, machine in (("a", [2, 3]), ("b", [0.5, 3]), ("c", [-1, 3])):
        own.add_pairs("f", version, "", [Pair("d", at, str(at), str(machine[at])) for at in (0, 1)])
    result = llmdrift.detect(
        "f", lambda texts: map(float, texts), emg_regularizer=0.25, emg_scale=2
    )
    assert result.emg[0]["emg"] == pytest.approx(2 * -0.375 / (0.125 + 0.25))


@upstream
def test_generation_is_estimated_and_capped(cli):
    command = ["evobench", "add", f"py:{__file__}:headlined", "--family", "f", "--version", "v"]
    command += ["--domain", "xsum", "--sample", 5]
    estimate = cli(*command, "--dry-run", "--price-out", 1, "--json").json
    assert (estimate["requests"], estimate["cost"], own.origins()) == (5, 5 * 300 / 1e6, {})
    stopped = cli(*command, "--max-requests", 2)
    assert stopped.status == 3 and "--max-requests 2" in stopped.err
    assert cli(*command, "--json").json["added"] == 3
    [file], _ = select(Selection(("gpt-4",), ("gpt-4",), ("xsum",), sample=5))
    assert [p.index for p in own.pairs("v", "xsum")] == [p.index for p in file.pairs]


@upstream
def test_published_figures_stand_only_beside_the_same_texts(tmp_path, monkeypatch):
    from llmdrift.detectors import api, registry

    stand_in = registry.get_detector(compression)[1]
    monkeypatch.setattr(api, "get_detector", lambda name: (name, stand_in))
    raw = llmdrift.detect("gpt-4o", limit=3)
    assert (raw.versions[0]["published"], raw.versions[2]["published"]) == (0.80, 0.73)
    assert raw.emg[0]["published"] < 0 and "not comparable" in raw.notes[-1]
    assert "fast-detectgpt, published" in {dot.series for dot in raw.plot().charts[0].dots}
    part = llmdrift.detect("gpt-4o", limit=3, domain="xsum")
    assert (part.versions[0]["published"], part.emg[0]["published"]) == (0.90, None)
    assert llmdrift.detect("gpt-4o", limit=3, clean=True).versions[0]["published"] is None


@upstream
def test_one_source_is_shown_across_versions(cli):
    show = ["evobench", "show", "--family", "claude-haiku"]
    found = cli(*show, "--domain", "pubmed", "--find", "number of NEEDLES", "--json").json
    assert "5 or 11" in found["human"] and len(found["versions"]) == 3
    assert "can be effective, but the number of needles" in found["versions"][0]["machine"]
    assert "--show-sensitive" in cli(*show, "--domain", "harmful").err
    assert cli(*show, "--domain", "pubmed", "--index", 150).status == 2
