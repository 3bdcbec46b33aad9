"""The lines that are on every page: the header, the tabs, the time bar and the keys."""

from collections.abc import Sequence

from radkit.tui import signs
from radkit.tui.drawing.text import Line, Span, fit, joined, spread, width_of
from radkit.tui.reports import verdict
from radkit.tui.view import View


def header(view: View, title: str, width: int) -> Line:
    scenes = view.scenes
    who: Line = [(f"{len(scenes)} nodes", "teal")] if len(scenes) > 1 else []
    if len(scenes) == 1:
        who = view.peer(scenes[0].node.id)
    lost = sum(scene.node.lost for scene in scenes)
    right = joined([(f"{lost:,} events lost" if lost else "", "warn"), verdict(view)[0]], ("  ", ""))
    left = [(" radkit ", "strong accent"), (" ", ""), *joined([who, (title, "dim")])]
    return _band(spread(left, [*right, (" ", "")], width))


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
    left = [_mode(view), (f" {signs.instant(view.moment.now)} ", "strong")]
    count = f"{history.end:,} events"
    if playhead.state != "following":
        count = f"{playhead.position + 1:,} of {playhead.capture.end:,}"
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
    if not (source.caught_up or source.ended):
        return " READING ", "badge accent"
    return (" ● FOLLOWING ", "badge good") if source.about.live else (" END ", "badge dim")


def key_bar(hints: Sequence[tuple[str, str]], width: int) -> Line:
    """As many hints as fit. Help and quit always do."""
    *optional, help_, quit_ = ([(f" {key}", "accent strong"), (f" {word} ", "dim")] for key, word in hints)
    line: Line = []
    for hint in optional:
        if width_of(line + hint + help_ + quit_) < width:
            line += hint
    return _band(spread(line, help_ + quit_, width))


def notice(words: Line, width: int) -> Line:
    return _band(fit([(" ", ""), *words], width))


def _band(line: Line) -> Line:
    return [(text, f"band {style}") for text, style in line]
