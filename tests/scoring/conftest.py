import pytest

from llmdrift.options import ScoringOptions
from llmdrift.records import Reply
from llmdrift.scoring import Scorer
from llmdrift.studies import load_studies
from support.tables import write_jsonl


@pytest.fixture
def study_file(tmp_path):
    """A YAML study of these rows, each with an id `qN` and a prompt."""

    def write(yaml, rows):
        given = ({"id": f"q{n}", "prompt": f"Question {n}", **row} for n, row in enumerate(rows))
        write_jsonl(tmp_path / "rows.jsonl", given)
        (tmp_path / "study.yaml").write_text(f"dataset: rows.jsonl\n{yaml}\n")
        return tmp_path / "study.yaml"

    return write


@pytest.fixture
def score(study_file):
    """Scores the replies, as text or whole, on a study with one row for each."""

    def scores(yaml, replies, rows=None, **options):
        path, scoring = study_file(yaml, rows or [{}] * len(replies)), ScoringOptions(**options)
        [study] = load_studies([str(path)], scoring=scoring)
        scorer = Scorer(study, scoring)
        scorer.prepare()
        whole = [each if isinstance(each, Reply) else Reply(each) for each in replies]
        return scorer.score({(f"q{n}", "", 0): reply for n, reply in enumerate(whole)})

    return scores
