import array
import re
import subprocess
import sys
import threading
from dataclasses import dataclass, field
from datetime import date
from enum import Enum
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest

from llmdrift.callables import NamedFunction
from llmdrift.errors import UsageError
from llmdrift.models import open_model
from llmdrift.naming import keeping_state, name_of, state_of
from support.functions import adds_one


class Bot:
    def __init__(self, word):
        self.word = word

    def __call__(self, prompt):
        return self.word


class Private:
    def __init__(self, word):
        self._word, self._lock, self._calls = word, threading.Lock(), 0

    def __call__(self, prompt):
        self._calls += 1
        return self._word


class Slotted:
    __slots__ = ("word",)

    def __init__(self, word):
        self.word = word

    def __call__(self, prompt):
        return self.word


@dataclass(frozen=True)
class AllEqual:
    word: str = field(compare=False)

    def __call__(self, prompt):
        return self.word


class Table(dict):
    def __call__(self, prompt):
        return self.word


Word = Enum("Word", ["a", "b"])
PLACES = {"a": Bot("a"), "b": Bot("b")}


def saying(word):
    return lambda prompt: word


def with_word(holder, word):
    holder.word = word
    return holder


def of_a_new_class(word):
    class Made:
        def __call__(self, prompt):
            return word

    return Made()


def with_an_attribute(word):
    def model(prompt):
        return model.word

    return with_word(model, word)


def at_the_top_of_a_script(word):
    return eval("lambda prompt: word", {"word": word})


LOOK_ALIKES = {
    "closure": saying,
    "public attribute": Bot,
    "private attribute": Private,
    "slot": Slotted,
    "equal objects": AllEqual,
    "method": lambda word: Private(word).__call__,
    "partial": lambda word: partial(max, word),
    "partial of an object": lambda word: partial(Private(word)),
    "closure over an object": lambda word: saying(Private(word)),
    "deep data": lambda word: Bot({"a": {"b": {"c": {"d": {"e": [word]}}}}}),
    "one of several that it holds": lambda word: Private([PLACES, PLACES[word]]),
    "path": lambda word: Bot(Path(word)),
    "pattern": lambda word: Bot(re.compile(word)),
    "date": lambda word: Bot(date.fromordinal(ord(word))),
    "enum": lambda word: Bot(Word[word]),
    "array": lambda word: Bot(np.array([ord(word)])),
    "buffer": lambda word: Bot(array.array("b", word.encode())),
    "method of a dict": lambda word: {"prompt": word}.get,
    "callable dict": lambda word: with_word(Table(), word),
    "cached function": lambda word: cache(saying(word)),
    "class that a function made": of_a_new_class,
    "class attribute": lambda word: type("Made", (Bot,), {"default": word})(None),
    "function attribute": with_an_attribute,
    "module variable": at_the_top_of_a_script,
}


@pytest.mark.parametrize("make", LOOK_ALIKES.values(), ids=LOOK_ALIKES)
def test_objects_share_a_state_only_if_they_hold_the_same_data(make):
    first, other, again = make("a"), make("b"), make("a")
    assert state_of(first) != state_of(other)
    assert state_of(first) == state_of(again)


def test_names_and_states_are_the_same_in_another_process():
    code = (
        "import sys; sys.path.insert(0, sys.argv[1])\n"
        "from openai import OpenAI\n"
        "from test_naming import *\n"
        "client = OpenAI(api_key='made-up', base_url='http://127.0.0.1:9')\n"
        "made = [saying({'x', 'y', object()}), saying(client), Private(client)]\n"
        "print([name_of(f) for f in made], [state_of(make('a')) for make in LOOK_ALIKES.values()])"
    )
    command = [sys.executable, "-c", code, str(Path(__file__).parent)]
    assert len({subprocess.check_output(command) for _ in range(2)}) == 1


RELEASED = """
from functools import partial
from llmdrift.naming import name_of
from llmdrift import measure

MODEL = "large"

class Bot:
    def __init__(self, word):
        self.word, self.settings = word, {"stop": ["."], "tags": {"a", "b"}}
    def __call__(self, prompt):
        return self.word
    def ask(self, prompt, system="Be brief."):
        return self.word

def ask(prompt):
    return MODEL

@measure(bounds=(0, 5))
def stars(reply):
    return len(reply) % 5

def recursive(word):
    def model(prompt):
        return model(prompt[1:]) if prompt else word
    return model

made = [lambda p: "Yes", lambda p: ask(p), ask, stars, recursive("a"), Bot("a"), Bot("a").ask]
print(*map(name_of, [*made, partial(ask, "a"), partial(max, "a"), str.upper, len]))
"""


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="a digest covers bytecode")
def test_functions_keep_the_names_that_stores_hold():
    names = subprocess.check_output([sys.executable, "-c", RELEASED], text=True).split()
    assert names == [
        "lambda#4c10baef",
        "lambda#3d0cf718",
        "ask#dd76f4b4",
        "stars#b23b3868",
        "model#d56fc2e6",
        "Bot#967277f7",
        "ask#bff77bc9",
        "ask#bd7632c5",
        "max#153e7325",
        "upper#42ea726a",
        "builtins:len",
    ]


def test_an_object_keeps_its_name_as_it_is_used():
    bot = Bot("a")
    before = name_of(bot)
    bot.word = "b"
    assert name_of(bot) == before


def test_a_judge_keeps_its_state_through_its_own_calls_and_not_through_an_edit():
    judge = Private("a")
    first = state_of(judge)
    with keeping_state(judge):
        judge("Hi")
    assert state_of(judge) == first
    judge._word = "b"
    assert state_of(judge) != first


@pytest.mark.parametrize("data", [bytes(20_000_000), (n for n in range(3))], ids=["large", "lazy"])
def test_objects_whose_data_cannot_be_read_never_share_a_state(data):
    one, other = Private(data), Private(data)
    assert state_of(one) == state_of(one) != state_of(other)


def test_a_real_clients_settings_are_part_of_the_state():
    from openai import OpenAI

    clients = (OpenAI(api_key="made-up", base_url=f"http://127.0.0.1:{port}") for port in (9, 9, 7))
    first, again, other = (state_of(Private(client)) for client in clients)
    assert first == again != other


def test_only_a_function_in_a_module_can_be_opened_by_its_name():
    assert open_model(str(NamedFunction.of(adds_one))).spec == "py:support.functions:adds_one"
    with pytest.raises(UsageError, match="Pass the function again"):
        open_model(str(NamedFunction.of(lambda prompt: "Yes")))
