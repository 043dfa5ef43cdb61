name: becel-wordings
description: The paper's nine sets under four wordings of each prompt.
studies:
  - becel-mrpc-semantic-wordings
  - becel-rte-semantic-wordings
  - becel-snli-semantic-wordings
  - becel-mrpc-negation-wordings
  - becel-rte-negation-wordings
  - becel-snli-negation-wordings
  - becel-mrpc-symmetric-wordings
  - becel-rte-symmetric-wordings
  - becel-snli-symmetric-wordings
