"""The fallback: the judge in fresh Linux namespaces, with no daemon."""

import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path, PurePath

from llmdrift.content import content_dir
from llmdrift.execution import host_python
from llmdrift.execution.sandbox import (
    Backend,
    Limits,
    Sandbox,
    SandboxError,
    judge_arguments,
    protocol,
    spare_user,
)

# As in the Dockerfile.
_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "MALLOC_ARENA_MAX": "1",
    "LD_LIBRARY_PATH": host_python.LIBRARIES,
}
_DEVICES = ("/dev/null", "/dev/zero", "/dev/urandom")
_GRACE_SECONDS = 2
_RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_ON_UBUNTU = (
    "AppArmor withholds user namespaces, as on Ubuntu 24.04. Give bwrap a profile with `userns` "
    "(docs/sandbox.md), or run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0"
)


class Bubblewrap(Backend):
    name = "bubblewrap"

    @cached_property
    def _version(self) -> str:
        said = subprocess.run([_program(), "--version"], capture_output=True, check=False).stdout
        return said.decode(errors="replace").strip().rpartition(" ")[2]

    def version(self) -> str:
        return self._version

    def start(self, limits: Limits) -> Sandbox:
        user = spare_user()
        judge = [host_python.EXECUTABLE, "-S", "-B", "-m", "judge", *judge_arguments(limits, user)]
        mounts = [*_scratch(limits, self._version), *_mounts()]
        return _Process([_program(), *_isolation(user), *mounts, *judge])


def _program() -> str:
    if sys.platform != "linux":
        raise SandboxError("it runs on Linux only.")
    program = shutil.which("bwrap")
    if program is None:
        raise SandboxError("bwrap is not installed. Install it with: apt install bubblewrap")
    return program


def _isolation(user: int) -> Iterator[str]:
    yield from ("--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-cgroup-try")
    yield from ("--unshare-uts", "--hostname", "sandbox", "--as-pid-1", "--cap-drop", "ALL")
    if os.geteuid() == 0:
        # In a user namespace, root would only be renamed. The judge uses these to really leave it.
        for capability in ("CAP_SETUID", "CAP_SETGID", "CAP_SETPCAP"):
            yield from ("--cap-add", capability)
    else:
        yield from ("--unshare-user", "--uid", str(user), "--gid", str(user))
    for name, value in _ENVIRONMENT.items():
        yield from ("--setenv", name, value)


def _scratch(limits: Limits, version: str) -> list[str]:
    """Before 0.7, bubblewrap cannot cap a tmpfs, so there is nothing to write to at all."""
    if [int(part) for part in re.findall(r"\d+", version)] < [0, 7]:
        return ["--dir", "/tmp"]
    return ["--perms", "1777", "--size", str(limits.disk_mb * protocol.MEGABYTE), "--tmpfs", "/tmp"]


def _mounts() -> Iterator[str]:
    files = {**host_python.python_files(), "/opt/judge": content_dir("sandbox") / "judge"}
    # Folders that bubblewrap makes by itself are open to their owner only.
    parents = {parent for inside in (*files, *_DEVICES) for parent in PurePath(inside).parents[:-1]}
    for parent in sorted(parents):
        yield from ("--dir", str(parent))
    for inside, path in files.items():
        yield from ("--ro-bind", str(path), inside)
    for name in host_python.THIRD_PARTY:
        if (files[host_python.STDLIB] / name).is_dir():
            hidden = f"{host_python.STDLIB}/{name}"
            yield from ("--tmpfs", hidden, "--remount-ro", hidden)
    for device in _DEVICES:
        yield from ("--dev-bind", device, device)
    yield from ("--proc", "/proc", "--remount-ro", "/", "--chdir", "/opt")


class _Process(Sandbox):
    def __init__(self, command: list[str]) -> None:
        pipe = subprocess.PIPE
        try:
            # Its own session keeps it off the terminal, and lets one signal end all of it.
            self._process = subprocess.Popen(
                command, 0, stdin=pipe, stdout=pipe, stderr=pipe, env={}, start_new_session=True
            )
        except OSError as error:
            raise SandboxError(f"cannot start bwrap: {error}") from error
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin.fileno(), self._process.stdout.fileno()
        self._lock = threading.Lock()

    def read(self, size: int) -> bytes:
        return os.read(self._output, size)

    def write(self, data: bytes) -> None:
        protocol.write_all(partial(os.write, self._input), data)

    def kill(self) -> None:
        # Once the process is reaped, its id may be another's.
        with self._lock, suppress(ProcessLookupError):
            if self._process.returncode is None:
                os.killpg(self._process.pid, signal.SIGKILL)

    def close(self) -> str:
        # On hanging up, the judge ends by itself and is reaped by bwrap, so no zombie is left.
        with self._lock:
            try:
                complaint = self._process.communicate(timeout=_GRACE_SECONDS)[1]
            except subprocess.TimeoutExpired:
                os.killpg(self._process.pid, signal.SIGKILL)
                complaint = self._process.communicate()[1]
        return _with_advice(complaint.decode(errors="replace"))


def _with_advice(complaint: str) -> str:
    if not complaint.startswith("bwrap:"):
        return complaint
    advice = "It needs the right to make user namespaces, which containers may withhold."
    if _RESTRICTION.exists() and _RESTRICTION.read_text().strip() == "1":
        advice = _ON_UBUNTU
    return f"{complaint.strip()}. {advice}"
