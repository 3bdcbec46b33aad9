"""The deterministic simulator. Start reading at `simulation.py`.

    real        Runtime, Wire, Service, the fetcher, streams, the task channel, the wire format
    simulated   time (`timeline`), TCP (`network`), Git (`workers`), storage and databases (`disk`)

A `simulation` is a `world` of `node`s, and the actions on it. `git` is what its workers say to each other,
`crypto` saves repeating the same signatures, and `truth` judges a run by looking inside the nodes.

One thread runs everything, and all chance comes from one seed, so a run can be repeated byte for byte.
"""
