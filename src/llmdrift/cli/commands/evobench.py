from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from typing import Annotated, Any

import typer

from llmdrift.cli.flags import AsJson, print_json, with_option_groups
from llmdrift.detectors.options import DetectorOptions, Selection
from llmdrift.errors import UsageError
from llmdrift.models.local.launch import is_first
from llmdrift.options import ModelOptions
from llmdrift.terminal import printable

command = typer.Typer(
    help="Inspect and extend EvoBench, and run its two strategies.", no_args_is_help=True
)

IntoFamily = Annotated[
    str, typer.Option(metavar="NAME", help="The family to join. A new one gets this as its base.")
]


def _show(result: Mapping[str, Any], as_json: bool, as_text: Callable[[Any], str]) -> None:
    if not is_first():
        return
    if as_json:
        print_json(result)
    else:
        print(printable(as_text(result)))


@command.command("list")
def list_versions(as_json: AsJson = False) -> None:
    """List the families and their versions. Downloads nothing."""
    from llmdrift.detectors.data import inventory

    rows = inventory.list_versions()
    _show({"versions": rows}, as_json, lambda _: inventory.versions_text(rows))


@command.command()
@with_option_groups
def inspect(selection: Selection, as_json: AsJson = False) -> None:
    """Report each file's size, the missing files and the identical pairs."""
    from llmdrift.detectors.data import inventory

    report = inventory.inspect_files(replace(selection, family=selection.family or ("all",)))
    _show(report, as_json, inventory.files_text)


@command.command()
@with_option_groups
def add(
    model: Annotated[str, typer.Argument(metavar="MODEL")],
    family: IntoFamily,
    version: Annotated[str, typer.Option(metavar="NAME", help="What to call the new version.")],
    options: ModelOptions,
    domain: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this domain. Default: all five.")
    ] = None,
    limit: Annotated[int | None, typer.Option(help="Only the first N texts of a domain.")] = None,
    as_json: AsJson = False,
) -> None:
    """Add a version by generating it with MODEL, under the paper's prompts."""
    from llmdrift.detectors.data.generate import generate_version

    made = generate_version(model, family, version, tuple(domain or ()), limit, options)
    said = (
        f"Added {made.added} pairs to {made.version} in {made.family}; {made.kept} were stored "
        f"already, and {made.refused} replies were empty or refused."
    )
    _show(asdict(made), as_json, lambda _: said)


@command.command("import")
def import_texts(
    table: Annotated[str, typer.Argument(metavar="FILE")],
    family: IntoFamily,
    version: Annotated[str | None, typer.Option(metavar="NAME", help="For every row.")] = None,
    domain: Annotated[str | None, typer.Option(metavar="NAME", help="For every row.")] = None,
    as_json: AsJson = False,
) -> None:
    """Add your own texts, from a table.

    Its columns are `human` and `machine`, and optionally `version`, `domain` and `index`.
    """
    from llmdrift.detectors.data import editing

    counts = editing.import_texts(table, family, version, domain)
    said = "\n".join(f"Added {name} to {family}: {pairs} pairs." for name, pairs in counts.items())
    _show({"family": family, "versions": counts}, as_json, lambda _: said)


@command.command("family")
def declare_family(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    base: Annotated[str, typer.Option(metavar="VERSION", help="The version to measure from.")],
    later: Annotated[list[str], typer.Option(metavar="VERSION", help="A version after it.")],
    pathway: Annotated[str, typer.Option(help="update, fine-tuning or pruning.")] = "update",
) -> None:
    """Declare a family of your own, from published versions or yours."""
    from llmdrift.detectors.data import editing

    editing.declare_family(name, [base, *later], pathway)
    print(f"Declared {name}. Score it with: llmdrift detect --family {name}")


@command.command()
def remove(
    version: Annotated[str | None, typer.Option(metavar="NAME", help="Delete its texts.")] = None,
    family: Annotated[
        str | None, typer.Option(metavar="NAME", help="Forget the grouping, and keep the texts.")
    ] = None,
) -> None:
    """Remove a version or a family of your own."""
    from llmdrift.detectors.data import editing

    if version is not None and family is None:
        editing.remove_version(version)
    elif family is not None and version is None:
        editing.remove_family(family)
    else:
        raise UsageError("Name either a --version or a --family to remove.")
    print(f"Removed {version or family}.")


@command.command()
@with_option_groups
def prune(
    selection: Selection,
    options: DetectorOptions,
    pruned: Annotated[
        list[str] | None, typer.Option(metavar="hf:REPO", help="A pruned checkpoint to compare.")
    ] = None,
    sparsity: Annotated[
        list[float] | None, typer.Option(help="Prune this share of the scorer here. Default: 0.5.")
    ] = None,
    detector: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Default: the paper's five.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Compare a scorer with pruned ones: the paper's Table 3."""
    from llmdrift.detectors.strategies import pruned_scorer

    given = (detector or (), pruned or (), sparsity or ())
    _show(pruned_scorer.compare_scorers(selection, options, *given), as_json, pruned_scorer.as_text)


@command.command()
@with_option_groups
def train(
    selection: Selection,
    options: DetectorOptions,
    detector: Annotated[
        str, typer.Option(metavar="NAME", help="text-fluoroscopy, imbd or fused.")
    ] = "text-fluoroscopy",
    as_json: AsJson = False,
) -> None:
    """Train with and without a family's first version: the paper's Table 4.

    Here --train-family is the original training data, by default that of fine-tuning.
    """
    from llmdrift.detectors.strategies import first_version

    result = first_version.compare_training(selection, options, detector)
    _show(result, as_json, first_version.as_text)
