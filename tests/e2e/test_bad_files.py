import json
import sqlite3
import threading
from contextlib import closing, contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from support.parity import write_study


@pytest.mark.parametrize("command", ["runs", "run", "compare"])
def test_a_store_from_a_newer_version_is_refused_untouched(cli, server, home, tmp_path, command):
    path = home / "store.sqlite"
    with closing(sqlite3.connect(path)) as store:
        store.execute("PRAGMA user_version = 999")
    before, study = path.read_bytes(), write_study(tmp_path, 2)
    models = {"runs": 0, "run": 1, "compare": 2}[command] * [server.spec()]
    refused = cli(command, *models, *(study if models else ()))
    assert (refused.status, server.calls, path.read_bytes()) == (2, [], before)
    assert "Upgrade llmdrift" in refused.err


def test_a_damaged_store_is_named_before_anything_is_spent(cli, server, home, tmp_path):
    (home / "store.sqlite").write_bytes(b"not a database" * 100)
    refused = cli("run", server.spec(), *write_study(tmp_path, 2))
    assert (refused.status, server.calls) == (3, [])
    assert "damaged" in refused.err


def test_words_that_name_columns_are_data_in_a_study_and_in_its_replies(cli, tmp_path):
    study, replies = tmp_path / "quiz.csv", tmp_path / "replies.csv"
    study.write_text("question,answer\nWhy?,so\nWhat do you type?,prompt\n***,reply\n")
    replies.write_text("question,output\nWhy?,so\nWhat do you type?,prompt\n***,reply\n")
    [scored] = cli("run", f"file:{replies}", "--study", study, "--json").json["studies"]
    assert (scored["n"], scored["score"]) == (3, 1)


class CuttingMirror(SimpleHTTPRequestHandler):
    def copyfile(self, source, output):
        data = source.read()
        self.server.cuts -= 1
        output.write(data[: len(data) // 2] if self.server.cuts >= 0 else data)

    def log_message(self, *_):
        pass


@contextmanager
def cutting_mirror(folder):
    with HTTPServer(("127.0.0.1", 0), partial(CuttingMirror, directory=folder)) as mirror:
        threading.Thread(target=mirror.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield mirror
        finally:
            mirror.shutdown()


@pytest.mark.upstream
def test_a_cut_download_leaves_nothing_behind_and_is_tried_again(
    start, home, tmp_path, monkeypatch
):
    def run():
        # A new process, since this one may hold the parsed file already.
        process = start("run", "recorded:gpt-4-0613", "--study", "primes", "--limit", 50, "--json")
        return process.communicate(timeout=120)

    intact = json.loads(run()[0])["studies"]
    with cutting_mirror(home / "downloads") as mirror:
        monkeypatch.setenv("LLMDRIFT_MIRROR", f"http://127.0.0.1:{mirror.server_port}")
        monkeypatch.setenv("LLMDRIFT_OFFLINE", "1")
        monkeypatch.setenv("LLMDRIFT_HOME", str(tmp_path))
        mirror.cuts = 100
        assert "cut short" in run()[1]
        assert not [path for path in (tmp_path / "downloads").rglob("*") if path.is_file()]
        mirror.cuts = 1
        assert json.loads(run()[0])["studies"] == intact
