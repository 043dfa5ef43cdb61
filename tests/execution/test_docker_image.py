import socket
from contextlib import suppress

import pytest

from llmdrift.execution.backends import choose_sandbox
from llmdrift.execution.sandbox import SandboxError


@pytest.fixture
def out_of_reach():
    """An image in a registry on a port that this test holds, where nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}/python:3.11-slim"


def test_a_base_that_cannot_be_pulled_is_made_from_this_python(
    docker_judge, out_of_reach, monkeypatch, capsys
):
    from llmdrift.execution import docker_image

    monkeypatch.delenv(docker_image.BASE_VARIABLE, raising=False)
    monkeypatch.setattr(docker_image, "DEFAULT_BASE", out_of_reach)
    backend = choose_sandbox("auto")
    try:
        assert backend.name == "docker"
        assert "from this machine's Python" in capsys.readouterr().err
        choose_sandbox("docker")
        assert not capsys.readouterr().err
    finally:
        with suppress(Exception):
            backend._api.remove_image(backend._image)


def test_a_named_base_is_never_replaced(
    docker_judge, bubblewrap, out_of_reach, monkeypatch, capsys
):
    monkeypatch.setenv("LLMDRIFT_SANDBOX_BASE", out_of_reach)
    with pytest.raises(SandboxError, match=r"cannot build the image.*LLMDRIFT_SANDBOX_BASE"):
        choose_sandbox("docker")
    assert choose_sandbox("auto").name == "bubblewrap"
    assert "Using bubblewrap, because docker runs but cannot build" in capsys.readouterr().err
