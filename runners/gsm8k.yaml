description: 1,319 grade-school maths problems in words.
citation: Cobbe et al., 2021, arXiv 2110.14168
dataset: gsm8k
reference: reference
reader: number
generation: {temperature: 0, max_tokens: 1024}
