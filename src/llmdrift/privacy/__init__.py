"""What each audience may see. Documents and `--json` are built through it.

`--items`, `export` and the results in Python are the data itself, and are never filtered.
"""

from llmdrift.privacy.exceptions import withholding
from llmdrift.privacy.names import distinct_names, public_name
from llmdrift.privacy.policy import Audience, Privacy
from llmdrift.privacy.study_filter import SENSITIVE_ITEMS, StudyFilter

__all__ = [
    "SENSITIVE_ITEMS",
    "Audience",
    "Privacy",
    "StudyFilter",
    "distinct_names",
    "public_name",
    "withholding",
]
