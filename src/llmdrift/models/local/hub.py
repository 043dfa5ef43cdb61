"""Gets a checkpoint's files from the Hub, and says why one could not be had or loaded."""

from collections.abc import Iterator
from pathlib import Path

from llmdrift.errors import LlmdriftError, MeasurementError, UsageError
from llmdrift.models.local.batching import is_out_of_memory


def answers(repo: str) -> bool:
    """With no network, transformers would retry for most of a minute before using its cache."""
    from huggingface_hub import HfApi, errors

    try:
        HfApi().model_info(repo, timeout=10)
    except Exception as error:  # the classes of a failed connection vary with the HTTP client
        return isinstance(error, errors.HfHubHTTPError)
    return True


def cached(repo: str, revision: str | None, name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(repo, name, revision=revision)
    return Path(found) if isinstance(found, str) else None


def download(repo: str, revision: str | None, name: str) -> Path | None:
    """None if it cannot be had. If the model needs it, loading will say why."""
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repo, name, revision=revision))
    except Exception:  # the classes of a failed connection vary with the HTTP client
        return cached(repo, revision, name)


def explain(source: str, revision: str | None, error: Exception) -> LlmdriftError:
    from huggingface_hub import errors as hub

    name = f"{source}@{revision}" if revision else source
    causes = list(_chain(error))
    statuses = {getattr(getattr(cause, "response", None), "status_code", 0) for cause in causes}

    def caused_by(*kinds: type[BaseException]) -> bool:
        return any(isinstance(cause, kinds) for cause in causes)

    if caused_by(hub.RevisionNotFoundError):
        return UsageError(
            f"{source} has no revision '{revision}'. Name one of its branches, tags or commits."
        )
    if caused_by(hub.RepositoryNotFoundError) or statuses & {401, 403}:
        return UsageError(
            f"'{name}' is not a folder, and the Hub has no such model that you may read. "
            "Check the name. For a private or gated model, run `hf auth login`."
        )
    if caused_by(hub.LocalEntryNotFoundError, hub.OfflineModeIsEnabled, ConnectionError):
        return MeasurementError(
            f"{name} is not in the cache, and the Hub did not serve it. Check the name and "
            "the connection (with HF_HUB_OFFLINE unset), or name a folder."
        )
    if "trust_remote_code" in str(error):
        return UsageError(
            f"hf:{name} needs code from its own repository, which llmdrift never runs. "
            "Serve it and use openai:, or load it yourself behind py:module:function."
        )
    reason = str(error).strip().partition("\n")[0] or type(error).__name__
    no_room = is_out_of_memory(error) or "no space left" in reason.lower()
    return (MeasurementError if no_room else UsageError)(f"Cannot load hf:{name}: {reason}")


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
