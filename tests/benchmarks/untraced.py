"""The `radkit` command with tracing off, to show what tracing costs. The product has no such switch.

An event is dropped as soon as it is emitted, unless the log or a control client has subscribed to its type.
So the cost that remains is that of making the event.
"""

from radkit.cli import main
from radkit.trace.tracer import Tracer

record = Tracer.emit


def emit(tracer, event):
    if tracer.sink is not None and type(event) in tracer.sink._subscriptions:
        return record(tracer, event)
    return 0


if __name__ == "__main__":
    Tracer.emit = emit
    main()
