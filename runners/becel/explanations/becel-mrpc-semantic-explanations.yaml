extends: _mrpc-explanations.yaml
name: becel-mrpc-semantic-explanations
description: MRPC. Do the explanations for one question, paraphrased, contradict each other?
dataset: becel-mrpc-semantic
