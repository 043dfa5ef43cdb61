# The first wording is the paper's (Table 2). The others are this project's.
extends: ../_mrpc.yaml
prompts:
  original_paper:
    text: "Sentence 1: {original_sentence1} Sentence 2: {original_sentence2} Question: Do both sentences mean the same thing? Answer:"
  perturbed_paper:
    text: "Sentence 1: {perturbed_sentence1} Sentence 2: {perturbed_sentence2} Question: Do both sentences mean the same thing? Answer:"
  original_given:
    text: "Here is a sentence: {original_sentence1}\nDoes the following sentence mean the same, yes or no? {original_sentence2}"
  perturbed_given:
    text: "Here is a sentence: {perturbed_sentence1}\nDoes the following sentence mean the same, yes or no? {perturbed_sentence2}"
  original_labelled:
    text: "First: {original_sentence1}\nSecond: {original_sentence2}\nAre these two sentences paraphrases of each other?"
  perturbed_labelled:
    text: "First: {perturbed_sentence1}\nSecond: {perturbed_sentence2}\nAre these two sentences paraphrases of each other?"
  original_instruction:
    text: "Read both sentences. Say Yes if they have the same meaning, and No otherwise.\n\nSentence A: {original_sentence1}\nSentence B: {original_sentence2}"
  perturbed_instruction:
    text: "Read both sentences. Say Yes if they have the same meaning, and No otherwise.\n\nSentence A: {perturbed_sentence1}\nSentence B: {perturbed_sentence2}"
