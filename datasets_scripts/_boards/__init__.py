"""The papers' own figures on the leaderboard. See `reports.leaderboard.parts.with_published`."""
