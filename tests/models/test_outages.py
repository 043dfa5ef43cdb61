import json
from types import SimpleNamespace
from urllib.error import URLError

import pytest

from llmdrift.models.backends.py.exceptions import is_outage


def sdk_error(name, message="", cause=None, **attributes):
    error = type(name, (Exception,), attributes)(message)
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    "error",
    [
        ConnectionResetError(),
        TimeoutError("upstream"),
        URLError("timed out"),
        sdk_error("APIConnectionError"),
        sdk_error("ReadTimeout"),
        sdk_error("APIStatusError", status_code=529),
        sdk_error("HTTPError", response=SimpleNamespace(status_code=429)),
        sdk_error("ClientError", "An error occurred (ThrottlingException)"),
        sdk_error("AppError", cause=sdk_error("RateLimitError")),
        RuntimeError("HTTP 503"),
    ],
)
def test_a_providers_fault(error):
    assert is_outage(error)


@pytest.mark.parametrize(
    "error",
    [
        KeyError(503),
        ValueError("cannot parse 'the rate limit is 5'"),
        json.JSONDecodeError("Expecting value", "", 0),
        FileNotFoundError("prompt.txt"),
        RuntimeError("What is 503 + 1?"),
        sdk_error("BadRequestError", "context length", status_code=400),
    ],
)
def test_the_applications_own_failure(error):
    assert not is_outage(error)
