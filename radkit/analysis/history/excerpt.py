"""A part of a source, cut by time and by a filter: what `radkit trace` shows, counts, saves and exports."""

from collections.abc import Iterator, Sequence
from typing import Self

from radkit.analysis.filter import Selection
from radkit.analysis.history.history import History
from radkit.analysis.history.when import When
from radkit.analysis.sources import POLL_SECONDS, Source
from radkit.protocol.errors import InvalidValueError
from radkit.trace.events import Event
from radkit.trace.model import fold
from radkit.trace.state import Model
from radkit.trace.words import Names


class Excerpt:
    """It reads the source up to the present first, so that names and the end are known from the start."""

    def __init__(
        self, source: Source, text: str = "", since: When | None = None, until: When | None = None
    ) -> None:
        self.history = history = History(source)
        self.following = False
        """Whether `batches` has given all of the past, and now waits for the present."""
        try:
            self.selection = selection = Selection(text)
            history.catch_up()
            selection.foresee(history.model, history.now)
            selection.since = since.on(history) if since else None
            selection.until = until.on(history) if until else None
            if since and until and since.on(history) > until.on(history):
                raise InvalidValueError("the time range ends before it begins")
        except BaseException:
            history.close()
            raise

    def batches(self, follow: bool = False) -> Iterator[Sequence[Event]]:
        """The range's events, unfiltered, after a checkpoint of the state if the range starts part-way.

        With `follow` it goes on with what the source brings, and yields an empty batch when that is nothing.
        """
        history, since = self.history, self.selection.since
        start = history.start if since is None else history.position_at(since)
        if summary := history.summary_before(start):
            yield summary
        for _, events in history.batches(start, self._end()):
            yield events
        self.following = follow
        while follow and not history.source.ended and not self._is_past():
            events = list(history.source.read(POLL_SECONDS))
            fold(events, history.model)
            yield self.selection.up_to_end(events)

    def picked(self, follow: bool = False) -> Iterator[list[Event]]:
        """The events that are in range and pass the filter."""
        return map(self.selection.pick, self.batches(follow))

    def state(self) -> tuple[Model, int, Names]:
        """The state at the end of the range, the time then, and all the names that the source knows."""
        history, until = self.history, self.selection.until
        if until is None or until >= history.now:
            return history.model, history.now, history.names
        return history.model_at(self._end() - 1), until, history.names

    def _end(self) -> int:
        until = self.selection.until
        return self.history.end if until is None else self.history.position_at(until + 1)

    def _is_past(self) -> bool:
        return self.selection.until is not None and self.history.now > self.selection.until

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.history.close()
