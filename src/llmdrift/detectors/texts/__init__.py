"""`llmdrift detect FILE...`: is this text machine-written?"""
