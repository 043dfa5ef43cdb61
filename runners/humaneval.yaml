description: Do 164 Python functions pass their tests? With --repeats, also pass@k.
citation: Chen et al., 2021, arXiv 2107.03374
dataset: humaneval
reader: code
metric: executability
# The paper's temperature for pass@1. At 0, repeats would be copies.
generation: {temperature: 0.2, max_tokens: 1024}
display: code
