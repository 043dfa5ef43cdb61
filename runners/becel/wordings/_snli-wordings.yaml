# The first wording is the paper's (Table 2). The others are this project's.
extends: ../_snli.yaml
prompts:
  original_paper:
    text: "{original_premise} Question: {original_hypothesis} True, False or Neither? Answer:"
  perturbed_paper:
    text: "{perturbed_premise} Question: {perturbed_hypothesis} True, False or Neither? Answer:"
  original_given:
    text: "Suppose that this is so: {original_premise}\nIs the following statement then true, false or neither? {original_hypothesis}"
  perturbed_given:
    text: "Suppose that this is so: {perturbed_premise}\nIs the following statement then true, false or neither? {perturbed_hypothesis}"
  original_labelled:
    text: "Premise: {original_premise}\nHypothesis: {original_hypothesis}\nGiven the premise, is the hypothesis true, false or neither?"
  perturbed_labelled:
    text: "Premise: {perturbed_premise}\nHypothesis: {perturbed_hypothesis}\nGiven the premise, is the hypothesis true, false or neither?"
  original_instruction:
    text: "Read the text and the statement. Say True if the statement follows from the text, False if it contradicts the text, and Neither otherwise.\n\nText: {original_premise}\nStatement: {original_hypothesis}"
  perturbed_instruction:
    text: "Read the text and the statement. Say True if the statement follows from the text, False if it contradicts the text, and Neither otherwise.\n\nText: {perturbed_premise}\nStatement: {perturbed_hypothesis}"
