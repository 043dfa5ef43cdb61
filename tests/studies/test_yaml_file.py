import pytest

from llmdrift.errors import UsageError
from llmdrift.studies import Suite
from llmdrift.studies.yaml_file import read_declaration

CLEAN = "dataset: t.csv\nprompt: 'Café {q}'\ngeneration:\n  max_tokens: 5\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.fixture
def read(tmp_path):
    def reading(content):
        data = content.encode() if isinstance(content, str) else content
        (tmp_path / "mine.yaml").write_bytes(data)
        return read_declaration(tmp_path / "mine.yaml")

    return reading


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("  ", "\t"),
        CLEAN.replace(": ", ":\xa0"),
        f"---\n{CLEAN}slices:\n---\n",
        CLEAN.replace("max_tokens: 5", "<<: {max_tokens: '5'}"),
    ],
)
def test_it_reads_the_same_however_it_was_saved(read, saved):
    spec = read(saved)
    assert (spec.name, spec.prompt, spec.generation.max_tokens) == ("mine", "Café {q}", 5)


def test_text_stays_text_and_typed_fields_work(read):
    spec = read(
        "dataset: t.csv\nname: 007\nreference: no\nslices: [yes, 1.10, null]\nsensitive: yes\n"
        "labels: {True: [on], 007: [None]}\n"
        "reader: {name: label, labels: [True, no], tolerance: 1e-3, strict: false}\n"
        "generation: {temperature: .5, extra: {stop: [no, 007], logprobs: True, n: 2, u: '2'}}\n"
    )
    assert (spec.name, spec.reference, spec.slices) == ("007", "no", ["yes", "1.10", "null"])
    assert spec.labels == {"True": ["on"], "007": ["None"]}
    assert spec.reader.options == {"labels": ["True", "no"], "tolerance": 0.001, "strict": False}
    assert spec.generation.extra == {"stop": ["no", "007"], "logprobs": True, "n": 2, "u": "2"}
    assert (spec.sensitive, spec.generation.temperature) == (True, 0.5)


def test_a_file_with_studies_is_a_suite(read):
    assert read("studies: [primes, 007]") == Suite(name="mine", studies=["primes", "007"])


def test_it_extends_a_file_in_another_folder_or_a_built_in_study(read, tmp_path):
    (tmp_path / "base").mkdir()
    (tmp_path / "base/t.csv").touch()
    (tmp_path / "base/base.yaml").write_text(CLEAN + "name: base\n")
    spec = read("extends: base/base.yaml\ngeneration: {seed: 1}")
    assert (spec.name, spec.dataset) == ("mine", str(tmp_path / "base/t.csv"))
    assert (spec.generation.seed, spec.generation.max_tokens) == (1, None)
    assert read("extends: primes-fresh").reader.name == "yes-no"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("datset: t.csv", "line 1: unknown field `datset`. Did you mean 'dataset'"),
        (CLEAN + "  temprature: 1", r"line 5: .*`generation.temprature`.* 'temperature'"),
        (CLEAN + "prompts: {a: {txt: x}}", "`prompts.a.txt`. Did you mean 'text'"),
        ("dataset: a\nprompt: [{role: user, contnt: x}]", "Did you mean 'content'"),
        ("dataset: a\nprompt: [{role: usr, content: x}]", "`prompt.0.role`.*Did you mean 'user'"),
        (CLEAN + "better: hihger", "`better` cannot be 'hihger'. Did you mean 'higher'"),
        (CLEAN + "  temperature: 0,5", "`generation.temperature` should be a valid number"),
        (CLEAN + "slices: topic", r"`slices` should be a list. Write \[topic\]"),
        ("dataset: a\nprompt: {question}", "`prompt` should be text. Put quotes"),
        ("dataset: a\nprompt:", "`prompt` is empty"),
        ("dataset: a\nprompt: Say: {x}", "line 2: not valid YAML.*quotes"),
        (CLEAN + "\tseed: 1", "line 5: .*spaces, not tabs"),
        ("prompt: a", "`dataset` is missing"),
        (CLEAN + "dataset: u.csv", "line 5: 'dataset' stands twice"),
        (CLEAN + "format: 2", "Upgrade llmdrift"),
        ("dataset: !!python/object/apply:os.getcwd []", "tags such as"),
        ("extends: mine.yaml", "leads back to this file"),
        ("extends: primes-frsh", "Did you mean 'primes-fresh'"),
        ("a: &a [*a]", "limit of 100 nested levels"),
        ("a: *b", "line 1: .*quotes around text that starts with \\*"),
        ("dataset: a\nchecks: {short: 50}", "line 2: `checks.short` should name each check"),
        ("dataset: a\ngeneration: {<<: 5}", "line 2: not valid YAML.*merging"),
        ("- a", "should hold fields"),
        (f"{CLEAN}---\n{CLEAN}", "2 YAML documents"),
        (BOMB, "limit of 100,000 values"),
        ("[" * 100_000, "limit of 100 nested levels"),
        ("#" * 2_000_000, "limit of 1,048,576 bytes"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_names_the_place_and_the_fix(read, content, cause):
    with pytest.raises(UsageError, match=cause):
        read(content)
