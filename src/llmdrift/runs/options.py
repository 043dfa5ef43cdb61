"""All the options of a plan, and which of them each side gets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

from llmdrift.options import (
    BudgetOptions,
    GateOptions,
    ModelOptions,
    OptionGroup,
    RunOptions,
    ScoringOptions,
    SideOptions,
    StudyOptions,
    VerdictOptions,
)
from llmdrift.options.side import for_each_candidate


@dataclass(frozen=True)
class PlanOptions:
    study: StudyOptions = field(default_factory=StudyOptions)
    scoring: ScoringOptions = field(default_factory=ScoringOptions)
    model: ModelOptions = field(default_factory=ModelOptions)
    run: RunOptions = field(default_factory=RunOptions)
    budget: BudgetOptions = field(default_factory=BudgetOptions)
    verdict: VerdictOptions = field(default_factory=VerdictOptions)
    gate: GateOptions = field(default_factory=GateOptions)
    baseline: SideOptions = field(default_factory=SideOptions)
    candidate: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """By field of `SideOptions`: one value for all candidates, or one for each."""


class Role(NamedTuple):
    """A side's place in a comparison. A model that runs alone has the empty role."""

    side: str = ""
    position: int = 0
    """From 1, among several candidates."""

    @property
    def words(self) -> list[str]:
        return [str(word) for word in self if word]


class SideSetup(NamedTuple):
    role: Role
    model: int
    """An index into the plan's models. Several candidates may use one model."""
    options: ModelOptions
    own: SideOptions
    """What was given for this side alone, such as its template and prices."""
    variant: str = ""
    """Tells the side from other candidates with the same model, as in `system 2`."""


def side_setups(models: Sequence[object], options: PlanOptions) -> list[SideSetup]:
    """`models` and the result begin with the baseline."""
    candidates = len(models) - 1
    if not candidates:
        return [SideSetup(Role(), 0, options.model, SideOptions())]
    setups = [SideSetup(Role("baseline"), 0, _merged(options, options.baseline), options.baseline)]
    given = for_each_candidate(options.candidate, candidates)
    indexed = [(1 + at % candidates, own) for at, own in enumerate(given)]
    for position, (model, own) in enumerate(indexed, start=1):
        role = Role("candidate", position if len(given) > 1 else 0)
        same_model = [other for at, other in indexed if models[at] == models[model]]
        variant = f"{_varied_option(same_model)} {position}" if len(same_model) > 1 else ""
        setups.append(SideSetup(role, model, _merged(options, own), own, variant))
    return setups


def given_options(options: OptionGroup) -> dict[str, Any]:
    """The options that differ from their defaults."""
    values = ((declared, getattr(options, declared.name)) for declared in fields(options))
    return {declared.name: value for declared, value in values if value != declared.default}


def _merged(options: PlanOptions, own: SideOptions) -> ModelOptions:
    given = {name: v for name, v in given_options(own).items() if hasattr(options.model, name)}
    given["header"] = (*options.model.header, *own.header)
    return replace(options.model, **given)


def _varied_option(sides: Sequence[SideOptions]) -> str:
    """Only the option's name, as its value may be long or private."""
    names = (declared.name for declared in fields(SideOptions))
    varied = (name for name in names if len({repr(getattr(side, name)) for side in sides}) > 1)
    return next(varied, "candidate").replace("_", " ")
