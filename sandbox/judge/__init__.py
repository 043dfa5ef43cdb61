"""What runs inside the sandbox. It needs the standard library only. No reply sees an answer key.

The supervisor is process 1. For each reply it forks a worker, which confines itself, runs the
reply on each input, and reports what came back. The host decides whether that was right.
Where the answer key is a test function, that runs in a second worker, and calls the first.
"""
