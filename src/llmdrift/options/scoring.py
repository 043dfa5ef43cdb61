"""How replies become scores."""

from dataclasses import dataclass
from typing import Literal

from llmdrift.callables import NamedFunction
from llmdrift.options.group import OptionGroup, option
from llmdrift.records import Scoring

_FUNCTION = "Callable[..., Any]"


@dataclass(frozen=True)
class ScoringOptions(OptionGroup):
    """How replies become scores. Changing these never costs a request to the model under test."""

    topic = "Scoring"

    scoring: Scoring = option(
        "default", "Read replies carefully, or by the paper's rule.", choices=("default", "paper")
    )
    reader: str | None = option(
        None,
        "short-answer, exact, number[:TOLERANCE], math, choice, yes-no, json, tool-calls, refusal, "
        "judge, regex:PATTERN or py:module:function.",
        also=_FUNCTION,
    )
    judge: str | None = option(
        None, "A model that judges replies.", metavar="MODEL", also=_FUNCTION
    )
    judge_api_key_env: str | None = option(None, "The judge's key variable.", metavar="VARIABLE")
    better: Literal["higher", "lower", "neither"] | None = option(
        None, "Which way is an improvement.", choices=("higher", "lower", "neither")
    )
    sandbox: str = option(
        "auto", "Where model-written code runs.", choices=("auto", "docker", "bubblewrap", "bwrap")
    )
    metric: str | None = option(
        None,
        "py:module:function, evaluate:NAME-OR-FOLDER, preference, rubric[:TEXT], "
        "faithfulness[:COLUMN], divergence, log-likelihood, seconds, reply_tokens or cost.",
        also=_FUNCTION,
    )
    judge_max_tokens: int | None = option(
        None, "The judge's token limit. Default: 2048.", at_least=1
    )

    def __post_init__(self) -> None:
        for option_name in ("reader", "judge", "metric"):
            if callable(function := getattr(self, option_name)):
                object.__setattr__(self, option_name, NamedFunction.of(function))
        super().__post_init__()
