from contextlib import ExitStack
from dataclasses import asdict
from typing import Annotated, Any

import typer

from llmdrift.cli.flags import AsJson, print_json
from llmdrift.document import Document, Row, Section, Table
from llmdrift.document.terminal import print_document
from llmdrift.errors import UsageError
from llmdrift.files import exclusively
from llmdrift.store import RunRecord, Store, open_store
from llmdrift.tables.cells import counted
from llmdrift.terminal import note, printable

command = typer.Typer(subcommand_metavar="[delete RUN...]")


@command.callback(invoke_without_command=True)
def list_runs(context: typer.Context, as_json: AsJson = False) -> None:
    """List stored runs, newest first. Use one as run:ID or run:LABEL."""
    if context.invoked_subcommand:
        return
    with open_store() as store:
        runs = [_describe(store, record) for record in store.runs()]
    if as_json:
        print_json({"runs": runs})
    elif not runs:
        print("No runs yet. Make one with: llmdrift run MODEL --study primes-fresh")
    else:
        header = ("Run", "Label", "Model", "Studies", "Started (UTC)", "Replies", "Status")
        table = Table(header, [Row(_cells(run)) for run in runs], [0, 4, 5])
        print_document(Document("", [Section("", [table])]))


@command.command()
def delete(
    runs: Annotated[list[str], typer.Argument(metavar="RUN...", help="Ids, labels or `latest`.")],
    as_json: AsJson = False,
) -> None:
    """Delete runs, and take their text off the disk.

    That is their replies and decisions, the items that no other run has, and what judges said.
    """
    with open_store() as store, ExitStack() as locks:
        records = {record.id: record for record in (_only(store, name) for name in runs)}
        for run in records:
            busy = f"Another command is filling run {run}. Stop it first. Nothing was deleted."
            locks.enter_context(exclusively(run, busy))
        for run in filter(store.batch_jobs, records):
            note(f"Run {run} had batch jobs under way. Cancel them at the provider.")
        deleted = store.delete_runs(list(records))
    if any("watch" in record.options for record in records.values()):
        from llmdrift.monitor.history import scrub_watches

        scrub_watches()
    if not deleted.scrubbed:
        note("Another command is reading the store. The text leaves the disk when that has ended.")
    if as_json:
        print_json({"deleted": list(records), **asdict(deleted)})
        return
    for record in records.values():
        print(printable(f"Deleted {record.id}  {record.label or ''}  {record.model}"))
    replies = f"{deleted.replies:,} {'reply' if deleted.replies == 1 else 'replies'}"
    items, judgments = counted(deleted.items, "item"), counted(deleted.judgments, "judgment")
    print(f"Removed {replies}, {items} and {judgments}.")


def _only(store: Store, name: str) -> RunRecord:
    """Elsewhere a label means its newest run. Here that would leave the others' text behind."""
    record = store.find_run(name)
    namesakes = [run.id for run in store.runs() if run.label == name.removeprefix("run:")]
    if record.id in namesakes and len(namesakes) > 1:
        raise UsageError(
            f"{len(namesakes)} runs have the label '{record.label}', and nothing was deleted. "
            f"Name them by id, newest first: {' '.join(namesakes)}"
        )
    return record


def _describe(store: Store, record: RunRecord) -> dict[str, Any]:
    parts = store.parts(record.id)
    counts = [store.count_replies(part) for part in parts]
    return {
        "run": record.id,
        "label": record.label,
        "model": record.model,
        "created": record.created,
        "studies": [part.name for part in parts],
        "replies": sum(count.replies for count in counts),
        "errors": sum(count.errors for count in counts),
        "finished": all(
            count.attempts >= part.size * record.repeats
            for part, count in zip(parts, counts, strict=True)
        ),
    }


def _cells(run: dict[str, Any]) -> tuple[str, ...]:
    studies = run["studies"]
    status = [] if run["finished"] else ["unfinished"]
    status += [f"{run['errors']:,} errors"] if run["errors"] else []
    return (
        run["run"],
        run["label"] or "",
        run["model"],
        ", ".join(studies[:2]) + (f" and {len(studies) - 2} more" if len(studies) > 2 else ""),
        run["created"][:16].replace("T", " "),
        f"{run['replies']:,}",
        ", ".join(status) or "done",
    )
