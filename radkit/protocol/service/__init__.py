"""The service: the node's brain, as a state machine. Inputs are method calls; outputs are `Io` requests.

Start reading at `service.py`.
"""
