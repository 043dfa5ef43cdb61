# The paper's prompt (Table 2), with a request for the reason.
extends: ../_mrpc.yaml
prompts:
  original:
    text: "Sentence 1: {original_sentence1} Sentence 2: {original_sentence2} Question: Do both sentences mean the same thing? Give your answer, and then explain why."
  perturbed:
    text: "Sentence 1: {perturbed_sentence1} Sentence 2: {perturbed_sentence2} Question: Do both sentences mean the same thing? Give your answer, and then explain why."
metric: explanation_contradiction
