"""From the reference's log to events.

`lines` reads both formats. `reader` hands each line to the first rule that fits it, and the rules are in
`sessions`, `gossip`, `fetches` and `tasks`.
"""
