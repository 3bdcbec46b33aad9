"""The one filter language, for the inspector, the command line and Python.

    wanted = parse('peer=seed and (level>=warn or "timed out")', names=aliases)
    rows = [event for event in events if wanted(event)]

`syntax` reads the text into a tree, `schema` and `events` say which fields a row has, and `matching` turns
the tree into plain closures, with `patterns` and `units` for the values. `selection` applies a filter to a
whole trace. Nothing that a user types is evaluated or used as a regular expression.
"""

from radkit.analysis.filter.events import EVENTS
from radkit.analysis.filter.matching import Filter, parse
from radkit.analysis.filter.schema import Field, Kind, Schema
from radkit.analysis.filter.selection import Selection
from radkit.analysis.filter.syntax import FilterError
from radkit.analysis.filter.units import parse_duration

__all__ = [
    "EVENTS",
    "Field",
    "Filter",
    "FilterError",
    "Kind",
    "Schema",
    "Selection",
    "parse",
    "parse_duration",
]
