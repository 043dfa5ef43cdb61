"""How a model is asked."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from llmdrift.options.group import OptionGroup, option


@dataclass(frozen=True)
class ModelOptions(OptionGroup):
    """How a model is asked. In a comparison, each can be set for one side."""

    system: str | None = option(None, "System prompt.")
    temperature: float | None = option(None, "Overrides the study's; 0 is greedy.", at_least=0)
    max_tokens: int | None = option(None, "Token limit of a reply.", at_least=1)
    seed: int | None = option(None, "Seeds sampling, the asking order and tests.", at_least=0)
    extra: Mapping[str, Any] | None = option(None, "More request fields.", metavar="JSON")
    base_url: str | None = option(None, "Server of an openai: model.", metavar="URL")
    api_key_env: str | None = option(None, "Variable that holds its key.", metavar="VARIABLE")
    concurrency: int | None = option(None, "Most requests in flight.", at_least=1)
    timeout: float | None = option(None, "Seconds to wait for one reply.", above=0)
    retries: int | None = option(None, "Most retries of one request.", at_least=0)
    batch_size: int | None = option(None, "Most rows at once in an hf: model.", at_least=1)
    device: str | None = option(None, "cpu, cuda, cuda:N or mps. Default: the best present.")
    dtype: str | None = option(
        None, "Default: float32 on a CPU.", choices=("float32", "float16", "bfloat16")
    )
    label_map: Mapping[str, Any] | None = option(
        None, 'A classifier\'s classes: {"LABEL_0": "entailment"}.', metavar="JSON"
    )
