"""The gossip message inside an event, decoded field by field."""

from radkit.protocol.wire.annotate import annotate_message
from radkit.trace.events import Event
from radkit.trace.events.wire import MessageReceived, MessageSent
from radkit.trace.words import harmless


def describe_message(event: Event) -> dict[str, str]:
    """The message's fields in wire order, harmless to print. Empty if the event carries no message."""
    if not isinstance(event, MessageReceived | MessageSent) or not event.data:
        return {}
    fields: dict[str, str] = {}
    for span in annotate_message(event.data):
        label, value = span.label, harmless(span.value)
        if label == "undecoded" and len(event.data) < event.size:
            label, value = "rest", f"the trace keeps {len(event.data):,} of its {event.size:,} bytes"
        fields[f"{label} at byte {span.offset}" if label in fields else label] = value
    return fields
