from contextlib import nullcontext, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Annotated, Any

import typer

from llmdrift.cli.flags import ShowSensitive
from llmdrift.errors import UsageError
from llmdrift.reports.leaderboard import build_site
from llmdrift.terminal import note, printable

DEFAULT_PORT = 8000
LOOPBACK = "127.0.0.1"


def command(
    runs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[RUN]...",
            help="Only these: ids, labels, models, or patterns such as 'nightly-*'.",
            show_default=False,
        ),
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="A new or empty folder, or an earlier site.")
    ] = Path("site"),
    recorded: Annotated[
        bool | None,
        typer.Option(
            "--recorded/--no-recorded",
            help="Show all the recorded models and the papers' figures, or none. Default: those "
            "that are quick to score, unless RUN is given.",
            show_default=False,
        ),
    ] = None,
    serve: Annotated[bool, typer.Option("--serve", help="Then serve it on loopback.")] = False,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help=f"Default: {DEFAULT_PORT}. 0 takes any free port."),
    ] = None,
    include_text: Annotated[
        bool,
        typer.Option(
            "--include-text",
            help="Quote your own studies, and data that has no licence to be passed on.",
        ),
    ] = False,
    show_sensitive: ShowSensitive = False,
    sandbox: Annotated[
        str, typer.Option(help="Where model-written code runs: auto, docker or bubblewrap.")
    ] = "auto",
) -> None:
    """Build the leaderboard, a static Space, from stored runs and the recorded models.

    It asks no model. What cannot be scored is reported, and the rest goes on.
    """
    if port is not None and not serve:
        raise UsageError("--port is for --serve. Add that, or leave it out.")
    listening = _server(out, DEFAULT_PORT if port is None else port) if serve else nullcontext()
    with listening as server:
        build_site(
            out,
            runs=runs or (),
            recorded=recorded,
            include_text=include_text,
            show_sensitive=show_sensitive,
            sandbox=sandbox,
        )
        if server is None:
            print(printable(str(out / "index.html")))
            return
        print(f"http://{LOOPBACK}:{server.server_port}/", flush=True)
        note("Serving. Ctrl-C stops.")
        with suppress(KeyboardInterrupt):
            server.serve_forever()


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        pass


def _server(folder: Path, port: int) -> ThreadingHTTPServer:
    try:
        return ThreadingHTTPServer((LOOPBACK, port), partial(_QuietHandler, directory=str(folder)))
    except OSError as error:
        raise UsageError(
            f"Cannot listen on port {port}: {error.strerror}. Pick another with --port."
        ) from error
