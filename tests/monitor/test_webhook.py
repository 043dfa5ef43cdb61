import logging

from llmdrift.monitor.webhook import Webhook


def test_a_redirect_is_no_delivery(hook):
    hook.status = 302
    assert Webhook(hook.url).send("Hello", {}) == "The webhook at 127.0.0.1 answered HTTP 302."


def test_the_url_is_in_no_log_and_no_message(hook, caplog):
    with caplog.at_level(logging.DEBUG):
        assert Webhook(hook.url).send("Hello \ud800", {}) is None
    assert "s3cret" not in caplog.text
    unusable = Webhook("http://127.0.0.1:s3cret/").send("Hello", {})
    assert unusable == "The webhook at 127.0.0.1 could not be reached."
