"""Starts, resumes and locks stored runs."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from typing import Any

from llmdrift.errors import MeasurementError, UsageError
from llmdrift.files import exclusively
from llmdrift.models import Budget, open_model
from llmdrift.options import ModelOptions, OptionGroup, ScoringOptions, flag_of
from llmdrift.redaction import without_keys
from llmdrift.runs.sides import AskedSide, Side
from llmdrift.store import RunRecord, Store, study_digest
from llmdrift.studies import Study
from llmdrift.terminal import note

# These change how replies are fetched, not what they are, so a resumed run may change them.
_OPERATIONAL = ("api_key_env", "concurrency", "timeout", "retries", "batch_size", "device")


def given_options(options: OptionGroup) -> dict[str, Any]:
    """The options that differ from their defaults."""
    defaults = asdict(type(options)())
    return {name: value for name, value in asdict(options).items() if value != defaults[name]}


def note_unused(groups: Sequence[OptionGroup], because: str) -> None:
    """The seed is left out: it also seeds the tests."""
    names = dict.fromkeys(name for group in groups for name in given_options(group))
    if flags := [flag_of(name) for name in names if name != "seed"]:
        note(f"No effect, as {because}: {', '.join(flags)}.")


def new_record(
    side: AskedSide, scoring: ScoringOptions, label: str | None, tags: Mapping[str, str]
) -> RunRecord:
    # The server is part of the model's spec, which is free of credentials; these may not be.
    model = given_options(replace(side.model.options, base_url=None))
    judge = scoring.judge and open_model(scoring.judge, _judge_options(scoring)).spec
    stored_scoring = given_options(replace(scoring, judge=judge, reader=None, better=None))
    options = without_keys({"model": model, "scoring": stored_scoring, **tags})
    return RunRecord(side.name, label=label, repeats=side.repeats, options=options)


def _judge_options(scoring: ScoringOptions) -> ModelOptions:
    return ModelOptions(api_key_env=scoring.judge_api_key_env)


def scoring_of(record: RunRecord, given: ScoringOptions) -> ScoringOptions:
    """The run's own scoring, unless the user asks for another."""
    return ScoringOptions(**{**record.options.get("scoring", {}), **given_options(given)})


def resume_side(
    store: Store,
    record: RunRecord,
    spec: str | None,
    given: ModelOptions,
    repeats: int | None,
    budget: Budget,
) -> AskedSide:
    if "model" not in record.options:
        raise UsageError(f"Run {record.id} was imported, so it cannot be resumed. Start a new run.")
    stored: Mapping[str, Any] = record.options["model"]
    changes = given_options(given) | ({"repeats": repeats} if repeats else {})
    was = {**stored, "repeats": record.repeats}
    for name, value in changes.items():
        if name not in (*_OPERATIONAL, "base_url") and was.get(name) != value:
            raise _differs(record, f"{flag_of(name)} {was.get(name, 'unset')}", value)
    model = open_model(spec or record.model, ModelOptions(**{**stored, **given_options(given)}))
    if model.spec != record.model:
        raise _differs(record, record.model, model.spec)
    side = AskedSide(model, record.repeats, budget)
    side.store_as(store, record)
    return side


def check_same_studies(
    store: Store, record: RunRecord, studies: Sequence[Study], whole: bool = False
) -> None:
    """A run must be finished with the prompts that it began with; if `whole`, with no others."""
    parts = {part.name: part for part in store.parts(record.id)}
    for study in studies:
        if study.name not in parts:
            raise _differs(record, ", ".join(parts), study.name)
        if parts[study.name].digest == study_digest(study):
            continue
        stored, rows = store.study(parts[study.name]), {item.id: item.row for item in study.items}
        asked = ("prompt", "prompts", "generation")
        same = all(getattr(stored.runner, name) == getattr(study.runner, name) for name in asked)
        same = same and not (whole and len(rows) != len(stored.items))
        if not same or any(rows.get(item.id) != item.row for item in stored.items):
            raise UsageError(
                f"{study.name} is not as it was when run {record.id} began. Finish the run on the "
                f"items that it stored with `llmdrift run --resume {record.id}`, or start anew."
            )


def _differs(record: RunRecord, was: str, now: object) -> UsageError:
    return UsageError(
        f"Run {record.id} was made with {was}, not {now}. One run cannot mix the two: "
        "resume it as it was, or start a new run."
    )


@contextmanager
def running(store: Store, sides: Sequence[Side]) -> Iterator[None]:
    """Locks the runs that are being filled. If they are cut short, says how to go on."""
    records = [side.record for side in sides if isinstance(side, AskedSide) and side.record]
    hint = (
        records and f"Replies so far are stored. Repeat the command with --resume {records[0].id}"
    )
    with ExitStack() as stack:
        for record in records:
            busy = f"Another command is filling run {record.id}. Wait for it, or stop it first."
            stack.enter_context(exclusively(record.id, busy))
        for side in sides:
            stack.callback(side.release)
        try:
            yield
        except UsageError:
            # An empty run would take its label away from the last good one.
            new = [s.record for s in sides if isinstance(s, AskedSide) and s.began_run]
            store.discard_if_empty([record.id for record in new if record])
            raise
        except MeasurementError as error:
            raise MeasurementError(f"{error}\n{hint}" if hint else error) from error
        except KeyboardInterrupt:
            note(f"Interrupted. {hint or ''}")
            raise
