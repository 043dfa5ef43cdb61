"""The processes that `accelerate launch` or `torchrun` starts, joined through torch's TCP store.

`group` finds the others and holds a `link` to each. Over those links the `hf:` back end deals out
requests, and detectors run in step through `collective`.
"""

from llmdrift.models.local.launch.collective import from_first, spread
from llmdrift.models.local.launch.group import Group, is_first, joined, size

__all__ = ["Group", "from_first", "is_first", "joined", "size", "spread"]
