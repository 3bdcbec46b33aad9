"""The scripts and the style for the browser. They show the very SVG that is saved, and draw nothing."""

from pathlib import Path


def read(*names: str) -> str:
    return "\n".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in names)
