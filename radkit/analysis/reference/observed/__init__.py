"""What the observer believes about the node. Each change to that emits the events that say so.

The log and the socket both write into one `ObservedNode`, so that a fetch which both of them see is one
fetch. It is made of `peers` and `markers`, and of the `emitter` that numbers their events.
"""
