description: Did the prose change, and how? 805 open-ended instructions. Non-commercial use only (CC BY-NC 4.0).
citation: Li et al., 2023, AlpacaEval
dataset: alpaca-eval
slices: [source]
generation: {max_tokens: 2048}
