"""What the inspector, the notebooks and the commands show, as data, so that they only have to draw.

fetcher, links, threads  rows from a node's state
rows, panes              what makes a table of such rows, and each of those tables
standings, counts        each repository in one line; a node in a few numbers
markers, onion           markers over time; one fetch, hop by hop
turns                    a reactor turn, step by step
sequence, messages       events as a sequence diagram; a gossip message, field by field
moments, statistics      a trace at one point after another; a whole trace in figures

Ids are in full; `Names` shortens them. The rows' texts are harmless to print.
"""
