"""Pure protocol logic. Nothing here touches a socket, thread, file, clock or random source.

Start with `ids`, the vocabulary of all the rest. Then `wire/` is what nodes say to each other, `service/` is
when they say it, `fetcher/` is which fetches run, and `worker` is what a fetch is asked and what it answers.
The other modules are values that those share, such as an `address`, a `policy` and the `config`.
"""
