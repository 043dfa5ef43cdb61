# The paper's prompt (Table 2), with a request for the reason.
extends: ../_rte.yaml
prompts:
  original:
    text: "{original_sentence1} Question: {original_sentence2} True or False? Give your answer, and then explain why."
  perturbed:
    text: "{perturbed_sentence1} Question: {perturbed_sentence2} True or False? Give your answer, and then explain why."
metric: explanation_contradiction
