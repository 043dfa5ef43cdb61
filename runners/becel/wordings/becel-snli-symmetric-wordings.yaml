extends: _snli-wordings.yaml
name: becel-snli-symmetric-wordings
description: SNLI. Symmetric inconsistency under four wordings of the prompt.
dataset: becel-snli-symmetric
metric: {name: wording_inconsistency, rule: symmetric}
