extends: _bfcl.yaml
description: No call, when the tool does not fit. 240 requests.
dataset: bfcl-relevance
