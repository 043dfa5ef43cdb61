"""`hf:REPO[@REVISION]` and `hf:FOLDER`: a transformers model in this process.

`model` is the back end, and imports torch only once there is something to answer. It feeds one of
three batchers: `packed` for the common causal architectures, `padded` for other generators, and
`classifier`. `pool` shares the work with the other processes of an `accelerate launch`.
"""

from llmdrift.models.backends.hf.model import LocalModel

MODEL = LocalModel
