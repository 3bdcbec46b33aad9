"""The node's end of the control socket.

`claim` takes the home and its socket, `server` reads requests, `answers` carries them out, and `events`
derives the reference's events from the bus.
"""
