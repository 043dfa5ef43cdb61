import subprocess

import pytest

from support.chat_server import ChatServer
from support.cli import COMMAND
from support.parity import answer


@pytest.fixture
def server():
    with ChatServer(answer) as running:
        yield running


@pytest.fixture
def start():
    """Starts llmdrift as a process of its own, which does not outlive the test."""
    started = []

    def start_process(*args, command=COMMAND):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen([*command, *map(str, args)], **pipes))
        return started[-1]

    yield start_process
    for process in started:
        process.kill()
        process.communicate()
