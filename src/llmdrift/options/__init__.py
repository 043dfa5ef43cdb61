"""Every option of `run`, `compare` and `watch`, declared once.

A field `max_tokens` is the flag `--max-tokens` and the Python keyword `max_tokens`. After changing
one, run `make reference`, which writes the keywords' types to `keywords.py`.
"""

from llmdrift.options.group import OptionGroup, flag_of, option
from llmdrift.options.model import ModelOptions
from llmdrift.options.plan import PlanOptions, SideOptions
from llmdrift.options.run import BudgetOptions, RunOptions
from llmdrift.options.scoring import ScoringOptions
from llmdrift.options.study import StudyOptions
from llmdrift.options.verdict import GateOptions, VerdictOptions
from llmdrift.options.watch import WatchOptions

__all__ = [
    "BudgetOptions",
    "GateOptions",
    "ModelOptions",
    "OptionGroup",
    "PlanOptions",
    "RunOptions",
    "ScoringOptions",
    "SideOptions",
    "StudyOptions",
    "VerdictOptions",
    "WatchOptions",
    "flag_of",
    "option",
]
