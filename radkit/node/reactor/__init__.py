"""The reactor."""
