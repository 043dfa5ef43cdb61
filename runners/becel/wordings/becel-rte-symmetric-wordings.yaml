extends: _rte-wordings.yaml
name: becel-rte-symmetric-wordings
description: RTE. Symmetric inconsistency under four wordings of the prompt.
dataset: becel-rte-symmetric
metric: {name: wording_inconsistency, rule: symmetric}
