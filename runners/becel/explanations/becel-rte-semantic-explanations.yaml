extends: _rte-explanations.yaml
name: becel-rte-semantic-explanations
description: RTE. Do the explanations for one question, paraphrased, contradict each other?
dataset: becel-rte-semantic
