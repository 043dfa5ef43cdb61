"""The papers' own figures on the leaderboard. See `reports/leaderboard/published.py`."""
