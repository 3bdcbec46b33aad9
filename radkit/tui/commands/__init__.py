"""Everything that the user can do. The keys, the palette and the help are all made from the one table here.

A command is a function of the desk. If it raises a `RadkitError`, that is shown as a message.
"""

from collections.abc import Callable
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from radkit.protocol.errors import RadkitError
from radkit.tui.commands import panes, playhead, saving
from radkit.tui.commands.node import node_choices
from radkit.tui.desk import Desk
from radkit.tui.pages import PAGES
from radkit.tui.pages.help import HelpPage, Topics
from radkit.tui.pages.why import DetailsPage, WhyPage
from radkit.tui.prompts import Choice, Picker, trouble

_SIGNS = {"left": "←", "right": "→", "up": "↑", "down": "↓", "escape": "esc"}


class Command(Struct, frozen=True):
    keys: str
    """Separated by spaces. A command with none is only in the palette."""
    words: str
    run: Callable[[Desk], None]

    @property
    def shown_keys(self) -> str:
        return " ".join(_SIGNS.get(key, key) for key in self.keys.split())


def press(desk: Desk, key: str) -> None:
    """`key` is a printable character, or a name such as `enter`, `space` or `ctrl+p`."""
    desk.message = None
    if prompt := desk.prompt:
        if prompt.press(key) and desk.prompt is prompt:  # An answer may have led to the next question.
            desk.prompt = None
    elif command := _BY_KEY.get(key):
        _run(desk, command)


def _run(desk: Desk, command: Command) -> None:
    try:
        command.run(desk)
    except (RadkitError, OSError) as error:
        desk.say(trouble(error), "warn")


def _toggle_look(name: str, desk: Desk) -> None:
    desk.look = replace(desk.look, **{name: not getattr(desk.look, name)})


def _help(desk: Desk) -> None:
    if isinstance(desk.page, HelpPage):
        desk.over.pop()
        return
    topics: Topics = {
        heading: [(command.shown_keys, command.words) for command in commands if command.keys]
        for heading, commands in COMMANDS.items()
    }
    desk.lay_over(HelpPage(desk.view, topics))


def _palette(desk: Desk) -> None:
    commands = [command for heading in COMMANDS for command in COMMANDS[heading] if heading != "Moving"]
    own = [Choice(command.words, partial(_run, desk, command), command.shown_keys) for command in commands]
    desk.prompt = Picker("command", [*node_choices(desk), *own])


def _quit(desk: Desk) -> None:
    desk.finished = True


COMMANDS: dict[str, list[Command]] = {
    "Asking": [
        Command("w", "Why? Follow this row's causes back", partial(panes.open_for_row, WhyPage)),
        Command("enter", "Details: every field of this row", partial(panes.open_for_row, DetailsPage)),
        Command("/", "Filter this pane", panes.ask_filter),
        Command("v", "Level of events: all, info, warn, debug", panes.next_level),
        Command("n", "Node: each in turn, then all", panes.next_node),
        Command("z", "Zoom in on the markers' timelines", partial(panes.zoom, closer=True)),
        Command("Z", "Zoom out", partial(panes.zoom, closer=False)),
    ],
    "Pages": [
        Command(str(number), f"{page.title}: {page.about}", partial(Desk.turn_to, title=page.title))
        for number, page in enumerate(PAGES, 1)
    ],
    "Time": [
        Command("space", "Pause, while the capture goes on; or go on", playhead.toggle),
        Command("left h", "Step back one event", partial(playhead.step_event, direction=-1)),
        Command("right l", "Step on one event", partial(playhead.step_event, direction=1)),
        Command("[", "Step back one turn", partial(playhead.step_turn, direction=-1)),
        Command("]", "Step on one turn", partial(playhead.step_turn, direction=1)),
        Command(",", "Step back one hop of a marker", partial(playhead.step_hop, direction=-1)),
        Command(".", "Step on one hop of a marker", partial(playhead.step_hop, direction=1)),
        Command("<", "Seek back a twentieth", partial(playhead.leap, direction=-1)),
        Command(">", "Seek on a twentieth", partial(playhead.leap, direction=1)),
        Command("g", "Go to a time", playhead.ask_where),
        Command("m", "Go to this row's moment", playhead.to_row),
        Command("r", "Rewind to the start", playhead.rewind),
        Command("e", "Go to the end, or back to live", playhead.to_end),
        Command("p", "Play from here", playhead.play),
        Command("+ =", "Play faster", partial(playhead.change_speed, direction=1)),
        Command("-", "Play slower", partial(playhead.change_speed, direction=-1)),
    ],
    "Moving": [
        Command("up k", "Up. In a list of events or turns, back in time", partial(panes.move, lines=-1)),
        Command("down j", "Down", partial(panes.move, lines=1)),
        Command("pageup b", "Up a screen", partial(panes.move, screens=-1)),
        Command("pagedown d", "Down a screen", partial(panes.move, screens=1)),
        Command("home K", "To the top", partial(panes.move_to_end, direction=-1)),
        Command("end J", "To the bottom", partial(panes.move_to_end, direction=1)),
        Command("tab", "Next pane", partial(Desk.next_pane, direction=1)),
        Command("shift+tab", "Previous pane", partial(Desk.next_pane, direction=-1)),
        Command("escape backspace", "Back; or clear the filter", panes.back),
        Command(
            ": ctrl+p", "Command palette; on a radkit node also connect, disconnect, seed, fetch", _palette
        ),
    ],
    "The rest": [
        Command("f", "Full screen for this pane, and back", panes.maximise),
        Command("y", "Copy this row, as JSON", saving.copy_row),
        Command("Y", "Copy this row's repository or peer id", saving.copy_id),
        Command("s", "Save what is shown: rows, a trace, text or a picture", saving.ask_to_save),
        Command("t", "Theme: light or dark", partial(_toggle_look, "light")),
        Command("", "Colour on or off", partial(_toggle_look, "colour")),
        Command("", "ASCII on or off", partial(_toggle_look, "ascii")),
        Command("?", "Help", _help),
        Command("q", "Quit", _quit),
    ],
}
_BY_KEY = {key: command for group in COMMANDS.values() for command in group for key in command.keys.split()}
