"""The runtime: everything in a node that needs a thread, a socket or a file.

To follow a fetch, read `reactor/runtime.py`, `wire.py` and `worker.py`. To use a node, start at `node.py`.

On the reactor thread
    reactor/                  the event loop, which knows nothing of Radicle
    wire                      its handler, between the sockets, the service and the workers
    switchboard               how a connection comes up
    connection, multiplexer   what waits to go out on one, and where each frame that comes in goes
    checkpoint                the state of all that, for a viewer that comes late

Beside it, on threads that may block
    tasks, worker, stream     the channel to the workers, the pool, and the pipe between a worker and its peer
    disk, dialler, scout      the service's reads and writes, slow dials, and signatures checked in advance
    groundwork                what is got ready once after the start, for the first fetches
    bugs                      how any of them words an exception that it did not expect

For callers
    node, attached            `Node`, which runs in this process, and `AttachedNode`, which runs in another
    operations                what both can do; `results` and `progress` are what it reports
    options                   what a `Node` can be told for one run
    engine, handle            the threads above put together, and how a caller asks them something
    control/                  the same requests, from the control socket

Derived from the trace
    feed, recorder            the trace as a stream, and in files
    observer                  a thread that acts on events: `log`, and those that keep `rad_files` current
    waiting                   one event that a caller waits for

On disk
    home, keys, stores/       the folder, its key files, and its databases
"""
