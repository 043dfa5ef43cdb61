from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Annotated, Any

import typer

from llmdrift.cli.flags import AsJson, ShowSensitive, print_json, with_option_groups
from llmdrift.cli.outputs import DryRun
from llmdrift.detectors.options import DetectorOptions, Selection
from llmdrift.errors import UsageError
from llmdrift.figures import FigureFiles, Table, save_tables
from llmdrift.models.local.launch import is_first
from llmdrift.options import BudgetOptions, ModelOptions
from llmdrift.terminal import printable

command = typer.Typer(
    help="Inspect and extend EvoBench, and run its two strategies.", no_args_is_help=True
)

IntoFamily = Annotated[
    str, typer.Option(metavar="NAME", help="The family to join. A new one gets this as its base.")
]
RepeatOf = Annotated[
    str | None,
    typer.Option(metavar="VERSION", help="A second generation by this version: its noise floor."),
]
Tables = Annotated[
    list[str] | None,
    typer.Option("--table", metavar="FILE", help="Write the table as .csv, .md or .tex."),
]


def _show(result: Mapping[str, Any], as_json: bool, text: str) -> None:
    if not is_first():
        return
    if as_json:
        print_json(result)
    else:
        print(printable(text))


def _show_table(
    result: Mapping[str, Any], as_json: bool, table: Table, files: list[str] | None
) -> None:
    from llmdrift.detectors.render import page

    for path in files or () if is_first() else ():
        save_tables(path, [table])
    _show(result, as_json, page([table], result["notes"]))


def _check(files: list[str] | None) -> None:
    FigureFiles(tuple(files or ())).check()


@command.command("list")
def list_versions(as_json: AsJson = False) -> None:
    """List the families and their versions. Downloads nothing."""
    from llmdrift.detectors.data import inventory

    rows = inventory.list_versions()
    listed = {"versions": rows, "notes": inventory.version_notes()}
    _show_table(listed, as_json, inventory.versions_table(rows), None)


@command.command()
@with_option_groups
def inspect(selection: Selection, table: Tables = None, as_json: AsJson = False) -> None:
    """Report each file's artefacts: what trivial features score, and how much is copied."""
    from llmdrift.detectors.data import inventory

    _check(table)
    report = inventory.inspect_files(replace(selection, family=selection.family or ("all",)))
    _show_table(report, as_json, inventory.files_table(report["files"]), table)


@command.command()
@with_option_groups
def show(
    selection: Selection,
    index: Annotated[int | None, typer.Option(help="The source text's number, from 0.")] = None,
    find: Annotated[str, typer.Option(metavar="TEXT", help="Words of the source text.")] = "",
    show_sensitive: ShowSensitive = False,
    table: Tables = None,
    as_json: AsJson = False,
) -> None:
    """Show one source text beside what each version made of it: the paper's Tables 5 and 6."""
    from llmdrift.detectors.data import inventory

    _check(table)
    source = inventory.side_by_side(selection, index, find, show_sensitive)
    for path in table or ():
        save_tables(path, [inventory.source_table(source)])
    _show(source, as_json, inventory.source_text(source))


