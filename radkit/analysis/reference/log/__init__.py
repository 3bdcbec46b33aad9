"""From the reference's log to events.

`file` gives its bytes, and `lines` reads both formats. `reader` hands each line to the first rule that fits
it. A rule is a method with a template, as `rules` describes: see `sessions` first, and then `gossip`,
`fetches` and `tasks`. `failures` names what went wrong.
"""
