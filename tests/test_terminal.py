import pytest

from llmdrift.terminal import excerpt


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("It is Lima.", "It is Lima."),
        ("The capital of Brazil is Rio de Janeiro.", "The capital … de Janeiro."),
        ("长" * 40, f"{'长' * 13} … {'长' * 13}"),
    ],
)
def test_an_excerpt_keeps_whole_words_where_there_are_any(text, shown):
    assert excerpt(text, 30) == shown
