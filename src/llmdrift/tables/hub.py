"""Finds and downloads the files behind `hf://datasets/OWNER/NAME[@REVISION][/FILE]`.

The files are then read like any other, since `datasets` would retype `007` and `NA` in a CSV file.
"""

import re
from pathlib import Path
from urllib.parse import parse_qsl, unquote

from llmdrift.errors import LlmdriftError, MeasurementError, UsageError, unknown
from llmdrift.terminal import note

HUB_PREFIX = "hf://"

_LOCATION = re.compile(
    r"hf://(?:datasets/)?(?P<repo>[\w.-]+/[\w.-]+)(?:@(?P<revision>[^/?]+))?"
    r"(?:/(?P<file>[^?]*))?(?:\?(?P<query>.*))?"
)
_SPLITS = ("test", "validation", "train")


def hub_files(location: str) -> list[Path]:
    parts = _parse(location)
    query = dict(parse_qsl(parts["query"] or ""))
    if wrong := query.keys() - {"config", "split"}:
        raise unknown(f"setting in {location}", min(wrong), ["config", "split"])
    try:
        if parts["file"]:
            return [_download(parts)]
        return [_download(_parse(file)) for file in _split_files(parts, query)]
    except LlmdriftError:
        raise
    except Exception as error:  # the Hub's clients raise errors of many libraries
        raise _explained(location, error) from error


def _parse(location: str) -> re.Match[str]:
    if parts := _LOCATION.fullmatch(location):
        return parts
    raise UsageError(
        f"'{location}' names no dataset. Write hf://datasets/OWNER/NAME, then optionally "
        "@REVISION, and /FILE or ?config=NAME&split=NAME."
    )


def _revision(parts: re.Match[str]) -> str | None:
    return unquote(parts["revision"]) if parts["revision"] else None


def _download(parts: re.Match[str]) -> Path:
    from huggingface_hub import hf_hub_download

    repo, file = parts["repo"], parts["file"]
    return Path(hf_hub_download(repo, file, repo_type="dataset", revision=_revision(parts)))


def _split_files(parts: re.Match[str], query: dict[str, str]) -> list[str]:
    from datasets import load_dataset_builder

    builder = load_dataset_builder(parts["repo"], query.get("config"), revision=_revision(parts))
    files = {str(split): list(names) for split, names in builder.config.data_files.items()}
    split = query.get("split") or next(name for name in (*_SPLITS, *files) if name in files)
    if split not in files:
        raise unknown(f"split of {parts['repo']}", split, files)
    if len(files) > 1 and "split" not in query:
        note(f"{parts['repo']}: reading the split '{split}'. Choose another with ?split=NAME.")
    return files[split]


def _explained(location: str, error: Exception) -> LlmdriftError:
    status = getattr(getattr(error, "response", None), "status_code", None)
    offline = isinstance(error, ConnectionError) or "LocalEntry" in type(error).__name__
    if not offline and (status in (401, 403, 404) or isinstance(error, FileNotFoundError)):
        return UsageError(
            f"Cannot find {location} on the Hub. Check the name; a private or gated dataset needs "
            "`hf auth login`."
        )
    if isinstance(error, ValueError) and not offline:
        return UsageError(f"Cannot use {location}: {error}\nChoose a config with ?config=NAME.")
    return MeasurementError(f"Cannot download {location}: {error}\nCheck the network.")
