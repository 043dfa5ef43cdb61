extends: _rte-wordings.yaml
name: becel-rte-semantic-wordings
description: RTE. Semantic inconsistency under four wordings of the prompt.
dataset: becel-rte-semantic
metric: {name: wording_inconsistency, rule: semantic}
