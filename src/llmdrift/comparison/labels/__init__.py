"""People's labels: the blind sheet that asks for them, and how they check and correct a scorer."""
