"""The wire format, as pure functions of bytes.

Read it in the order in which bytes meet it: `handshake`, `frames`, `messages` (built from `codecs`) and
`filter`. Input may be split anywhere, and bad input raises only `errors.WireError`.
"""
