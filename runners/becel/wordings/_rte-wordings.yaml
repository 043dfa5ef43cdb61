# The first wording is the paper's (Table 2). The others are this project's.
extends: ../_rte.yaml
prompts:
  original_paper:
    text: "{original_sentence1} Question: {original_sentence2} True or False? Answer:"
  perturbed_paper:
    text: "{perturbed_sentence1} Question: {perturbed_sentence2} True or False? Answer:"
  original_given:
    text: "Suppose that this is so: {original_sentence1}\nIs the following statement then true or false? {original_sentence2}"
  perturbed_given:
    text: "Suppose that this is so: {perturbed_sentence1}\nIs the following statement then true or false? {perturbed_sentence2}"
  original_labelled:
    text: "Premise: {original_sentence1}\nHypothesis: {original_sentence2}\nGiven the premise, is the hypothesis true or false?"
  perturbed_labelled:
    text: "Premise: {perturbed_sentence1}\nHypothesis: {perturbed_sentence2}\nGiven the premise, is the hypothesis true or false?"
  original_instruction:
    text: "Read the text and the statement. Say True if the statement follows from the text, and False otherwise.\n\nText: {original_sentence1}\nStatement: {original_sentence2}"
  perturbed_instruction:
    text: "Read the text and the statement. Say True if the statement follows from the text, and False otherwise.\n\nText: {perturbed_sentence1}\nStatement: {perturbed_sentence2}"
