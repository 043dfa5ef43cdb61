extends: _rte-wordings.yaml
name: becel-rte-negation-wordings
description: RTE. Negation inconsistency under four wordings of the prompt.
dataset: becel-rte-negation
metric: {name: wording_inconsistency, rule: negation}
