extends: _bfcl.yaml
description: Several calls in one reply. 200 requests.
dataset: bfcl-parallel
