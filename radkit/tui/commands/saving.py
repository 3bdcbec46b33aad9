"""Taking things out of the inspector: copying a row, and saving what is shown."""

import tempfile
from functools import cache, partial
from pathlib import Path

import msgspec

from radkit.control.paths import expand_user
from radkit.protocol.errors import InvalidValueError, RadkitError
from radkit.tui.desk import Desk
from radkit.tui.drawing.render import as_svg, as_text
from radkit.tui.pages.events import Events
from radkit.tui.prompts import Prompt
from radkit.tui.screen import Screen

_FORMATS = ".json for this pane's rows, .jsonl or .jsonl.gz for a trace, .txt or .svg for the screen"


def copy_row(desk: Desk) -> None:
    _copy(desk, msgspec.json.format(msgspec.json.encode(desk.chosen().data())).decode(), "the row")


def copy_id(desk: Desk) -> None:
    entry = desk.chosen()
    text = getattr(entry.row, "rid", "") or getattr(entry.row, "peer", "") or entry.node
    _copy(desk, text, "the id")


def _copy(desk: Desk, text: str, what: str) -> None:
    """A terminal does not tell whether it took the text, so it also goes into a file."""
    desk.clipboard = text
    path = _copies_folder() / "copied.txt"
    path.write_text(text + "\n", encoding="utf-8")
    desk.say(f"Copied {what}. It is also in {path}", "good")


@cache
def _copies_folder() -> Path:
    return Path(tempfile.mkdtemp(prefix="radkit-"))


def ask_to_save(desk: Desk) -> None:
    name = next(name for name, pane in desk.page.panes.items() if pane is desk.pane)
    suggestion = f"{name}.jsonl" if isinstance(desk.pane, Events) else f"{name}.json"
    desk.prompt = Prompt("save as", f"{_FORMATS}.", partial(_save_and_say, desk), suggestion)


def _save_and_say(desk: Desk, name: str) -> None:
    prompt, desk.prompt = desk.prompt, None  # It is not to be in the picture.
    try:
        path = expand_user(name)
        if name and path.exists():
            raise RadkitError(f"{path} exists already. Choose another name.")
        save(desk, path)
    except BaseException:
        desk.prompt = prompt
        raise
    desk.say(f"Saved {path.absolute()}", "good")


def save(desk: Desk, path: Path) -> None:
    """The name says what to save. A trace has the events that the pane lists, or else all of them."""
    name, pane = path.name.lower(), desk.pane
    if name.endswith((".jsonl", ".jsonl.gz")):
        positions = pane.all_positions() if isinstance(pane, Events) else None
        desk.view.history.save(path, positions=positions)
    elif name.endswith(".json"):
        with path.open("wb") as file:
            file.writelines(pane.json())
    elif name.endswith((".txt", ".svg")):
        render = as_svg if name.endswith(".svg") else as_text
        path.write_text(render(Screen(desk, *desk.size).lines, desk.look), encoding="utf-8")
    else:
        raise InvalidValueError(f"End the name with {_FORMATS}.")
