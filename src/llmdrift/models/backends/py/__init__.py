"""`py:module:function`: any callable from a prompt to a reply, plain or async.

    def support_bot(messages, tools):
        return client.chat.completions.create(model="gpt-4o", messages=messages, tools=tools)

See `arguments` for what it may take, and `replies` for what it may return. An exception is that
request's `error`.
"""

from llmdrift.models.backends.py.model import CallableModel

MODEL = CallableModel

__all__ = ["MODEL", "CallableModel"]
