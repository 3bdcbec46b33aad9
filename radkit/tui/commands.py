"""Everything that the user can do. The keys, the palette and the help are all made from this one table."""

from collections.abc import Callable
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from radkit.protocol.errors import RadkitError
from radkit.tui import sharing, travel
from radkit.tui.desk import Desk
from radkit.tui.drawing.layout import ENDLESS
from radkit.tui.listings import Feed, Listing
from radkit.tui.pages import PAGES
from radkit.tui.pages.events import Events
from radkit.tui.pages.help import HelpPage, Topics
from radkit.tui.pages.markers import Timelines
from radkit.tui.pages.why import DetailsPage, WhyPage
from radkit.tui.prompts import Choice, FilterPrompt, Picker, trouble
from radkit.tui.remote import node_choices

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


def _open(page: Callable[..., WhyPage | DetailsPage], desk: Desk) -> None:
    desk.over.append(page(desk.view, desk.chosen()))
    desk.maximised = False


def _back(desk: Desk) -> None:
    if desk.maximised:
        desk.maximised = False
    elif desk.over:
        desk.over.pop()
    elif isinstance(desk.pane, Listing):
        desk.pane.set_filter("")


def _move(desk: Desk, lines: int = 0, screens: int = 0) -> None:
    desk.pane.move(lines + screens * desk.pane.height)


def _move_to_end(desk: Desk, direction: int) -> None:
    if isinstance(desk.pane, Feed):
        (travel.to_end if direction > 0 else travel.rewind)(desk)
    else:
        desk.pane.move(direction * ENDLESS**2)


def _filter(desk: Desk) -> None:
    listings = (pane for pane in (desk.pane, *desk.page.panes.values()) if isinstance(pane, Listing))
    if (pane := next(listings, None)) is None:
        raise RadkitError("There are no rows to filter here.")
    desk.page.focus, desk.prompt = pane, FilterPrompt(pane)


def _next_level(desk: Desk) -> None:
    feeds = (pane for pane in desk.page.panes.values() if isinstance(pane, Events))
    if (events := next(feeds, None)) is None:
        raise RadkitError("There is no list of events here. 7 has one.")
    events.next_level()


def _next_node(desk: Desk) -> None:
    view = desk.view
    choices = ["", *view.nodes]
    if len(choices) < 3:
        raise RadkitError("There is only one node. Name several sources to see them on one timeline.")
    view.only = choices[(choices.index(view.only) + 1) % len(choices)]


def _zoom(desk: Desk, closer: bool) -> None:
    if not isinstance(timelines := desk.page.panes.get("markers"), Timelines):
        raise RadkitError("There is no timeline here. 3 has them.")
    timelines.zoom(closer)


def _maximise(desk: Desk) -> None:
    desk.maximised = not desk.maximised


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
    desk.over.append(HelpPage(desk.view, topics))
    desk.maximised = False


def _palette(desk: Desk) -> None:
    commands = [command for heading in COMMANDS for command in COMMANDS[heading] if heading != "Moving"]
    own = [Choice(command.words, partial(_run, desk, command), command.shown_keys) for command in commands]
    desk.prompt = Picker("command", [*node_choices(desk), *own])


def _quit(desk: Desk) -> None:
    desk.finished = True


COMMANDS: dict[str, list[Command]] = {
    "Asking": [
        Command("w", "Why? Follow this row's causes back", partial(_open, WhyPage)),
        Command("enter", "Details: every field of this row", partial(_open, DetailsPage)),
        Command("/", "Filter this pane", _filter),
        Command("v", "Level of events: all, info, warn, debug", _next_level),
        Command("n", "Node: each in turn, then all", _next_node),
        Command("z", "Zoom in on the markers' timelines", partial(_zoom, closer=True)),
        Command("Z", "Zoom out", partial(_zoom, closer=False)),
    ],
    "Pages": [
        Command(str(number), f"{page.title}: {page.about}", partial(Desk.turn_to, title=page.title))
        for number, page in enumerate(PAGES, 1)
    ],
    "Time": [
        Command("space", "Pause, while the capture goes on; or go on", travel.toggle),
        Command("left h", "Step back one event", partial(travel.step_event, direction=-1)),
        Command("right l", "Step on one event", partial(travel.step_event, direction=1)),
        Command("[", "Step back one turn", partial(travel.step_turn, direction=-1)),
        Command("]", "Step on one turn", partial(travel.step_turn, direction=1)),
        Command(",", "Step back one hop of a marker", partial(travel.step_hop, direction=-1)),
        Command(".", "Step on one hop of a marker", partial(travel.step_hop, direction=1)),
        Command("<", "Seek back a twentieth", partial(travel.leap, direction=-1)),
        Command(">", "Seek on a twentieth", partial(travel.leap, direction=1)),
        Command("g", "Go to a time", travel.ask_where),
        Command("m", "Go to this row's moment", travel.to_row),
        Command("r", "Rewind to the start", travel.rewind),
        Command("e", "Go to the end, or back to live", travel.to_end),
        Command("p", "Play from here", travel.play),
        Command("+ =", "Play faster", partial(travel.change_speed, direction=1)),
        Command("-", "Play slower", partial(travel.change_speed, direction=-1)),
    ],
    "Moving": [
        Command("up k", "Up. In a list of events or turns, back in time", partial(_move, lines=-1)),
        Command("down j", "Down", partial(_move, lines=1)),
        Command("pageup b", "Up a screen", partial(_move, screens=-1)),
        Command("pagedown d", "Down a screen", partial(_move, screens=1)),
        Command("home K", "To the top", partial(_move_to_end, direction=-1)),
        Command("end J", "To the bottom", partial(_move_to_end, direction=1)),
        Command("tab", "Next pane", partial(Desk.next_pane, direction=1)),
        Command("shift+tab", "Previous pane", partial(Desk.next_pane, direction=-1)),
        Command("escape backspace", "Back; or clear the filter", _back),
        Command(
            ": ctrl+p", "Command palette; on a radkit node also connect, disconnect, seed, fetch", _palette
        ),
    ],
    "The rest": [
        Command("f", "Full screen for this pane, and back", _maximise),
        Command("y", "Copy this row, as JSON", sharing.copy_row),
        Command("Y", "Copy this row's repository or peer id", sharing.copy_id),
        Command("s", "Save what is shown: rows, a trace, text or a picture", sharing.ask_to_save),
        Command("t", "Theme: light or dark", partial(_toggle_look, "light")),
        Command("", "Colour on or off", partial(_toggle_look, "colour")),
        Command("", "ASCII on or off", partial(_toggle_look, "ascii")),
        Command("?", "Help", _help),
        Command("q", "Quit", _quit),
    ],
}
_BY_KEY = {key: command for group in COMMANDS.values() for command in group for key in command.keys.split()}
