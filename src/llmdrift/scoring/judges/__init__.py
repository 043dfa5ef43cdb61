"""A model as judge: what it is asked, how its reply is read, and the metrics that use it."""
