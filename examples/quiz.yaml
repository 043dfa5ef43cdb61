# The study of `make demo`: model-written questions on six topics.
name: quiz
dataset: quiz.csv
slices: [topic]
generation:
  system: Answer in one short sentence.
  temperature: 0
  max_tokens: 32
