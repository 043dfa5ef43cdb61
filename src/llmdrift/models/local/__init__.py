"""Models that run in this process, for generation, detectors and divergence alike.

`checkpoint` names weights, `loading` puts them on one of `devices`, and `batching` sizes the work.
`causal` and `classifier` run forward passes. `launch` joins the processes of `accelerate launch`.
`checkpoint`, `devices`, `loading`, `batching` and `launch` import torch only when they need it.
"""
