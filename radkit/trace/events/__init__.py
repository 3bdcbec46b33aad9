"""Every event type, in a module for each layer.

Each is named `layer.what`, and its docstrings are its entry in the catalogue.
"""

from radkit.trace.events import fetcher, node, observer, reactor, service, wire, worker
from radkit.trace.events.base import Event

__all__ = ["EVENT_TYPES", "Event", "fetcher", "node", "observer", "reactor", "service", "wire", "worker"]

EVENT_TYPES: dict[str, type[Event]] = {
    str(kind.__struct_config__.tag): kind for kind in Event.__subclasses__()
}
"""Each type by its name."""
