"""What a watch cannot do. It refuses that up front, or says it at each look."""

from collections.abc import Iterator
from dataclasses import replace

from llmdrift.comparison.gates import check_gate, gate_of
from llmdrift.decision import Policy
from llmdrift.errors import MeasurementError, UsageError
from llmdrift.models import Budget
from llmdrift.monitor import probe
from llmdrift.monitor.timeline import Event
from llmdrift.options import WatchOptions
from llmdrift.runs import PlanOptions, RunResult
from llmdrift.scoring import Scorer, make_metric
from llmdrift.studies import Study


def check_watchable(study: Study, plan: PlanOptions, options: WatchOptions) -> None:
    """Raises before any model is asked."""
    if named := study.spec.metric:
        metric = make_metric(named.name, named.options, plan.scoring, study.folder)
        if metric.describe().needs_both_sides:
            raise UsageError(
                f"{study.name} cannot be watched by {metric.measure}, which scores a pair of "
                "models, while a look has one. Watch it without that metric, or with one that "
                "scores a reply, such as rubric. After an alarm, use it in `llmdrift compare`."
            )
    measure = Scorer(study, plan.scoring).measure
    Policy(margin=options.margin).check_margin(measure)
    gate = gate_of(study, options.gate)
    check_gate(replace(gate, fail_on=()), study, measure)
    if ("cost" in gate.fail_on or measure.unit == "cost") and not Budget(plan.budget).prices.known:
        raise UsageError("Watching cost needs prices. Add --price-in and --price-out.")


def probe_limits(run: RunResult) -> Iterator[Event]:
    """Without log-probabilities the studies still count. With no study, nothing does."""
    probes = [study for study in run.studies if study.study.name == probe.NAME]
    if not run.measured or any(map(probe.has_logprobs, probes)):
        return
    if len(probes) == len(run.studies):
        raise MeasurementError(
            f"{run.record.model} gave no log-probabilities, so --probe cannot watch it. "
            "Watch it with --study alone."
        )
    yield Event("limit", "The probe is unavailable: the model gave no log-probabilities.")
