import json
import re
import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from llmdrift.cli.flags import AsJson, print_json, with_option_groups
from llmdrift.cli.outputs import GATE_TRIPPED, DryRun, Studies, print_estimate, print_result
from llmdrift.errors import MeasurementError, UsageError
from llmdrift.files import write_text
from llmdrift.files.outputs import claim_output, write_output
from llmdrift.monitor import OutageError, Timeline, Watch
from llmdrift.options import OptionGroup, WatchOptions, option
from llmdrift.options.plan import RUN_GROUPS, PlanOptions
from llmdrift.redaction import redact
from llmdrift.terminal import note, prints_to_stderr

_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


@dataclass(frozen=True)
class Routine(OptionGroup):
    topic = "Watching"

    every: str | None = option(None, "Keep looking: 90s, 30m, 6h, 1d.", metavar="INTERVAL")
    looks: int | None = option(None, "With --every, stop after this many looks.", at_least=1)
    history: bool = option(False, "Show the history, and take no look.")
    html: Path | None = option(None, "Plot the timeline.", metavar="FILE")
    accept: bool = option(False, "Make what has alarmed the new baseline, and take no look.")


@with_option_groups
def command(
    *,
    model: Annotated[str, typer.Argument(metavar="MODEL")],
    study: Studies = None,
    routine: Routine,
    watching: WatchOptions,
    options: Annotated[PlanOptions, RUN_GROUPS],
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Take a snapshot of MODEL, and test it against the earlier ones. Made for cron.

    The chance of any false alarm, however long you watch, is at most --alpha. An alarm stands until
    the model recovers, or you --accept it. A new --label starts a new history.
    """
    claim_output("--html", routine.html)
    if routine.every and (options.run.resume or routine.history or routine.accept):
        raise UsageError("--every takes new looks. Leave out --resume, --history and --accept.")
    watch = Watch(model, study or (), options, watching)
    if dry_run:
        print_estimate(watch.estimate(), as_json)
    elif routine.every:
        _keep_looking(watch, _seconds(routine.every), routine, as_json)
    elif routine.accept or routine.history:
        timeline = watch.accept() if routine.accept else watch.timeline()
        _show(timeline, routine, as_json)
        _exit_by(timeline)
    else:
        _look(watch, routine, as_json)


def _look(watch: Watch, routine: Routine, as_json: bool) -> None:
    try:
        with prints_to_stderr():
            timeline = watch.look()
    except OutageError as error:
        _show(error.timeline, routine, as_json)
        if error.timeline.undelivered:
            note(error.timeline.undelivered)
        raise
    _show(timeline, routine, as_json)
    _exit_by(timeline)


def _seconds(interval: str) -> float:
    parts = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhd]?)", interval.strip().lower())
    if not parts or not float(parts[1]):
        raise UsageError(f"--every cannot be '{interval}'. Write it as 90s, 30m, 6h or 1d.")
    return float(parts[1]) * _SECONDS[parts[2]]


def _keep_looking(watch: Watch, seconds: float, routine: Routine, as_json: bool) -> None:
    for number in count(1):
        due = time.monotonic() + seconds
        try:
            _look(watch, routine, as_json)
        except MeasurementError as error:  # an outage must not end the watch
            if number == routine.looks:
                raise
            note(redact(f"Error: {error}"))
        if number == routine.looks:
            return
        time.sleep(max(0, due - time.monotonic()))


def _show(timeline: Timeline, routine: Routine, as_json: bool) -> None:
    if as_json and routine.every:
        print(json.dumps(timeline.to_dict()), flush=True)
    elif as_json:
        print_json(timeline.to_dict())
    else:
        print_result(timeline)
    if routine.html:
        from llmdrift.reports.html import render_html

        write_output(routine.html, lambda to: write_text(to, render_html(timeline)))


def _exit_by(timeline: Timeline) -> None:
    if timeline.undelivered:
        raise MeasurementError(f"{timeline.undelivered} It will be tried again at the next look.")
    if not timeline.latest.valid:
        said = [timeline.latest.notices[0], timeline.error]
        raise MeasurementError("\n  ".join(filter(None, said)))
    if timeline.failures and timeline.failures == timeline.unmeasured:
        raise MeasurementError("\n  ".join(["The gate could not measure.", *timeline.failures]))
    if timeline.failures:
        raise typer.Exit(GATE_TRIPPED)
