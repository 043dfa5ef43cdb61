extends: _bfcl.yaml
description: One call of one tool. 400 requests.
dataset: bfcl-simple
