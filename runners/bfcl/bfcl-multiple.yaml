extends: _bfcl.yaml
description: One call of the right tool among several. 200 requests.
dataset: bfcl-multiple
