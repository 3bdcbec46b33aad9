"""Keeping what a source has given, and moving about in it. Start with `history`, on which the rest build.

store     where its events are kept
playhead  a place in it that can be paused, stepped and played
matches   a search of it, a little at a time
excerpt   a part of it, cut by time and by a filter
when      a time in it, as a user types one
"""

from radkit.analysis.history.history import MEMORY_EVENTS, SEARCH_EVENTS, History

__all__ = ["MEMORY_EVENTS", "SEARCH_EVENTS", "History"]
