"""The lines that are on every page: the header, the tabs, the time bar and the keys."""

from collections.abc import Sequence

from radkit.tui import signs
from radkit.tui.drawing.text import Line, Span, fit, joined, spread, width_of
from radkit.tui.panes.reports import verdict
from radkit.tui.view import View

_MORE_HINTS = (
    ("p", "play"),
    ("r", "rewind"),
    ("g", "go to"),
    ("f", "full screen"),
    ("y", "copy"),
    ("s", "save"),
)


def header(view: View, title: str, width: int) -> Line:
    scenes = view.scenes
    who: Line = [(f"{len(scenes)} nodes", "teal")] if len(scenes) > 1 else []
    if len(scenes) == 1:
        who = view.peer(scenes[0].node.id)
    lost = sum(scene.node.lost for scene in scenes)
    right = joined([(f"{lost:,} events lost" if lost else "", "warn"), verdict(view)[0]], ("  ", ""))
    left = [(" radkit ", "strong accent"), (" ", ""), *joined([who, (title, "dim")])]
    return band(spread(left, [*right, (" ", "")], width), width)


def tabs(titles: Sequence[str], current: int, width: int) -> list[Line]:
    """A line for each tab. On a very narrow screen only the current one has its name."""
    roomy = sum(len(title) + 4 for title in titles) <= width
    return [
        [(f" {index + 1} {title} ", "badge accent")]
        if index == current
        else [(f" {index + 1} ", "accent"), (f"{title} " if roomy else "", "dim")]
        for index, title in enumerate(titles)
    ]


def time_bar(view: View, width: int) -> tuple[Line, range]:
    """The line, and the columns of it that stand for the history."""
    playhead, history = view.playhead, view.history
    left = [_mode(view), (f" {signs.instant(view.shown.now)} ", "strong")]
    count = f"{history.end:,} events"
    if playhead.state != "following":
        count = f"{playhead.position + 1:,} of {view.capture.end:,}"
    right = [(f" {count} ", "dim")]
    room = max(width - width_of(left) - width_of(right), 1)
    behind = round(playhead.share * (room - 1))
    track = [("━" * behind, "accent"), ("●", "accent strong"), ("┄" * (room - behind - 1), "faint")]
    return fit([*left, *track, *right], width), range(width_of(left), width_of(left) + room)


def _mode(view: View) -> Span:
    playhead, source = view.playhead, view.source
    if playhead.state == "paused":
        return " ‖ PAUSED ", "badge warn"
    if playhead.state == "playing":
        return f" ▶ {playhead.speed:g}x ", "badge accent"
    if source.status:
        return " ○ WAITING ", "badge bad"
    if source.now() is not None:
        return " ● LIVE ", "badge good"
    if source.is_behind:
        return " READING ", "badge accent"
    return (" ● FOLLOWING ", "badge good") if source.about.live else (" END ", "badge dim")


def key_bar(view: View, of_page: Sequence[tuple[str, str]], page_first: bool, width: int) -> Line:
    """As many hints as fit, the most useful first. Help and quit always do."""
    why = ("w", "why")
    hints = [*of_page, why] if page_first else [why, *of_page]
    hints += [("space", _what_space_does(view)), ("/", "filter"), (":", "commands"), ("←→", "step")]
    hints += [("n", "node")] if len(view.nodes) > 1 else []
    line: Line = []
    right = _hint("?", "help") + _hint("q", "quit")
    for key, word in dict.fromkeys([*hints, *_MORE_HINTS]):
        if width_of(line + _hint(key, word) + right) < width:
            line += _hint(key, word)
    return band(spread(line, right, width), width)


def _hint(key: str, word: str) -> Line:
    return [(f" {key}", "accent strong"), (f" {word} ", "dim")]


def _what_space_does(view: View) -> str:
    if view.source.about.live:
        return "go live" if view.playhead.state == "paused" else "pause"
    return "pause" if view.playhead.state == "playing" else "play"


def band(line: Line, width: int) -> Line:
    """The line on the background of the header and the foot."""
    return [(text, f"band {style}") for text, style in fit(line, width)]
