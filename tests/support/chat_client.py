"""Asks a `ChatServer` through the `openai:` back end, without the engine."""

from llmdrift.models import Session, open_model
from llmdrift.options import ModelOptions
from llmdrift.records import Request, Settings
from support.chat_server import prompt_of


def requests(count, **settings):
    return [
        Request(({"role": "user", "content": f"q{n}"},), Settings(**settings), item_id=str(n))
        for n in range(count)
    ]


def session(spec, **options):
    return Session(open_model(spec, ModelOptions(**options)))


def ask(server, count=1, settings=None, scheme="openai", **options):
    with session(server.spec(scheme=scheme), **options) as asking:
        return asking.replies(requests(count, **(settings or {})))


def echo(body):
    return prompt_of(body)


def in_turn(*responses):
    """Answers with each response once, and with the last one ever after."""
    left = list(responses)
    return lambda _: left.pop(0) if len(left) > 1 else left[0]
