name: becel-explanations
description: Explanations that contradict each other. Needs --judge.
studies:
  - becel-mrpc-semantic-explanations
  - becel-rte-semantic-explanations
  - becel-snli-semantic-explanations
  - becel-mrpc-symmetric-explanations
