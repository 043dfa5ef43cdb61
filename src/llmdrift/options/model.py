"""How a model is asked."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from llmdrift.options.credentials import concealed, concealed_headers
from llmdrift.options.group import OptionGroup, option

_HOSTED, _LOCAL, _FILE = "Hosted models", "Local models (hf:)", "Tables of replies (file:)"


@dataclass(frozen=True)
class ModelOptions(OptionGroup):
    """How a model is asked. In a comparison, each can be set for one side."""

    topic = "Generation"

    system: str | None = option(None, "System prompt.")
    temperature: float | None = option(None, "Overrides the study's; 0 is greedy.", at_least=0)
    max_tokens: int | None = option(None, "Token limit of a reply.", at_least=1)
    seed: int | None = option(None, "Seeds sampling, the asking order and tests.", at_least=0)
    extra: Mapping[str, Any] | None = option(None, "More request fields.", metavar="JSON")
    base_url: str | None = option(None, "Server of a hosted model.", metavar="URL", topic=_HOSTED)
    api_key_env: str | None = option(
        None, "Variable that holds its key.", metavar="VARIABLE", topic=_HOSTED
    )
    concurrency: int | None = option(None, "Most requests in flight.", at_least=1, topic=_HOSTED)
    timeout: float | None = option(
        None, "How long to wait for one reply.", metavar="SECONDS", above=0, topic=_HOSTED
    )
    retries: int | None = option(None, "Most retries of one request.", at_least=0, topic=_HOSTED)
    batch_size: int | None = option(
        None, "Most sequences generated at once.", at_least=1, topic=_LOCAL
    )
    device: str | None = option(
        None,
        "cpu, cuda, cuda:N, mps, or auto for all GPUs. Default: the best present.",
        metavar="DEVICE",
        topic=_LOCAL,
    )
    dtype: str | None = option(
        None,
        "The weights' precision; float32 on a CPU by default.",
        choices=("float32", "float16", "bfloat16"),
        topic=_LOCAL,
    )
    label_map: Mapping[str, Any] | None = option(
        None, 'A classifier\'s classes: {"LABEL_0": "entailment"}.', metavar="JSON", topic=_LOCAL
    )
    header: tuple[str, ...] = option(
        (),
        "One more HTTP header: 'Name: value' or 'Name: ${VARIABLE}'.",
        metavar="HEADER",
        also="Mapping[str, str]",
        topic=_HOSTED,
    )
    batch: bool = option(False, "Send the requests as jobs of OpenAI's Batch API.", topic=_HOSTED)
    reply_column: str | None = option(
        None,
        "The column of replies, or a path such as choices[0].text.",
        metavar="PATH",
        topic=_FILE,
    )
    encoding: str | None = option(
        None,
        "Encoding of a file that is not UTF-8, such as cp1251 or gbk.",
        metavar="NAME",
        topic=_FILE,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        header: Any = self.header or ()
        if isinstance(header, Mapping):
            header = [f"{name}: {value}" for name, value in header.items()]
        lines = [header] if isinstance(header, str) else header
        object.__setattr__(self, "header", concealed_headers(lines))
        object.__setattr__(self, "extra", concealed(self.extra))

    def storable(self) -> Self:
        """What a run record keeps. The server is in the model's spec, without its login."""
        names_a_variable = (self.api_key_env or "") in os.environ  # not the key itself
        return replace(
            self, base_url=None, api_key_env=self.api_key_env if names_a_variable else None
        )
