"""`hf:REPO[@REVISION]` and `hf:FOLDER`: a transformers model in this process.

`model` is the back end, and imports torch only once there is something to answer. It feeds one of
four batchers: `packed` for the common causal architectures, `padded` for other generators,
`likelihood` for continuations, and `classifier`. `prompts` renders a request, and `responses` reads
what was written. `pool` shares the work with the other processes of an `accelerate launch`.
"""

from llmdrift.models.backends.hf.model import LocalModel

__all__ = ["MODEL", "LocalModel"]

MODEL = LocalModel
