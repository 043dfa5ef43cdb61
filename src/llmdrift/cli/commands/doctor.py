"""`llmdrift doctor`: what this machine can run, and how to get the rest."""

import os
import platform
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import llmdrift
from llmdrift.cli.flags import AsJson, print_json
from llmdrift.errors import LlmdriftError, needs_local_extra
from llmdrift.files import home
from llmdrift.redaction import KEY_VARIABLES
from llmdrift.terminal import printable


def command(as_json: AsJson = False) -> None:
    """Say what this machine can run: sandboxes, the store, the mirror, local models and keys.

    Each sandbox runs a trial program, so Docker's image is built if it is missing. Nothing else
    is contacted, and no key is shown.
    """
    report = {
        "llmdrift": llmdrift.__version__,
        "python": platform.python_version(),
        "store": _store(),
        "mirror": _mirror(),
        **_sandboxes(),
        "local": _local(),
        "keys": {name: bool(os.environ.get(name)) for name in KEY_VARIABLES},
    }
    if as_json:
        print_json(report)
        return
    for name, state in _lines(report):
        print(printable(f"{name:<19}{state}"))


def _store() -> dict[str, Any]:
    try:
        folder = home()
    except LlmdriftError as error:
        return {"path": os.environ.get("LLMDRIFT_HOME"), "problem": str(error)}
    advice = "It is read-only. Set LLMDRIFT_HOME to a folder that you can write to."
    return {"path": str(folder), "problem": None if os.access(folder, os.W_OK) else advice}


def _mirror() -> dict[str, Any]:
    given = os.environ.get("LLMDRIFT_MIRROR", "")
    url, problem = urlsplit(given), None
    if url.scheme in ("http", "https"):
        given = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"  # without a login
    elif (
        given
        and not Path(unquote(url.path) if url.scheme == "file" else given).expanduser().is_dir()
    ):
        problem = "There is no such folder. Correct or unset LLMDRIFT_MIRROR."
    offline = os.environ.get("LLMDRIFT_OFFLINE", "0") != "0"
    return {"location": given or None, "offline": offline, "problem": problem}


def _sandboxes() -> dict[str, Any]:
    from llmdrift.execution.backends import survey

    tried = {
        sandbox.name: {
            "available": not sandbox.problem,
            "version": sandbox.version,
            "problem": sandbox.problem,
        }
        for sandbox in survey()
    }
    chosen = next((name for name, sandbox in tried.items() if sandbox["available"]), None)
    return {"sandboxes": tried, "sandbox": chosen}


def _local() -> dict[str, Any]:
    from llmdrift.models.local.devices import choose_device

    try:
        versions = {package: version(package) for package in ("torch", "transformers")}
        return {"installed": True, **versions, "device": choose_device(), "problem": None}
    except PackageNotFoundError:
        problem = str(needs_local_extra("An hf: model"))
    except (ImportError, OSError, LlmdriftError) as error:
        problem = f"torch does not load: {error}"
    return {"installed": False, "device": None, "problem": problem}


def _lines(report: dict[str, Any]) -> Iterator[tuple[str, str]]:
    store, mirror, local = report["store"], report["mirror"], report["local"]
    yield "llmdrift", f"{report['llmdrift']}, on Python {report['python']}"
    yield "store", store["problem"] or store["path"]
    fallback = "GitHub is not tried (LLMDRIFT_OFFLINE)" if mirror["offline"] else "GitHub"
    first = f"{mirror['location']}, then " if mirror["location"] else "none, so "
    yield "mirror", f"{first}{fallback}. {mirror['problem'] or ''}".rstrip(". ")
    for name, sandbox in report["sandboxes"].items():
        used = ", the default" if name == report["sandbox"] else ""
        works = f"available (version {sandbox['version']}){used}"
        yield name, works if sandbox["available"] else f"not available: {sandbox['problem']}"
    if not report["sandbox"]:
        yield "", "Without a sandbox, studies that run code are refused. All else works."
    if local["installed"]:
        packages = f"torch {local['torch']}, transformers {local['transformers']}"
        yield "local models", f"available on {local['device']} ({packages})"
    else:
        yield "local models", f"not available: {local['problem']}"
    for name, is_set in report["keys"].items():
        yield name, "set" if is_set else "not set"
