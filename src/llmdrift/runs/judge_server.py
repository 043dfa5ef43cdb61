"""Which server a plan's judge is asked on, and with which key.

A key goes only to the server that it was given for. Replies from a server of the user's own go to
the provider of the same API only if the judge's name holds that provider's URL.
"""

from collections.abc import Sequence
from dataclasses import replace

from llmdrift.errors import UsageError
from llmdrift.models import Budget, open_model
from llmdrift.models.http import HttpModel
from llmdrift.models.http.endpoint import split_url
from llmdrift.options import ModelOptions, PlanOptions, ScoringOptions
from llmdrift.runs.sides import Side
from llmdrift.scoring.judges.model_judge import ModelJudge

_SAME_KIND = {"responses": "openai"}
"""One server and one key serve both of OpenAI's APIs."""


def open_judge(
    scoring: ScoringOptions, given: PlanOptions, sides: Sequence[Side], budget: Budget
) -> tuple[ScoringOptions, ModelJudge | None]:
    """The scoring as a run stores it, with the judge's server and key variable; and that judge."""
    if not (spec := scoring.judge):
        return scoring, None
    lender = ModelOptions()
    if isinstance(hosted := open_model(spec), HttpModel):
        # A judge that a run stored stays on its server.
        spec, lender = _placed(spec, given.model, sides, may_move=bool(given.scoring.judge))
        if not (budget.offline or _server(spec) or _server(hosted.spec)):
            _check_no_side_is_private(hosted, sides)
    key = scoring.judge_api_key_env or lender.api_key_env
    connection = ModelOptions(
        header=lender.header,
        concurrency=lender.concurrency,
        timeout=given.model.timeout or lender.timeout,
        retries=lender.retries if given.model.retries is None else given.model.retries,
    )
    judge = ModelJudge(spec, key, budget, scoring.judge_max_tokens, connection)
    return replace(scoring, judge=spec, judge_api_key_env=key), judge


def _placed(
    spec: str, command: ModelOptions, sides: Sequence[Side], may_move: bool
) -> tuple[str, ModelOptions]:
    """The judge, on `--base-url` if it takes that; and the options given for its server."""
    asked = filter(None, (side.opened_model() for side in sides if side.live))
    servers = {_server(model.spec): (_kind(model.spec), model.options) for model in asked}
    if command.base_url:
        name, own_url = split_url(spec)
        moved = f"{name}@{command.base_url}"
        kind, _ = servers.setdefault(_server(open_model(moved).spec), (_kind(spec), command))
        if may_move and not own_url and kind == _kind(spec):
            spec = moved
    server = _server(open_model(spec).spec)
    return spec, servers[server][1] if server and server in servers else ModelOptions()


def _check_no_side_is_private(judge: HttpModel, sides: Sequence[Side]) -> None:
    """For a judge at its provider by default. A run that it has judged before may go on."""
    for side in sides:
        judged_by = side.record.options.get("scoring", {}).get("judge") if side.record else None
        server = _server(side.spec)
        if server and _kind(side.spec) == _kind(judge.spec) and judged_by != judge.spec:
            raise UsageError(
                f"The replies of {side.name} come from another server than the provider's, but "
                f"the judge {judge.spec} names none. Write --judge {judge.spec}@{server} to keep "
                f"them there, or --judge {judge.spec}@{judge.api.default_url} to send them on."
            )


def _kind(spec: str) -> str:
    scheme = spec.partition(":")[0]
    return _SAME_KIND.get(scheme, scheme)


def _server(spec: str) -> str | None:
    """The URL in a model's name. An opened model's has no login, and is None at its provider."""
    return split_url(spec)[1]
