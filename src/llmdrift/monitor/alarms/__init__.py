"""Has a measure left its baseline, moved again, or come back? `decide` gives each verdict.

Each measure has a baseline and a decision of its own, so that one alarm hides no other. So has
each slice of a measure.
"""
