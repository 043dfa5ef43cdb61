"""What each output may show. Every output asks here, and draws only what it is given back.

`--items`, `export` and the results in Python are the data itself, and are never filtered.
"""

from llmdrift.privacy.names import distinct_names, public_name, without_places
from llmdrift.privacy.policy import SENSITIVE, Audience, Privacy
from llmdrift.privacy.results import ShownComparison, shown, shown_all, shown_run

__all__ = [
    "SENSITIVE",
    "Audience",
    "Privacy",
    "ShownComparison",
    "distinct_names",
    "public_name",
    "shown",
    "shown_all",
    "shown_run",
    "without_places",
]
