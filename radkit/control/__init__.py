"""The control socket's messages and its client, for radkit and the reference alike.

`paths` finds a socket, `client` talks to it, and `requests`, `replies` and `events` are what is said.
"""
