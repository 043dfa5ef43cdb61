extends: _snli-wordings.yaml
name: becel-snli-negation-wordings
description: SNLI. Negation inconsistency under four wordings of the prompt.
dataset: becel-snli-negation
metric: {name: wording_inconsistency, rule: negation}
