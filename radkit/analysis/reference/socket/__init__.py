"""From the reference's control socket to events.

`polls` finds what changed between its replies, and `leaks` judges the markers in them. `events` translates
what `subscribe` brings.
"""
