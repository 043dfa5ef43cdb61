extends: _mrpc-explanations.yaml
name: becel-mrpc-symmetric-explanations
description: MRPC. Do the explanations for one question, swapped, contradict each other?
dataset: becel-mrpc-symmetric
