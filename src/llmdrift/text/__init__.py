"""Did free text change, and how? NumPy is all that this package imports, so it can be exported."""
