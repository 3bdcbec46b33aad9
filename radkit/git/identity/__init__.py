"""Who decides for a repository: its identity document, the signed changes to it, and the votes on them.

Start with `document`. A `change` is one signed commit that proposes a document or votes on one, `graph` puts
all the changes in order, and `evaluate` counts the votes. `author` writes changes, and `sshsig` is the
envelope of their signatures.
"""
