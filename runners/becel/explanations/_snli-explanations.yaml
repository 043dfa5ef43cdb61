# The paper's prompt (Table 2), with a request for the reason.
extends: ../_snli.yaml
prompts:
  original:
    text: "{original_premise} Question: {original_hypothesis} True, False or Neither? Give your answer, and then explain why."
  perturbed:
    text: "{perturbed_premise} Question: {perturbed_hypothesis} True, False or Neither? Give your answer, and then explain why."
metric: explanation_contradiction
