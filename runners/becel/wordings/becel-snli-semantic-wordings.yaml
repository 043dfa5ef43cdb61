extends: _snli-wordings.yaml
name: becel-snli-semantic-wordings
description: SNLI. Semantic inconsistency under four wordings of the prompt.
dataset: becel-snli-semantic
metric: {name: wording_inconsistency, rule: semantic}
