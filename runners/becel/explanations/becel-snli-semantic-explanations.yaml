extends: _snli-explanations.yaml
name: becel-snli-semantic-explanations
description: SNLI. Do the explanations for one question, paraphrased, contradict each other?
dataset: becel-snli-semantic
