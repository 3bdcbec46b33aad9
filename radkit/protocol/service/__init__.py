"""The service: the node's brain, as a state machine. Inputs are method calls; outputs are `Io` requests.

Start reading at `service.py`, which also names the parts that it hands work to. The rest is what they share:

    io, outbox, clock                       the way out: requests for `Wire`, and alarms
    commands                                the way in for callers
    context, session                        who we are, what we know, and whom we talk to
    address_book, routing, gossip_store     the stores, in memory
    records, ledger                         their rows, and how changes reach the disk
    wants, limiter                          whether to fetch, and whether a peer asks too often
"""
