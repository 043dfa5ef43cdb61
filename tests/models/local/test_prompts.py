from dataclasses import replace

import pytest

from support.tiny_models import ask, build, byte_tokenizer, request

pytestmark = pytest.mark.local

TURN = "[{{ m.role }}]{{ m.content }}"
END = "{% endfor %}{% if add_generation_prompt %}[assistant]{% endif %}{{ mood }}"
LOOP = "{% for m in messages %}"
KEEPS = LOOP + TURN + END
REJECTS = (
    LOOP + "{% if m.role == 'system' %}{{ raise_exception('No system') }}{% endif %}" + TURN + END
)
DROPS = LOOP + "{% if m.role != 'system' %}" + TURN + "{% endif %}" + END


def reply_to(folder, asked, template, adds_bos=False):
    build(folder, tokenizer=byte_tokenizer(template, adds_bos))
    return ask(folder, [asked])[0]


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        (KEEPS, "[system]Be brief.[user]Hello[assistant]"),
        (REJECTS, "[user]Be brief.\n\nHello[assistant]"),
        (DROPS, "[user]Be brief.\n\nHello[assistant]"),
        (None, "Be brief.\n\nHello"),
    ],
)
def test_the_system_prompt_always_reaches_the_model(tmp_path, template, expected):
    assert reply_to(tmp_path, request("Hello", "Be brief."), template).sent["prompt"] == expected


@pytest.mark.parametrize(
    ("template", "roles", "expected"),
    [
        (None, ["user", "assistant", "user"], "User: a\n\nAssistant: b\n\nUser: c\n\nAssistant:"),
        (KEEPS, ["user", "assistant", "user"], "[user]a[assistant]b[user]c[assistant]"),
        (KEEPS, ["user", "assistant"], "[user]a[assistant]b"),
    ],
)
def test_a_dialogue(tmp_path, template, roles, expected):
    messages = tuple({"role": role, "content": "abc"[at]} for at, role in enumerate(roles))
    asked = replace(request(""), messages=messages)
    assert reply_to(tmp_path, asked, template).sent["prompt"] == expected


@pytest.mark.parametrize(
    ("template", "prompt"),
    [
        ("{{ bos_token }}{{ messages[0].content }}", "abc"),
        ("{{ bos_token }}{{ messages[0].content }}", "<s>abc"),
        (None, "abc"),
        (None, "<s>abc"),
    ],
)
def test_there_is_one_bos(tmp_path, template, prompt):
    assert reply_to(tmp_path, request(prompt), template, adds_bos=True).prompt_tokens == 4


def test_an_empty_prompt_starts_from_bos(tmp_path):
    reply = reply_to(tmp_path, request(""), None)
    assert (reply.error, reply.prompt_tokens) == (None, 1)


def test_template_variables_are_passed_on(tmp_path):
    asked = request("Hi", extra={"chat_template_kwargs": {"mood": "calm"}})
    assert reply_to(tmp_path, asked, KEEPS).sent["prompt"] == "[user]Hi[assistant]calm"


def test_messages_that_the_template_rejects_are_an_error(tmp_path):
    reply = reply_to(tmp_path, request("Hi"), "{{ raise_exception('Roles must alternate') }}")
    assert "Roles must alternate" in reply.error


def only(*roles):
    return LOOP + f"{{% if m.role in {list(roles)} %}}" + TURN + "{% endif %}" + END


def conversation(*roles):
    messages = tuple({"role": role, "content": "user"[at]} for at, role in enumerate(roles))
    return replace(request(""), messages=messages)


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        (KEEPS, "[system]u[developer]s[user]e[assistant]"),
        (only("system", "user"), "[system]u\n\ns[user]e[assistant]"),
        (only("user"), "[user]u\n\ns\n\ne[assistant]"),
    ],
)
def test_a_developer_turn_reaches_the_model_however_short_it_is(tmp_path, template, expected):
    asked = conversation("system", "developer", "user")
    assert reply_to(tmp_path, asked, template).sent["prompt"] == expected


def test_a_turn_that_cannot_be_kept_is_an_error(tmp_path):
    reply = reply_to(tmp_path, conversation("user", "assistant", "user"), only("user"))
    assert reply.error == "The model's chat template leaves out the assistant turn."
