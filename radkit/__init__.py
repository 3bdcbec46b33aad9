"""A real Radicle node that explains itself.

The names below are imported when they are first used, so that `import radkit` costs nothing.
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

from radkit.lazy import lazy_names
from radkit.version import __version__

if TYPE_CHECKING:
    from radkit.node.node import Node
    from radkit.protocol.errors import RadkitError
    from radkit.protocol.ids import NodeId, RepoId
    from radkit.protocol.service.commands import ConnectError
    from radkit.protocol.worker import Fetched, FetchError

__all__ = ["ConnectError", "FetchError", "Fetched", "Node", "NodeId", "RadkitError", "RepoId", "__version__"]

_MODULES = {
    "ConnectError": "radkit.protocol.service.commands",
    "FetchError": "radkit.protocol.worker",
    "Fetched": "radkit.protocol.worker",
    "Node": "radkit.node.node",
    "NodeId": "radkit.protocol.ids",
    "RadkitError": "radkit.protocol.errors",
    "RepoId": "radkit.protocol.ids",
}


__getattr__ = lazy_names(__name__, _MODULES)


def __dir__() -> list[str]:
    return __all__


if "ipykernel" in sys.modules:
    import_module("radkit.notebook")  # It teaches Jupyter to draw traces, findings and fetch results.
