"""The top-level refs, which no peer can send: each node works them out from the namespaces that it holds."""
