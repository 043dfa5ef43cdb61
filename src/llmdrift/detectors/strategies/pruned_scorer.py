"""The first strategy: score with a pruned model. Gives the layout of the paper's Table 3."""

import hashlib
import json
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from llmdrift.detectors import render
from llmdrift.detectors.api import named
from llmdrift.detectors.benchmark import benchmark
from llmdrift.detectors.data.pairs import TextFile
from llmdrift.detectors.data.split import unseen
from llmdrift.detectors.detector import PRESETS
from llmdrift.detectors.engine.context import DetectorContext
from llmdrift.detectors.estimates import Estimate, difference, estimates_by_family, mean, reported
from llmdrift.detectors.options import DetectorOptions, Selection
from llmdrift.detectors.scoring import reconstruction_note, score_files, training_for
from llmdrift.detectors.strategies import AVERAGE, later_files
from llmdrift.errors import UsageError
from llmdrift.figures import Cell, Number, Table
from llmdrift.files import home
from llmdrift.models.local.checkpoint import Checkpoint
from llmdrift.models.local.loading import load_config, quiet
from llmdrift.terminal import note

DETECTORS = ("likelihood", "rank", "logrank", "entropy", "fast-detectgpt")
SPARSITY = 0.5
PAPER_SCORER = "hf:meta-llama/Llama-2-7b-hf"
PAPER_PRUNED = ("hf:princeton-nlp/Sheared-LLaMA-1.3B", "hf:princeton-nlp/Sheared-LLaMA-2.7B")

Column = dict[tuple[str, str], Estimate | None]
"""Mean AUROC over the later versions, by group of families and detector."""


def compare_scorers(
    selection: Selection,
    options: DetectorOptions,
    detectors: Sequence[str] = (),
    pruned: Sequence[str] = (),
    sparsities: Sequence[float] = (),
) -> dict[str, Any]:
    """`pruned` names checkpoints; each of `sparsities` prunes the scorer here."""
    if not all(0 < share < 1 for share in sparsities):
        raise UsageError("--sparsity is the share of weights to remove: above 0 and below 1.")
    if not (pruned or sparsities):
        paper = options.preset == "paper" and options.scorer is None
        pruned, sparsities = PAPER_PRUNED if paper else (), [SPARSITY]
    default = PAPER_SCORER if options.preset == "paper" else PRESETS["laptop"]["scorer"]
    baseline = options.scorer or default
    # Equations 5 to 7 sample from the scorer itself, whatever the preset.
    options = replace(options, scorer=baseline, preset="laptop")
    scorers = {scorer: scorer for scorer in (baseline, *pruned)}
    names = detectors or DETECTORS
    _check(names, scorers)
    families = selection.family or benchmark().defaults["pruned_scorer"]
    files, notes = later_files(replace(selection, family=families))
    if sparsities:
        calibration = training_for(files, options, selection).pairs
        files = unseen(files, calibration)
        texts = list({pair.source: pair.human for pair in calibration}.values())
        scorers |= {f"wanda {share:.0%}": wanda(options, texts, share) for share in sparsities}
    columns = {
        label: _column(names, files, replace(options, scorer=spec), selection)
        for label, spec in scorers.items()
    }
    rows = [
        {
            "group": group,
            "detector": detector,
            "scorer": label,
            **reported("auroc", column[group, detector]),
            **reported("change", difference(column[group, detector], before), "change_ci"),
        }
        for (group, detector), before in columns[baseline].items()
        for label, column in columns.items()
    ]
    pairs = sum(len(file.pairs) for file in files)
    notes += [
        reconstruction_note(name) for name, method in named(names).items() if method.reconstruction
    ]
    return {"scorers": scorers, "n": pairs, "rows": rows, "notes": notes}


def _check(specs: Sequence[str], scorers: Iterable[str]) -> None:
    for scorer in scorers:
        Checkpoint.for_logits(scorer)
    for name, detector in named(specs).items():
        if "scorer" not in detector.uses:
            raise UsageError(f"{name} has no scoring model to prune. Name a zero-shot --detector.")


def _column(
    specs: Sequence[str], files: Sequence[TextFile], options: DetectorOptions, selection: Selection
) -> Column:
    groups: dict[str, dict[str, Estimate | None]] = {}
    for scored in score_files(named(specs), files, options, selection):
        estimates = estimates_by_family(scored, options.seed)
        means = {
            family: estimated.mean_auroc(estimated.later) for family, estimated in estimates.items()
        }
        for group, estimate in (means | {" and ".join(means): mean(means.values())}).items():
            groups.setdefault(group, {})[scored.detector] = estimate
    return {
        (group, detector): estimate
        for group, rows in groups.items()
        for detector, estimate in (rows | {AVERAGE: mean(rows.values())}).items()
    }


def wanda(options: DetectorOptions, calibration: Sequence[str], sparsity: float) -> str:
    """The scorer, pruned and saved under `LLMDRIFT_HOME`, as a name that `--scorer` takes."""
    context = DetectorContext(options)
    load_config(context.checkpoint("scorer"))  # so that its revision is known
    recipe = json.dumps([context.identity("scorer"), context.dtype, sparsity, calibration])
    folder = home() / "pruned" / hashlib.sha256(recipe.encode()).hexdigest()[:16]
    folder.parent.mkdir(exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            note(f"Pruning {options.scorer} to {sparsity:.0%} sparsity")
            _prune_into(folder, context, calibration, sparsity)
    return f"hf:{folder.resolve()}"


def _prune_into(
    folder: Path, context: DetectorContext, calibration: Sequence[str], sparsity: float
) -> None:
    from llmdrift.detectors.engine.wanda import calibration_batch, prune

    model, tokenizer = context.fresh_model("scorer"), context.tokenizer("scorer")
    prune(model, calibration_batch(tokenizer, calibration), sparsity)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch, quiet():
        for part in (model, tokenizer):
            part.save_pretrained(Path(scratch, "model"))
        Path(scratch, "model").rename(folder)


def as_table(result: Mapping[str, Any]) -> Table:
    baseline, *others = result["scorers"]
    lines: dict[tuple[str, str], list[Cell]] = {}
    for row in result["rows"]:
        line = lines.setdefault((row["group"], row["detector"]), [row["group"], row["detector"]])
        line.append(Number(row["auroc"]))
        if row["scorer"] != baseline:
            line.append(render.points(row["change"], row["change_ci"]))
    header = ["versions", "detector", baseline]
    for number, label in enumerate(others, 1):
        header += [label, f"change {number}, points" if len(others) > 1 else "change, points"]
    title = f"Mean AUROC on later versions, by scoring model ({result['n']:,} pairs)"
    saved = [f"{label} is {spec}" for label, spec in result["scorers"].items() if label != spec]
    return Table(title, header, list(lines.values()), "; ".join(saved))
