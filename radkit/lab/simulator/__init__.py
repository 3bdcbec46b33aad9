"""The deterministic simulator. Start reading at `simulation.py`.

    real        Runtime, Wire, Service, the fetcher, streams, the task channel, the wire format
    simulated   time (`timeline`), TCP (`network`), Git (`workers`), storage and databases (`disk`)

One thread runs everything, and all chance comes from one seed, so a run can be repeated byte for byte.
"""
