"""The demo: real nodes on loopback, in homes that last only as long as it does.

`network` starts them, `project` is what they sync, and `stories` is what happens to them. `process` plays a
story in the background while the inspector looks on.
"""
