"""Finds the command, imports only that one, and turns errors into exit statuses."""

import atexit
import gc
import os
import sys
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

import llmdrift
from llmdrift.cli.help import GroupedHelp
from llmdrift.errors import LlmdriftError, unknown
from llmdrift.redaction import redact
from llmdrift.terminal import note

# Topic: {name: (module in `commands/`, one line of help)}.
TOPICS = {
    "Compare and monitor": {
        "init": ("init", "Write a starter study, a baseline and a CI workflow."),
        "compare": ("compare", "Say whether a model changed, by how much, and why."),
        "label": ("label", "Write a blind sample for people to label, to check a scorer."),
        "run": ("run", "Ask one model, and store its replies."),
        "baseline": ("baseline", "Record a baseline file for a gate, or top it up."),
        "watch": ("watch", "Take a snapshot of a hosted model, and alarm when it drifts."),
    },
    "Stored runs": {
        "runs": ("runs", "List stored runs."),
        "show": ("show", "Show a stored run's scores and items."),
        "import": ("import_logs", "Store another tool's logs, or an exported run, as a run."),
        "export": ("export", "Write a stored run to a file."),
    },
    "Studies and publishing": {
        "list": ("list_content", "List the studies, models, readers and detectors."),
        "reproduce": ("reproduce", "Recompute the studies' published figures."),
        "report": ("report", "Build the leaderboard."),
        "hub": ("hub", "Export and publish datasets, metrics and runs."),
    },
    "Text detectors": {
        "detect": ("detect", "Say whether texts are machine-written, or score detectors."),
        "evobench": ("evobench", "Inspect and extend EvoBench, and run its two strategies."),
    },
    "This machine": {
        "doctor": ("doctor", "Say what this machine can run."),
    },
}
COMMANDS = {name: entry for commands in TOPICS.values() for name, entry in commands.items()}
INTERRUPTED, PIPE_CLOSED = 130, 141
_SHARE_THEIR_OWN_WORK = (["detect"], ["evobench", "prune"], ["evobench", "train"])

_STYLE: dict[str, Any] = {
    "add_completion": False,
    "rich_markup_mode": None,
    "pretty_exceptions_enable": False,
    "context_settings": {"help_option_names": ["-h", "--help"], "max_content_width": 110},
}


class LazyCommands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, COMMANDS))
        for topic, commands in TOPICS.items():
            with formatter.section(topic):
                formatter.write_dl([(n.ljust(width), text) for n, (_, text) in commands.items()])

    def invoke(self, ctx: Any) -> Any:
        from llmdrift.files.outputs import guarding_outputs

        try:
            try:
                with guarding_outputs():
                    return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except BrokenPipeError:  # Typer's status for this is 1, which would read as a tripped gate
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(PIPE_CLOSED) from None

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            raise unknown("command", cmd_name, COMMANDS)
        command = import_module(f"llmdrift.cli.commands.{COMMANDS[cmd_name][0]}").command
        holder = typer.Typer(**_STYLE)
        if isinstance(command, typer.Typer):
            for subcommand in command.registered_commands:
                subcommand.cls = GroupedHelp
            holder.add_typer(command, name=cmd_name)
        else:
            holder.command(cmd_name, cls=GroupedHelp)(command)
        return typer.main.get_group(holder).commands[cmd_name]


app = typer.Typer(cls=LazyCommands, no_args_is_help=True, **_STYLE)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"llmdrift {llmdrift.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Tells you whether a language model changed, by how much, and why.

    New here? Run `llmdrift init`. `llmdrift COMMAND --help` lists a command's flags.

    Exit status: 0 done, 1 a gate tripped, 2 bad usage or input, 3 could not measure.
    """


def _launch(args: list[str]) -> AbstractContextManager[None]:
    """Under `accelerate launch`, the other processes serve the main one's local models."""
    in_every_process = any(args[: len(words)] == words for words in _SHARE_THEIR_OWN_WORK)
    if "MASTER_ADDR" not in os.environ or in_every_process:
        return nullcontext()
    from llmdrift.runs.shards import joined_launch

    return joined_launch()


def main(args: list[str] | None = None) -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    # The imports and a small run make fewer objects than this, so they need no collection.
    # A large run makes millions, and none of them is garbage.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)  # spares a last sweep over everything that was imported
    try:
        with _launch(sys.argv[1:] if args is None else args):
            app(args, prog_name="llmdrift")
    except LlmdriftError as error:
        note(redact(f"Error: {error}"))
        sys.exit(error.exit_status)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except Exception as error:
        # Python's own status for a crash is 1, which would read as a tripped gate.
        if os.environ.get("LLMDRIFT_DEBUG"):
            raise
        note(redact(f"Error: {type(error).__name__}: {error}"))
        note("Set LLMDRIFT_DEBUG=1 for the traceback.")
        sys.exit(LlmdriftError.exit_status)
    sys.exit(0)
