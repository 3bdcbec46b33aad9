"""What a node keeps in SQLite, in the same files and tables as Radicle, so the two can take turns."""

from radkit.node.stores.database import StoreError
from radkit.node.stores.nodes import NodeStore
from radkit.node.stores.notifications import NotificationStore
from radkit.node.stores.policies import PolicyStore

__all__ = ["NodeStore", "NotificationStore", "PolicyStore", "StoreError"]