@command.command()
@with_option_groups
def add(
    model: Annotated[str, typer.Argument(metavar="MODEL")],
    family: IntoFamily,
    version: Annotated[str, typer.Option(metavar="NAME", help="What to call the new version.")],
    options: ModelOptions,
    caps: BudgetOptions,
    domain: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this domain. Default: all five.")
    ] = None,
    limit: Annotated[int | None, typer.Option(help="Only the first N texts of a domain.")] = None,
    sample: Annotated[
        int | None, typer.Option(help="Only the N texts of a domain that `detect --sample` takes.")
    ] = None,
    repeat_of: RepeatOf = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Add a version by generating it with MODEL, under the paper's prompts.

    A family whose base was imported with a `prompt` column is asked those prompts instead.
    """
    from llmdrift.detectors.data.generate import Generation

    wanted = Selection(
        domain=tuple(domain or ()), limit=limit, sample=sample, seed=options.seed or 0
    )
    generation = Generation(model, family, version, wanted, options, repeat_of)
    if dry_run:
        estimate = generation.estimate(caps)
        _show(estimate, as_json, f"It would take at most {_spending(estimate)}.")
        return
    made = generation.run(caps)
    said = (
        f"Added {made.added} pairs to {made.version} in {made.family}; {made.kept} were stored "
        f"already, and {made.refused} replies were empty or refused. Spent {_spending(made.spent)}."
    )
    _show(asdict(made), as_json, said)


def _spending(spent: Mapping[str, Any]) -> str:
    tokens = spent["prompt_tokens"] + spent["reply_tokens"]
    cost = "" if spent["cost"] is None else f", at a cost of {spent['cost']:.4g}"
    return f"{spent['requests']:,} requests and {tokens:,} tokens{cost}"


@command.command("import")
def import_texts(
    table: Annotated[str, typer.Argument(metavar="FILE")],
    family: IntoFamily,
    version: Annotated[str | None, typer.Option(metavar="NAME", help="For every row.")] = None,
    domain: Annotated[str | None, typer.Option(metavar="NAME", help="For every row.")] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Only the first N rows of each version and domain.")
    ] = None,
    repeat_of: RepeatOf = None,
    as_json: AsJson = False,
) -> None:
    """Add your own texts, from a table.

    Its columns are `human` and `machine`, and optionally `version`, `domain`, `index` and
    `prompt`. A file of HC3 is read as it is.
    """
    from llmdrift.detectors.data import importing

    counts = importing.import_texts(table, family, version, domain, limit, repeat_of)
    said = "\n".join(f"Added {name} to {family}: {pairs} pairs." for name, pairs in counts.items())
    _show({"family": family, "versions": counts}, as_json, said)


@command.command("family")
def declare_family(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    base: Annotated[str, typer.Option(metavar="VERSION", help="The version to measure from.")],
    later: Annotated[list[str], typer.Option(metavar="VERSION", help="A version after it.")],
    pathway: Annotated[str, typer.Option(help="update, fine-tuning or pruning.")] = "update",
) -> None:
    """Declare a family of your own, from published versions or yours."""
    from llmdrift.detectors.data import families

    families.declare_family(name, [base, *later], pathway)
    print(f"Declared {name}. Score it with: llmdrift detect --family {name}")


@command.command()
def remove(
    version: Annotated[str | None, typer.Option(metavar="NAME", help="Delete its texts.")] = None,
    family: Annotated[
        str | None, typer.Option(metavar="NAME", help="Forget the grouping, and keep the texts.")
    ] = None,
) -> None:
    """Remove a version or a family of your own."""
    from llmdrift.detectors.data import families

    if version is not None and family is None:
        families.remove_version(version)
    elif family is not None and version is None:
        families.remove_family(family)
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
    table: Tables = None,
    as_json: AsJson = False,
) -> None:
    """Compare a scorer with pruned ones: the paper's Table 3."""
    from llmdrift.detectors.strategies import pruned_scorer

    given = (detector or (), pruned or (), sparsity or ())
    _check(table)
    result = pruned_scorer.compare_scorers(selection, options, *given)
    _show_table(result, as_json, pruned_scorer.as_table(result), table)


@command.command()
@with_option_groups
def train(
    selection: Selection,
    options: DetectorOptions,
    detector: Annotated[
        str, typer.Option(metavar="NAME", help="One that trains, such as roberta-retrained.")
    ] = "text-fluoroscopy",
    first: Annotated[
        str | None,
        typer.Option(
            "--first-version",
            metavar="VERSION",
            help="The original data as the first version rewrote it. Default: the family's base.",
        ),
    ] = None,
    table: Tables = None,
    as_json: AsJson = False,
) -> None:
    """Train with and without a family's first version: the paper's Table 4.

    Here --train-family is the original training data, by default that of fine-tuning.
    """
    from llmdrift.detectors.strategies import first_version

    _check(table)
    result = first_version.compare_training(selection, options, detector, first)
    _show_table(result, as_json, first_version.as_table(result), table)
