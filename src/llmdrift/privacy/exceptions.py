"""Keeps a sensitive study's text out of exceptions, which end up in CI logs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import get_args

from llmdrift.errors import LlmdriftError, MeasurementError
from llmdrift.notes import Note, Source


@contextmanager
def withholding(sensitive: bool) -> Iterator[None]:
    """Hides what an error quotes: a server, or the user's own code, may repeat the prompt."""
    try:
        yield
    except LlmdriftError as error:
        if sensitive and error.args and isinstance(message := error.args[0], Note):
            error.args = (message.without(get_args(Source)),)
            raise error from None
        raise
    except Exception as error:
        if not sensitive:
            raise
        message = f"{type(error).__name__}: its text is hidden, as the study is sensitive."
        raise MeasurementError(message).with_traceback(error.__traceback__) from None
