import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from support.chat_server import ChatServer, prompt_of
from support.functions import adds_one
from support.tables import sums_study


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server():
    with ChatServer(lambda body: adds_one(prompt_of(body))) as running:
        yield running


@pytest.fixture
def watch(cli, server, tmp_path):
    study = sums_study(tmp_path, 30)
    return lambda *flags: cli("watch", server.spec("m"), "--study", study, *flags)


@pytest.fixture
def hook():
    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            receiver.received += [body] if receiver.status == 200 else []
            self.send_response(receiver.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        receiver.received, receiver.status = [], 200
        receiver.url = f"http://127.0.0.1:{receiver.server_port}/hooks/s3cret"
        threading.Thread(target=receiver.serve_forever, args=(0.01,)).start()
        yield receiver
        receiver.shutdown()
