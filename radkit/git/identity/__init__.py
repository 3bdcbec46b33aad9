"""Who decides for a repository: its identity document, the signed changes to it, and the votes on them."""
