"""Installs the tools that llmdrift is measured against, each in an environment of its own."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

PEERS = Path(__file__).parent / ".peers"
VERSIONS = {
    "lm-eval": "0.4.13",
    "inspect-ai": "0.3.298",
    "promptfoo": "0.126.0",
    "ppi-python": "0.2.3",
}
TORCH = "torch==2.13.0"
OLDEST_NODE = 22
_ISOLATED = "LLMDRIFT_BENCHMARK_ISOLATED"


def peer(name: str, *extras: str, also: tuple[str, ...] = ()) -> Path:
    """The `bin` folder of a peer's environment: `peer("lm-eval", "api") / "lm_eval"`.

    `also` names further requirements. Nothing is installed twice, and a second caller waits.
    """
    release = f"{name}[{','.join(extras)}]" if extras else name
    # An environment for each set of extras: with torch beside it, a peer starts more slowly.
    folder = PEERS / "-".join([name, VERSIONS[name], *sorted(extras)])
    PEERS.mkdir(exist_ok=True)
    with FileLock(f"{folder}.lock"):
        record = folder / "installed.txt"
        if not record.exists():
            subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
            record.touch()
        if "hf" in extras:  # pinned first, or pip would choose the newest build
            _install(record, TORCH)
        _install(record, f"{release}=={VERSIONS[name]}", *also)
    return folder / "bin"


def promptfoo() -> Path:
    """Its command. Installs it with npm, without the optional packages that it does not need."""
    folder = PEERS / f"promptfoo-{VERSIONS['promptfoo']}"
    command = folder / "node_modules" / ".bin" / "promptfoo"
    if _node_version() < OLDEST_NODE:
        sys.exit(f"promptfoo needs Node {OLDEST_NODE} or later on PATH. --peers can leave it out.")
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not command.exists():
            database = f"@libsql/linux-{'x64' if platform.machine() == 'x86_64' else 'arm64'}-gnu"
            wanted = [f"promptfoo@{VERSIONS['promptfoo']}", f"{database}@0.5"]
            print(f"Installing {', '.join(wanted)}", file=sys.stderr)
            options = ["--prefix", str(folder), "--omit=optional", "--no-audit", "--no-fund"]
            subprocess.run(["npm", "install", *options, *wanted], stdout=sys.stderr, check=True)
    return command


def _node_version() -> int:
    if not shutil.which("node"):
        return 0
    return int(subprocess.check_output(["node", "--version"], text=True)[1:].split(".")[0])


def leave_the_network() -> None:
    """Starts this program again in a network namespace that has only loopback."""
    if os.environ.get(_ISOLATED):
        return
    if not (shutil.which("unshare") and shutil.which("ip")):
        sys.exit("promptfoo is run with no route out, which needs Linux's `unshare` and `ip`.")
    shell = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    command = ["unshare", "--map-root-user", "--net", *shell, sys.executable, *sys.orig_argv[1:]]
    os.execvpe("unshare", command, {**os.environ, _ISOLATED: "1"})


def _install(record: Path, *requirements: str) -> None:
    installed = record.read_text().splitlines()
    if wanted := [requirement for requirement in requirements if requirement not in installed]:
        print(f"Installing {', '.join(wanted)}", file=sys.stderr)
        python = record.parent / "bin" / "python"
        subprocess.run(
            [python, "-m", "pip", "install", "-q", *wanted], stdout=sys.stderr, check=True
        )
        record.write_text("\n".join([*installed, *wanted]))
