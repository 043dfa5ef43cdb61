"""Turns a MODEL string into a back end."""

from llmdrift.errors import UsageError, suggest
from llmdrift.models import backends
from llmdrift.models.base import Model
from llmdrift.options import ModelOptions
from llmdrift.registry import Registry, modules_that_set, subclass_of

MODELS: Registry[type[Model]] = Registry(
    "models",
    "kind of model",
    modules_that_set(backends, "MODEL"),
    "a subclass of llmdrift.models.Model",
    subclass_of(Model),
)


def schemes() -> list[str]:
    return MODELS.names()


def model_class(scheme: str) -> type[Model]:
    return MODELS.get(scheme)


def open_model(spec: str, options: ModelOptions | None = None) -> Model:
    scheme, colon, target = spec.partition(":")
    if not colon or scheme not in MODELS:
        shown = scheme.partition("@")[0]  # what follows may hold a key
        raise UsageError(
            f"'{shown}' is not a kind of model. Write KIND:NAME, as in openai:gpt-4o, "
            "hf:HuggingFaceTB/SmolLM2-135M-Instruct, file:replies.csv or run:LABEL. "
            + suggest(shown, [*schemes(), "run"])
        )
    if not target:
        raise UsageError(f"'{spec}' names no model. Add the name after the colon.")
    return model_class(scheme)(target, options or ModelOptions())
