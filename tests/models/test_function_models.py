"""`py:` models: what a function is given, what it may return, and one that hangs."""

import asyncio
import json
import subprocess
import threading

import pytest
from anthropic.types import Message
from openai.types.chat import ChatCompletion
from openai.types.responses import Response
from pydantic import BaseModel

from llmdrift.callables import NamedFunction
from llmdrift.errors import UsageError
from llmdrift.models import Session, open_model
from llmdrift.options import ModelOptions
from llmdrift.records import Reply, Request, Settings, ToolCall
from support.chat_client import requests
from support.chat_server import completion, message, response
from support.cli import COMMAND
from support.functions import adds_one, as_model

ASKED = {"role": "user", "content": "Where is order 1?"}
TOOLS = [{"type": "function", "function": {"name": "lookup"}}]
CALL = {"id": "a", "type": "function", "function": {"name": "lookup", "arguments": '{"id": 1}'}}
USE = {"type": "tool_use", "id": "a", "name": "lookup", "input": {"id": 1}}
COMPLETION = ChatCompletion(**completion(None, "tool_calls", tool_calls=[CALL]).body)


def reply_of(function, messages=(ASKED,), **settings):
    request = Request(messages, Settings(**settings), row={"order": 1})
    with Session(open_model(NamedFunction.of(function))) as session:
        session.model.check_request(request)
        return session.replies([request])[0]


def test_a_function_gets_what_it_names():
    def model(prompt, row, tools, tool_choice, response_schema, seed, temperature=0.7):
        return json.dumps([prompt, row, tools, tool_choice, response_schema, seed, temperature])

    reply = reply_of(model, tools=TOOLS, tool_choice="required", response_schema={})
    assert json.loads(reply.text) == [
        ASKED["content"],
        {"order": 1},
        TOOLS,
        "required",
        {},
        None,
        0.7,
    ]
    assert (reply.extra, reply.sent["tools"]) == (None, TOOLS)
    assert reply_of(lambda row: str(row["order"])).text == "1"
    assert reply_of(lambda *, messages: messages[0]["role"]).text == "user"


def test_a_function_that_changes_its_arguments_changes_no_record():
    reply = reply_of(lambda messages, tools: str((messages.pop(), tools[0].clear())), tools=TOOLS)
    assert reply.sent == {"input": [ASKED], "tools": TOOLS}
    assert TOOLS[0]


@pytest.mark.parametrize(
    "result",
    [
        Reply(tool_calls=[ToolCall("a", "lookup", '{"id": 1}')]),
        ToolCall("a", "lookup", '{"id": 1}'),
        [{"name": "lookup", "arguments": {"id": 1}}],
        [CALL],
        {"tool_calls": [CALL]},
        {"role": "assistant", "content": None, "tool_calls": [CALL]},
        {"type": "ai", "content": "", "tool_calls": [{"name": "lookup", "args": {"id": 1}}]},
        COMPLETION,
        COMPLETION.choices[0].message,
        COMPLETION.choices[0].message.tool_calls,
        Message(**message([USE], "tool_use").body),
        Response(**response([{"type": "function_call", "call_id": "a", **CALL["function"]}]).body),
    ],
)
def test_a_call_may_be_returned_in_any_usual_shape(result):
    reply = reply_of(lambda prompt: result)
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [("lookup", '{"id": 1}')]
    assert (reply.text, reply.error) == ("", None)


def test_a_whole_response_keeps_its_counts_and_no_calls_are_a_reply():
    assert reply_of(lambda prompt: COMPLETION).prompt_tokens == 10
    assert reply_of(lambda prompt: [], tools=TOOLS).text == ""


def test_data_is_the_reply_where_a_schema_was_asked_for():
    class Person(BaseModel):
        name: str
        content: int

    for result in (Person(name="A", content=1), {"name": "A", "content": 1}):
        reply = reply_of(lambda prompt, result=result: result, response_schema={})
        assert (json.loads(reply.text), reply.tool_calls) == ({"name": "A", "content": 1}, ())


@pytest.mark.parametrize("result", [None, 7, {"answer": "Yes"}, ["Yes"], {"name": "Paris"}])
def test_anything_else_is_an_error(result):
    assert "not text" in reply_of(lambda prompt: result, tools=TOOLS).error


def test_without_tools_other_data_is_json_unless_it_reports_an_error():
    for data in ({"name": "Ada", "content": 5}, [1, 2], []):
        assert json.loads(reply_of(lambda prompt, data=data: data).text) == data
    assert reply_of(lambda prompt: {"error": "Timed out."}).error == "Timed out."


def test_a_function_that_takes_only_the_prompt_says_what_it_did_not_get(cli, tmp_path):
    turns = [ASKED, {"role": "assistant", "content": "Which?"}, ASKED]
    (table := tmp_path / "chat.jsonl").write_text(json.dumps({"prompt": turns, "tools": TOOLS}))
    study = "--study", table, "--system", "Be brief."
    dry = cli("run", as_model(adds_one), *study, "--dry-run")
    done = cli(
        "compare", as_model(lambda messages, tools: "2"), as_model(adds_one), *study, "--json"
    )
    for parameter in ("system", "messages", "tools"):
        assert f"`{parameter}`" in dry.err
        (warning,) = [each for each in done.json["warnings"] if f"`{parameter}`" in each]
        assert warning.startswith("Candidate")


@pytest.mark.parametrize(
    "turn",
    [
        {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]},
        {"role": "tool", "tool_call_id": "a", "content": "Shipped."},
    ],
)
def test_an_image_or_a_tool_result_needs_a_function_that_takes_messages(turn):
    with pytest.raises(UsageError, match="parameter `messages`"):
        reply_of(adds_one, (ASKED, turn))
    assert (
        json.loads(reply_of(lambda messages: json.dumps(messages), (ASKED, turn)).text)[1] == turn
    )


def test_calls_stay_on_one_thread_until_one_hangs():
    released = threading.Event()

    def model(prompt):
        return str(released.wait(60) if prompt == "q2" else threading.get_ident())

    with Session(open_model(NamedFunction.of(model), ModelOptions(timeout=0.5))) as session:
        replies = session.replies(requests(5))
    released.set()
    assert "No reply within 0.5 s" in replies[2].error
    assert replies[0].text == replies[1].text != replies[3].text == replies[4].text


def test_an_async_function_runs_concurrently_and_its_own_timeout_is_its_own_error():
    everyone = asyncio.Barrier(4)

    async def model(prompt):
        await everyone.wait()
        raise TimeoutError("upstream")

    with Session(
        open_model(NamedFunction.of(model), ModelOptions(concurrency=4, timeout=30))
    ) as session:
        assert {each.error for each in session.replies(requests(4))} == {"TimeoutError: upstream"}


def test_an_interrupt_inside_an_async_function_ends_the_call():
    async def model(prompt):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        reply_of(model)


HANGS = """
import asyncio, time
def plain(prompt):
    time.sleep(600)
async def awaits(prompt):
    await asyncio.to_thread(time.sleep, 600) if "0" in prompt else time.sleep(600)
"""


def test_hung_functions_hold_up_neither_the_run_nor_the_exit(tmp_path):
    (tmp_path / "hangs.py").write_text(HANGS)
    (tmp_path / "rows.csv").write_text("prompt\nq0\nq1\nq2\n")
    arguments = "compare py:hangs:plain py:hangs:awaits --study rows.csv --timeout 0.1 --json"
    done = subprocess.run(
        [*COMMAND, *arguments.split()], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, json.loads(done.stdout)["studies"][0]["verdict"]) == (3, "invalid")
    assert "Traceback" not in done.stderr
