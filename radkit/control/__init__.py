"""The control socket's messages and its client, for radkit and the reference alike.

Start reading at `requests`; `replies` and `events` are what comes back. `paths` finds a socket, and `client`
talks to it through `streams`. The node's end is `radkit.node.control`.
"""
