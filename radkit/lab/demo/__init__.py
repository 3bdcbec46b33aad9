"""The demo: real nodes on loopback, in homes that last only as long as it does."""
