"""The node's end of the control socket.

Start reading at `server`, which reads requests from the socket that `claim` opens. `answers` carries each out
for its `caller`. `shapes`, `debug` and `events` put what the node knows into the reference's forms.
"""
