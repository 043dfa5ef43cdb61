extends: _mrpc-wordings.yaml
name: becel-mrpc-negation-wordings
description: MRPC. Negation inconsistency under four wordings of the prompt.
dataset: becel-mrpc-negation
metric: {name: wording_inconsistency, rule: negation}
