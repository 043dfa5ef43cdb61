extends: _mrpc-wordings.yaml
name: becel-mrpc-semantic-wordings
description: MRPC. Semantic inconsistency under four wordings of the prompt.
dataset: becel-mrpc-semantic
metric: {name: wording_inconsistency, rule: semantic}
