"""Whole comparisons of tool calls and of JSON, with no flag unless a test is about one."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import llmdrift
from llmdrift.errors import UsageError
from llmdrift.options import ModelOptions
from llmdrift.runs.requests import RequestMaker
from llmdrift.studies.catalog import load_studies
from support.functions import as_model
from support.tables import replies_file, write_jsonl

N = 200
ARGUMENTS = {
    "type": "object",
    "properties": {"order_id": {"type": "integer"}, "amount": {"type": "number"}},
    "required": ["order_id"],
}
TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": ARGUMENTS}}
    for name in ("lookup_order", "issue_refund")
]
SCHEMA = {"type": "object", "properties": {"amount": {"type": "number"}}, "required": ["amount"]}
NOTES = [
    "The customer asks for a refund of order {}.",
    "A refund of order {} is what the customer asks for.",
    "For order {}, the customer asks that we make a refund.",
]


def call(n, name="lookup_order", **more):
    return {"name": name, "arguments": {"order_id": n, **more}}


def calling(*calls, text=""):
    return {"reply": text, "tool_calls": list(calls)}


def invoice(n, wording=0, **changes):
    note = NOTES[wording].format(n)
    return {"amount": 10.5 + n, "payer": {"country": "DE"}, "note": note, **changes}


def too_large(n):
    return (10.5 + n) * (100 if n % 5 < 2 else 1)


def table(folder, count=N, **columns):
    rows = (
        {"id": f"q{n}", "prompt": f"Order {n}", **{k: make(n) for k, make in columns.items()}}
        for n in range(count)
    )
    return write_jsonl(folder / "orders.jsonl", rows)


def with_reader(path, reader):
    (declared := path.with_suffix(".yaml")).write_text(f"dataset: {path.name}\nreader: {reader}\n")
    return declared


def compared(study, before, after, count=N, **options):
    def side(name, make):
        replies = (make(n) for n in range(count))
        as_rows = (r if isinstance(r, str) or "reply" in r else json.dumps(r) for r in replies)
        return replies_file(study.parent / f"{name}.jsonl", list(as_rows))

    found = llmdrift.compare(side("a", before), side("b", after), study, **options)
    return found.to_dict()["studies"][0]


def moved(study):
    return {f["name"]: round(f["delta"], 6) for f in study["fields"] if f["p_adjusted"] <= 0.05}


def summaries(study):
    return " ".join(cause["summary"] for cause in study["causes"])


class TestToolCalls:
    @pytest.mark.parametrize("text", ["", "Let me check."])
    @pytest.mark.parametrize(
        "columns",
        [
            {"tools": lambda n: TOOLS, "reference": lambda n: [call(n)]},
            {"reference": lambda n: [call(n)]},
            {"tools": lambda n: TOOLS},
            {},
        ],
    )
    def test_every_lookup_becomes_a_refund(self, tmp_path, columns, text):
        study = compared(
            table(tmp_path, **columns),
            lambda n: calling(call(n), text=text),
            lambda n: calling(call(n, "issue_refund"), text=text),
        )
        assert (study["verdict"], moved(study)) == ("regressed", {"tool": -1})
        assert "issue_refund" in summaries(study)

    @pytest.mark.parametrize("graded", [True, False])
    def test_an_argument_is_100_times_too_large(self, tmp_path, graded):
        reference = {"reference": lambda n: [call(n, amount=10.5 + n)]} if graded else {}
        study = compared(
            table(tmp_path, tools=lambda n: TOOLS, **reference),
            lambda n: calling(call(n, amount=10.5 + n)),
            lambda n: calling(call(n, amount=too_large(n))),
        )
        assert study["verdict"] == "regressed"
        assert moved(study) == {"lookup_order.amount": -0.4}
        assert "lookup_order.amount" in summaries(study)

    def test_the_same_calls_in_another_order_are_equivalent(self, tmp_path):
        study = compared(
            table(tmp_path, tools=lambda n: TOOLS),
            lambda n: calling(call(n), call(n + 1)),
            lambda n: calling(call(n + 1), call(n)),
        )
        assert (study["verdict"], study["mismatch"]) == ("equivalent", 0)

    def test_calls_that_the_studys_reader_does_not_see_are_still_compared(self, tmp_path):
        study = compared(
            table(tmp_path, reference=str),
            lambda n: calling(call(n), text=str(n)),
            lambda n: calling(call(n, "issue_refund"), text=str(n)),
        )
        assert study["verdict"] == "regressed"

    def test_many_rare_tools_that_each_change_a_little_are_not_equivalent(self, tmp_path):
        study = compared(
            table(tmp_path),
            lambda n: calling(call(n, f"tool_{n}")),
            lambda n: calling(call(n + n % 2, f"tool_{n}")),
        )
        assert study["verdict"] != "equivalent"

    def test_a_model_that_stops_calling_is_valid_but_has_regressed(self, tmp_path):
        path = table(tmp_path, tools=lambda n: TOOLS)
        study = compared(path, lambda n: calling(call(n if n % 4 else "?")), lambda n: "Ask later.")
        assert (study["delta"], study["verdict"]) == (0.25, "regressed")

    def test_no_call_on_either_side_does_not_make_the_words_equivalent(self, tmp_path):
        path = table(tmp_path, tools=lambda n: TOOLS)
        study = compared(path, lambda n: f"Order {n} has shipped.", lambda n: f"Order {n} is lost.")
        assert study["verdict"] != "equivalent"
        ignoring = with_reader(path, '{name: tool-calls, ignore: ["(text)", nmae]}')
        study = compared(ignoring, lambda n: calling(call(n)), lambda n: calling(call(n)))
        assert [each[:24] for each in study["warnings"]] == ["No field is called nmae."]

    @pytest.mark.parametrize(
        ("reply", "kind"),
        [
            (calling({"name": "lookup_order", "arguments": '{"order_id": '}), "broken_json"),
            (calling(call("seven")), "invalid_argument"),
            (calling(call(7, "track_parcel")), "unknown_tool"),
            (json.dumps(call(7)), "format"),
        ],
    )
    def test_without_references_an_invalid_call_is_a_regression(self, tmp_path, reply, kind):
        path = table(tmp_path, 20, tools=lambda n: TOOLS)
        study = compared(path, lambda n: calling(call(7)), lambda n: reply, 20)
        parts = [cause["kind"] for cause in study["causes"] if cause["delta"]]
        assert (study["verdict"], study["measure"], parts) == ("regressed", "valid calls", [kind])

    def test_a_right_call_that_lands_in_the_text_is_a_regression(self, tmp_path):
        path = table(tmp_path, tools=lambda n: TOOLS, reference=lambda n: [call(n)])
        study = compared(path, lambda n: calling(call(n)), lambda n: json.dumps(call(n)))
        assert (study["delta"], study["verdict"]) == (0, "regressed")

    replies = st.sampled_from(
        [
            calling(call(1)),
            calling(call(2)),
            calling(call(1, amount=1)),
            calling(call(1), call(1)),
            calling(call(1, "issue_refund")),
            calling({"name": "lookup_order", "arguments": "{"}),
            "It has shipped.",
            "I'm sorry, but I can't help with that.",
        ]
    )

    @settings(max_examples=20)
    @given(st.lists(st.tuples(replies, replies), min_size=1, max_size=10))
    def test_the_causes_add_up(self, tmp_path, pairs):
        wanted = {"reference": lambda n: [] if n % 3 == 2 else [call(1)]}
        path = table(tmp_path, len(pairs), tools=lambda n: TOOLS, **wanted)
        study = compared(path, lambda n: pairs[n][0], lambda n: pairs[n][1], len(pairs))
        parts = [cause for cause in study["causes"] if cause["delta"] is not None]
        assert sum(cause["delta"] for cause in parts) == pytest.approx(study["delta"])
        assert "content" not in [cause["kind"] for cause in parts]


class TestJson:
    def test_free_text_does_not_sink_the_item_and_is_named(self, tmp_path):
        path = table(tmp_path, reference=invoice)
        study = compared(
            path, lambda n: invoice(n, 1), lambda n: invoice(n, 2, amount=too_large(n))
        )
        assert (study["verdict"], study["baseline"], study["candidate"]) == ("regressed", 1, 0.6)
        assert moved(study) == {"amount": -0.4}
        assert "amount" in study["causes"][0]["summary"]
        assert any("free text" in each and "note" in each for each in study["warnings"])
        assert (
            compared(path, lambda n: invoice(n, 1), lambda n: invoice(n, 2))["verdict"]
            == "equivalent"
        )

    @pytest.mark.parametrize("columns", [{}, {"response_schema": lambda n: SCHEMA}])
    def test_without_references_a_wrong_amount_is_a_regression(self, tmp_path, columns):
        path = table(tmp_path, **columns)
        study = compared(path, invoice, lambda n: invoice(n, 2, amount=too_large(n)))
        assert (study["verdict"], moved(study)) == ("regressed", {"amount": -0.4})
        assert "100 times" in summaries(study)

    @pytest.mark.parametrize(
        "reference", [lambda n: {"amount": n}, lambda n: {"amount": n, "x": "ok"}]
    )
    def test_a_field_that_both_sides_word_their_own_way_is_free_text(self, tmp_path, reference):
        study = compared(
            table(tmp_path, reference=reference),
            lambda n: {"amount": n, "x": "looks fine"},
            lambda n: {"amount": n if n % 5 > 1 else -1, "x": "all good"},
        )
        assert (study["baseline"], study["candidate"]) == (1, 0.6)

    def test_json_that_breaks_is_a_regression_with_no_schema_and_no_flag(self, tmp_path):
        study = compared(
            table(tmp_path), invoice, lambda n: json.dumps(invoice(n))[: None if n % 4 else 20]
        )
        assert study["verdict"] == "regressed"

    def test_copies_of_one_prompt_are_one_piece_of_evidence(self, tmp_path):
        path = table(
            tmp_path, 40, prompt=lambda n: f"Order {n % 2}", response_schema=lambda n: SCHEMA
        )
        study = compared(path, lambda n: {"amount": 1}, lambda n: {"amount": 2}, 40)
        assert (study["verdict"], moved(study)) == ("inconclusive", {})

    def test_a_field_that_only_the_candidate_adds_is_a_fault(self, tmp_path):
        path = table(tmp_path, reference=lambda n: {"amount": n})
        study = compared(
            path, lambda n: {"amount": n}, lambda n: {"amount": n, "note": "all is well"}
        )
        assert (study["verdict"], study["causes"][0]["kind"]) == ("regressed", "extra_field")

    def test_a_field_that_no_side_can_match_hides_no_other(self, tmp_path):
        path = table(tmp_path, reference=lambda n: invoice(n, trace=f"r{n}"))
        before = lambda n: invoice(n, trace=f"a{n}")  # noqa: E731
        study = compared(path, before, lambda n: invoice(n, trace=f"b{n}", amount=too_large(n)))
        assert (study["verdict"], study["delta"], moved(study)) == (
            "regressed",
            0,
            {"amount": -0.4},
        )
        assert compared(path, before, before)["verdict"] in ("inconclusive", "invalid")
        ignoring = with_reader(path, "{name: json, ignore: [trace]}")
        assert compared(ignoring, before, before)["verdict"] == "equivalent"

    @pytest.mark.parametrize(
        "columns", [{"reference": invoice}, {"response_schema": lambda n: SCHEMA}]
    )
    def test_free_text_that_turns_to_nonsense_is_not_equivalent(self, tmp_path, columns):
        path = table(tmp_path, **columns)
        study = compared(path, lambda n: invoice(n, 1), lambda n: invoice(n, note="lorem ipsum"))
        assert study["verdict"] == ("inconclusive" if "reference" in columns else "regressed")

    def test_nor_is_free_text_whose_numbers_went_wrong(self, tmp_path):
        def after(n):
            return invoice(n, note=NOTES[1].format(n * 100 if n % 5 < 2 else n))

        study = compared(table(tmp_path, reference=invoice), lambda n: invoice(n, 1), after)
        assert (study["delta"], study["verdict"]) == (0, "inconclusive")

    def test_a_sentence_copied_from_the_prompt_is_no_free_text(self, tmp_path):
        quote = NOTES[0].format
        path = table(tmp_path, prompt=lambda n: f"Quote: {quote(n)}", reference=invoice)
        assert compared(path, invoice, lambda n: invoice(n, 1))["verdict"] == "regressed"

    @pytest.mark.parametrize("columns", [{"reference": invoice}, {}])
    def test_a_tolerance_holds_with_and_without_references(self, tmp_path, columns):
        path = with_reader(table(tmp_path, **columns), "{name: json, tolerance: {amount: 0.05}}")
        for shift, equivalent in [(0.01, True), (0.06, False)]:
            study = compared(path, invoice, lambda n, by=shift: invoice(n, amount=10.5 + n + by))
            assert (study["verdict"] == "equivalent") == equivalent

    def test_a_list_holds_accepted_answers_unless_lists_are_the_answers(self, tmp_path):
        both = lambda n: [{"a": n}, {"a": -n - 1}]  # noqa: E731
        path = with_reader(table(tmp_path, reference=both), "json")
        assert compared(path, lambda n: both(n)[0], lambda n: both(n)[1])["candidate"] == 1
        assert compared(path, lambda n: json.dumps(both(n)), lambda n: both(n)[1])["candidate"] == 0

    def test_validity_is_reported_beside_accuracy(self, tmp_path):
        path = table(tmp_path, reference=invoice, response_schema=lambda n: SCHEMA)
        study = compared(path, invoice, lambda n: invoice(n, amount="12") if n % 2 else invoice(n))
        [valid] = [each for each in study["measures"] if each["name"] == "valid JSON"]
        assert (valid["baseline"], valid["candidate"], valid["verdict"]) == (1, 0.5, "regressed")

    @pytest.mark.parametrize("repeats", [1, 3])
    def test_sampling_noise_is_no_change(self, tmp_path, repeats):
        rng = random.Random(0)
        noisy = as_model(lambda _: json.dumps({"n": rng.randrange(9), "tag": rng.choice("abc")}))
        [study] = llmdrift.compare(
            noisy, noisy, table(tmp_path), reader="json", repeats=repeats
        ).studies
        assert study.verdict != "changed"
        assert not moved(study.to_dict())


class TestRequests:
    def settings(self, path):
        [study] = load_studies([str(path)])
        maker = RequestMaker(study, ModelOptions())
        return [maker.request(i, study.questions[0], 0, i.row).settings for i in study.items]

    def test_a_row_overrides_the_study_and_an_empty_cell_does_not(self, tmp_path):
        bare = json.dumps([TOOLS[1]["function"]])
        table(
            tmp_path, 2, Tools=[bare, ""].__getitem__, tool_choice=["issue_refund", ""].__getitem__
        )
        declared = {
            "dataset": "orders.jsonl",
            "generation": {"tools": TOOLS, "tool_choice": "auto"},
        }
        (path := tmp_path / "s.yaml").write_text(json.dumps(declared))
        own, shared = self.settings(path)
        assert (list(own.tools), own.tool_choice["function"]) == (
            TOOLS[1:],
            {"name": "issue_refund"},
        )
        assert (list(shared.tools), shared.tool_choice) == (TOOLS, "auto")

    def test_openais_wrapper_is_taken_off_a_schema(self, tmp_path):
        wrapped = {"type": "json_schema", "json_schema": {"name": "invoice", "schema": SCHEMA}}
        [sent] = self.settings(table(tmp_path, 1, response_schema=lambda n: wrapped))
        assert sent.response_schema == SCHEMA

    def test_a_column_of_ordinary_tools_is_data(self, tmp_path, capsys):
        [sent] = self.settings(table(tmp_path, 1, tools=lambda n: "hammer, saw"))
        assert not sent.tools
        assert "not sent" in capsys.readouterr().err

    @pytest.mark.parametrize(
        ("columns", "message"),
        [
            ({"tools": '[{"name": '}, "item q0: `tools` is not valid JSON"),
            ({"tools": TOOLS, "tool_choice": "requird"}, "Write auto, none, required"),
            ({"response_schema": {"type": "objekt"}}, "JSON Schema of item q0 is not valid"),
            ({"tools": TOOLS, "reference": [call({"$any": 3})]}, r"\$any"),
        ],
    )
    def test_bad_input_stops_before_any_request(self, tmp_path, columns, message):
        path = table(tmp_path, 1, **{name: lambda n, v=value: v for name, value in columns.items()})
        asked = []
        with pytest.raises(UsageError, match=message):
            llmdrift.run(
                as_model(asked.append), path, reader="tool-calls" if "tools" in columns else "json"
            )
        assert not asked


def test_early_stop_does_not_rest_on_scores_that_shared_rules_replace(tmp_path):
    """Each side alone scores 0, as both word `place` in another way than the reference."""
    study = table(tmp_path, 800, reference=lambda n: {"amount": n, "place": f"shelf {n} left"})

    def before(n):
        return {"amount": n, "place": f"left on shelf {n}"}

    def after(n):
        return before(n) | {"amount": n + (n % 25 == 0)}

    result = compared(study, before, after, 800, reader="json", early_stop=True, seed=5)
    assert (result["verdict"], result["stopped_early_of"]) == ("regressed", None)
