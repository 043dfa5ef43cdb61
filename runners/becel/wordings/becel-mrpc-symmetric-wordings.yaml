extends: _mrpc-wordings.yaml
name: becel-mrpc-symmetric-wordings
description: MRPC. Symmetric inconsistency under four wordings of the prompt.
dataset: becel-mrpc-symmetric
metric: {name: wording_inconsistency, rule: symmetric}
