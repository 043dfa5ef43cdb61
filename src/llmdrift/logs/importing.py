"""Stores logs as runs: one for each model, with a study for each task."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from llmdrift.errors import LlmdriftError, UsageError, unknown
from llmdrift.logs.formats import format_of, logs_in
from llmdrift.logs.log import Entry, ImportOptions, Log
from llmdrift.logs.restoring import import_run
from llmdrift.logs.study_builder import StudyBuilder
from llmdrift.store import NewStudy, RunRecord, open_store
from llmdrift.tables.ids import free_id
from llmdrift.terminal import note, progress


def import_logs(
    paths: Sequence[Path | str], options: ImportOptions | None = None
) -> list[RunRecord]:
    """Each path is a file in any known format, or a folder that an evaluation tool wrote."""
    options = options or ImportOptions()
    files = list(dict.fromkeys(file for path in paths for file in _files(Path(path).expanduser())))
    # A run that failed at its start leaves an empty log, which must not stop the others.
    held = [file for file in files if not file.is_file() or file.stat().st_size] or files
    formats = {file: format_of(file, options) for file in held}
    exports = [file for file in held if formats[file] is None]
    if exports and options.label and len(files) > 1:
        raise UsageError("--label names one run. Import exported runs one at a time.")
    gathered = [
        each
        for file, known in formats.items()
        if known
        for each in _gather(file, known.entries(file, options))
    ]
    _report_empty({*files} - {*exports, *(each.log.path for each in gathered)}, len(files))
    runs = _by_run(_of_model(gathered, options.model))
    # Everything is read and checked before anything is stored.
    ready = [(record, _parts(run, options)) for record, run in _with_records(runs, options)]
    with open_store() as store:
        for record, parts in ready:
            store.add_run(record, parts)
    return [record for record, _ in ready] + [import_run(each, options.label) for each in exports]


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if found := list(logs_in(path)):
        return found
    raise UsageError(
        f"{path} holds no log of Inspect, promptfoo or lm-eval (with --log_samples). Name a file."
    )


def _gather(path: Path, entries: Iterator[Entry]) -> list[StudyBuilder]:
    gathered: dict[Log, StudyBuilder] = {}
    note_once = cache(note)  # a file's models mostly have the same things to report
    try:
        with progress(f"Reading {path.name}", None) as advance:
            for entry in entries:
                if entry.log not in gathered:
                    gathered[entry.log] = StudyBuilder(entry.log, note_once)
                gathered[entry.log].add(entry)
                advance(1)
    except LlmdriftError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        lack = f"the field {error} is missing" if isinstance(error, KeyError) else error
        raise UsageError(
            f"{path} is damaged, or is laid out in a way that llmdrift does not know: {lack}."
        ) from error
    return list(gathered.values())


def _report_empty(empty: set[Path], files: int) -> None:
    if empty and len(empty) == files:
        raise UsageError(f"{min(empty)} holds no replies. Let the tool log its samples.")
    for path in sorted(empty):
        note(f"Left out {path}: it holds no replies.")


def _of_model(gathered: list[StudyBuilder], name: str | None) -> list[StudyBuilder]:
    """Among several models, `--model` picks one. Otherwise it is the model's name."""
    models = list(dict.fromkeys(filter(None, (each.log.model for each in gathered))))
    if name and (len(models) > 1 or any(name == each.log.label for each in gathered)):
        chosen = [each for each in gathered if name in (each.log.model, _short(each.log))]
        if not chosen:
            raise unknown("model", name, models)
        return chosen
    for each in gathered if name else ():
        each.log.model, each.log.label = name, ""
    return gathered


def _by_run(gathered: list[StudyBuilder]) -> list[list[StudyBuilder]]:
    """A model's tasks make one run. A task that comes again is another measurement."""
    runs: dict[object, list[list[StudyBuilder]]] = {}
    for each in gathered:
        alike = runs.setdefault((each.log.model or each.log.path, each.log.label, each.repeats), [])
        free = (run for run in alike if all(other.log.study != each.log.study for other in run))
        if (run := next(free, None)) is None:
            alike.append(run := [])
        run.append(each)
    return [run for alike in runs.values() for run in alike]


def _with_records(
    runs: list[list[StudyBuilder]], options: ImportOptions
) -> Iterator[tuple[RunRecord, list[StudyBuilder]]]:
    labels: set[str] = set()
    for run in runs:
        log = run[0].log
        label = options.label or _short(log)
        if options.label and len(runs) > 1:
            label = f"{label}-{_short(log)}"
        labels.add(label := free_id(label, labels, Counter()))
        record = RunRecord(
            log.model or f"file:{log.path.name}", label=label, repeats=run[0].repeats
        )
        yield replace(record, created=log.created or record.created), run


def _parts(run: list[StudyBuilder], options: ImportOptions) -> list[NewStudy]:
    return [each.part(options) for each in run]


def _short(log: Log) -> str:
    return log.label or (log.model or "").rstrip("/").rpartition("/")[2] or log.path.stem
