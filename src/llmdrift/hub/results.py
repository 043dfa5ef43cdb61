"""Runs to and from a results dataset: one exported run in each file under `runs/`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from llmdrift.errors import LlmdriftError, UsageError
from llmdrift.hub.client import Hub, HubRepo, NotAllowed, Unreachable
from llmdrift.hub.pushing import Publisher
from llmdrift.hub.repo import Changes, Report, check_name, digest, front_matter
from llmdrift.hub.sharing import Sharing, objection_to_studies
from llmdrift.hub.submission import check_size, read_submission
from llmdrift.logs import export_run
from llmdrift.store import PULLED, RunRecord, Store, open_store

_FOLDER = "runs/"
_CARD = """# llmdrift results

Each file in `runs/` is one run of llmdrift: a model, its studies with their items and
settings, and its raw replies. There are no scores: whoever pulls a run computes them.

```console
$ llmdrift hub pull-runs --repo {repo}
$ llmdrift report
```

## Submit a run

```console
$ llmdrift run MODEL --study primes
$ llmdrift hub push-runs latest --repo {repo} --create-pr
```

A run is validated when it is sent and again when it is pulled. That cannot prove that the named
model wrote the replies. Items keep the licences of their datasets, and replies are not moderated.
"""


def results_repo(namespace: str | None, repo: str | None) -> str:
    """`--repo OWNER/NAME`, or the namespace's `results`, or its repo of another name."""
    owner, _, name = (repo or "results").rpartition("/")
    if not (owner or namespace) or (owner and namespace and owner != namespace):
        raise UsageError("Name the results dataset with --namespace OWNER, or --repo OWNER/NAME.")
    return f"{check_name(owner or namespace or '', 'The owner')}/{check_name(name, '--repo')}"


def push_runs(
    publisher: Publisher, name: str, runs: Sequence[str], as_pull_request: bool = False
) -> list[Report]:
    """Uploads all new runs in one commit. A withheld or invalid run does not stop the others."""
    with open_store() as store:
        records = {record.id: record for record in map(store.find_run, runs)}
    repo = publisher.open(name, "dataset")
    if as_pull_request and not repo.exists and not publisher.dry_run:
        raise _missing(name)
    files: dict[str, bytes] = {}
    reports = [_staged(record, publisher.sharing, repo, files) for record in records.values()]
    if not files or publisher.dry_run:
        return reports
    message = "Add 1 run" if len(files) == 1 else f"Add {len(files)} runs"
    if "README.md" not in repo.paths and not as_pull_request:
        metadata = {"pretty_name": "llmdrift results", "tags": ["llmdrift"], "viewer": False}
        files["README.md"] = (front_matter(metadata) + _CARD.format(repo=name)).encode()
    try:
        url = repo.commit(Changes(files), message, publisher.private, as_pull_request)
    except NotAllowed as error:
        hint = "" if as_pull_request else " To submit to someone else's dataset, add --create-pr."
        raise NotAllowed(f"{error}{hint}") from None
    return [replace(r, status="proposed", detail=url) if url and r.written else r for r in reports]


def _staged(record: RunRecord, sharing: Sharing, repo: HubRepo, files: dict[str, bytes]) -> Report:
    with open_store() as store:
        specs = [store.spec(part) for part in store.parts(record.id)]
    if objection := objection_to_studies(specs, sharing, record.model.startswith("recorded:")):
        return Report(record.id, "run", "withheld", objection, exit_status=UsageError.exit_status)
    if record.options.get(PULLED, {}).get("repo") == repo.name:
        return Report(record.id, "run", "unchanged", "It was pulled from there.")
    try:
        data = _exported(record, validate=True)
    except LlmdriftError as error:
        return Report.failure(record.id, "run", error, "rejected")
    path = f"{_FOLDER}{_run_id(data)}.jsonl"
    if path in files or (path in repo.paths and repo.holds(path, data)):
        return Report(record.id, "run", "unchanged")
    files[path] = data
    return Report(record.id, "run", "added", written=[path])


def pull_runs(name: str, revision: str | None = None, dry_run: bool = False) -> Iterator[Report]:
    """Stores each valid run that the store lacks. An invalid run does not stop the others."""
    repo = Hub().open(name, "dataset", revision)
    if not repo.exists:
        raise _missing(name)
    with open_store() as store:
        origins = {stored.id: stored.options.get(PULLED) for stored in store.runs()}
        for path in sorted(path for path in repo.paths if path.startswith(_FOLDER)):
            origin = {"repo": name, "path": path, "blob": repo.paths[path].blob_id}
            if known := next((run for run, source in origins.items() if source == origin), None):
                yield Report(path, "run", "unchanged", f"run:{known}")
                continue
            try:
                yield _pulled(store, repo, origin, dry_run)
            except (NotAllowed, Unreachable):
                raise
            except LlmdriftError as error:
                status = "rejected" if isinstance(error, UsageError) else "failed"
                yield Report.failure(path, "run", error, status)


def _pulled(store: Store, repo: HubRepo, origin: dict[str, str], dry_run: bool) -> Report:
    path = origin["path"]
    if not path.endswith(".jsonl"):
        raise UsageError("Its name does not end in .jsonl. `llmdrift export` writes such a file.")
    check_size(repo.paths[path].size)
    with repo.downloaded(path) as file:
        try:
            record, parts = read_submission(file)
        except UsageError as error:
            raise UsageError(str(error).replace(str(file), path)) from None
        run = _run_id(file.read_bytes())
    if copy := _stored_copy(store, record, run):
        return Report(path, "run", "unchanged", f"run:{copy.id}")
    # Under its bare label, a stranger's run would stand in for the user's `run:baseline`.
    label = record.label and f"{repo.name.partition('/')[0]}/{record.label}"
    if not dry_run:
        options = {**record.options, PULLED: origin}
        store.add_run(replace(record, id=run, label=label, options=options), parts)
    studies = ", ".join(study.name for study, _, _ in parts)
    return Report(path, "run", "added", f"run:{run}, {record.model} on {studies}")


def _stored_copy(store: Store, record: RunRecord, run: str) -> RunRecord | None:
    """The same run, pulled before or pushed from this store."""
    alike = [r for r in store.runs() if (r.model, r.created) == (record.model, record.created)]
    return next((r for r in alike if r.id == run or _run_id(_exported(r)) == run), None)


def _exported(record: RunRecord, validate: bool = False) -> bytes:
    with TemporaryDirectory() as folder:
        export_run(record.id, path := Path(folder, "run.jsonl"))
        if validate:
            check_size(path.stat().st_size)
            read_submission(path)
        return path.read_bytes()


def _run_id(exported: bytes) -> str:
    return f"hub-{digest(exported)[:16]}"


def _missing(name: str) -> UsageError:
    return UsageError(
        f"There is no dataset {name} on the Hub. Check the name; a private one needs a token that "
        "may read it (`hf auth login`, or HF_TOKEN)."
    )
