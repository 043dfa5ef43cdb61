import hashlib
import json
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from llmdrift import MeasurementError
from llmdrift.sources import Source, download, fetch
from support.cli import COMMAND

DATA = b"some rows\n"
SOURCE = Source(
    "o/r", "c0ffee", "a b.csv", f"sha256:{hashlib.sha256(DATA).hexdigest()}", ("o/fork",)
)


def put(folder, data=DATA, repo="o/r"):
    path = folder / repo / "c0ffee" / "a b.csv"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    monkeypatch.setenv("LLMDRIFT_MIRROR", str(tmp_path / "mirror"))
    monkeypatch.setenv("LLMDRIFT_OFFLINE", "1")
    return tmp_path / "mirror"


@pytest.fixture
def origin(tmp_path, monkeypatch, mirror):
    """A loopback server in GitHub's place."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "origin")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr(download, "GITHUB_RAW", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.delenv("LLMDRIFT_OFFLINE")
        yield tmp_path / "origin"
        server.shutdown()


def test_a_file_is_fetched_once_and_again_if_it_rots(mirror):
    original = put(mirror)
    fetch(SOURCE).write_bytes(b"rot")
    assert fetch(SOURCE).read_bytes() == DATA
    original.unlink()
    assert fetch(SOURCE).read_bytes() == DATA


def test_a_bad_mirror_falls_back_to_the_origin_and_then_its_fork(mirror, origin):
    put(mirror, b"tampered")
    put(origin, repo="o/fork")
    assert fetch(SOURCE).read_bytes() == DATA


def test_a_socks_proxy_for_other_hosts_is_not_in_the_way(origin, monkeypatch):
    put(origin)
    monkeypatch.setenv("all_proxy", download.GITHUB_RAW.replace("http", "socks5"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert fetch(SOURCE).read_bytes() == DATA


def test_a_mirror_can_be_a_url(origin, monkeypatch):
    put(origin)
    monkeypatch.setenv("LLMDRIFT_MIRROR", download.GITHUB_RAW)
    monkeypatch.setenv("LLMDRIFT_OFFLINE", "1")
    assert fetch(SOURCE).read_bytes() == DATA


class PrivateMirror(SimpleHTTPRequestHandler):
    """Fails once, then redirects, and serves only a request with the login `ann:p@ss`."""

    def do_GET(self):
        if self.headers["Authorization"] != "Basic YW5uOnBAc3M=":
            self.send_error(401)
        elif status := next(self.server.statuses, None):
            self.send_response(status)
            self.send_header("Location", self.path)
            self.end_headers()
        else:
            super().do_GET()


def test_a_mirror_may_need_a_login_fail_once_and_redirect(mirror, monkeypatch):
    put(mirror)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(PrivateMirror, directory=mirror)) as server:
        server.statuses = iter([503, 302])
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"127.0.0.1:{server.server_port}"
        monkeypatch.setenv("LLMDRIFT_MIRROR", f"http://ann:wrong@{address}")
        with pytest.raises(MeasurementError, match="HTTP 401") as refused:
            fetch(SOURCE)
        monkeypatch.setenv("LLMDRIFT_MIRROR", f"http://ann:p%40ss@{address}")
        assert fetch(SOURCE).read_bytes() == DATA
        server.shutdown()
    assert "wrong" not in str(refused.value)


def test_a_mismatch_names_the_file_and_the_way_out_and_keeps_nothing(mirror, home):
    put(mirror, b"tampered")
    with pytest.raises(MeasurementError, match=r"(?s)a b\.csv.*checksum mismatch.*LLMDRIFT_MIRROR"):
        fetch(SOURCE)
    assert not [path for path in home.rglob("*") if path.is_file()]


def test_a_file_can_be_pinned_by_its_git_blob_id(mirror):
    blob = subprocess.check_output(["git", "hash-object", put(mirror)], text=True).strip()
    assert fetch(Source("o/r", "c0ffee", "a b.csv", f"git-blob:{blob}")).read_bytes() == DATA


def test_offline_nothing_is_reproduced_and_nothing_passes(mirror):
    # In a process of its own: this one may hold the study's files in memory.
    done = subprocess.run([*COMMAND, "reproduce", "drift", "--json"], capture_output=True)
    assert done.returncode == 3
    assert {check["status"] for check in json.loads(done.stdout)["reproductions"][0]["checks"]} == {
        "not available"
    }
