"""Moved to `handle.py`."""

from radkit.node.handle import Request as Request
