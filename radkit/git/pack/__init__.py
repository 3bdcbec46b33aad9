"""Git's object database: reading it, adding to it safely, and making packs from it.

A reading order:

- `format`, `compression`, `delta` and `links` say what the bytes mean, and `limits` how many we put up with.
- `index`, `packfile` and `loose` read the files. `reader` and `objects` make one database of them.
- `history` and `walk` find what some tips reach. `skimmer` speeds that up; `reach` and `closure` keep it.
- `intake` and `indexer` make a `received` pack, and `incoming` keeps it apart until it has been checked.
- `share` and `writer` make a pack of stored entries, and `diff` makes new deltas.
- `folder` puts packs on disk and keeps them from piling up.
"""
