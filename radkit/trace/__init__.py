"""The trace: typed events, the bus that carries them, their file format and the model they fold into.

In the order of an event's life:

    events/          its type; start with `events.base`
    tracer, bus      a thread emits it, and the node's ring keeps it
    file, reading    it is written as a line of JSON, which `schema` describes, and read again
    model/, state    it is folded into the state of its node
    words            it is shown to somebody
"""
