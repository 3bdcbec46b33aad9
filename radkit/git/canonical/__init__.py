"""The top-level refs, which no peer can send: each node works them out from the namespaces that it holds.

`rules` says whose votes count for a name, `quorum` finds the winner among them, and `update` sets the refs.
"""
