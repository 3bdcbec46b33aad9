"""Writing sections of a Git configuration file."""

from collections.abc import Iterable


def section(kind: str, name: str | None, settings: Iterable[tuple[str, str]]) -> str:
    """The text of one section, such as `[remote "rad"]`. Whatever is in a name or a value stays text."""
    heading = kind if name is None else f"{kind} {_quote(name)}"
    return "".join([f"[{heading}]\n", *(f"\t{key} = {_value(value)}\n" for key, value in settings)])


def _value(text: str) -> str:
    return _quote(text) if text != text.strip() or any(special in text for special in '#;"\\\n') else text


def _quote(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
