from docs import make_reference


def test_the_keywords_types_are_those_of_the_option_groups():
    written = make_reference.KEYWORDS_FILE.read_text("utf-8")
    assert written == make_reference.keywords_module(), "Run `make reference`."
