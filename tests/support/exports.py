"""Traces that are worth exporting, and the export of one as bytes."""

import io

from radkit.analysis.export import export
from radkit.analysis.filter import Selection
from radkit.trace.events import reactor, service
from radkit.trace.file import Header
from radkit.trace.model import fold
from tests.support.story import DOCS, MIRROR, NOTES, SEED, Story

NASTY = 'x;\nP->>S: <img src=x>%%{init}%% $$a$$ #35; "\x1b[2J\x00'


def exported(events, format_name, text="", *, batch=1000, **limits):
    output = io.BytesIO()
    batches = (events[start : start + batch] for start in range(0, len(events), batch))
    selection = Selection(text, **limits)
    end = fold(events)
    selection.foresee(end, end.time)
    export(batches, output, format_name, header=Header(origin_ns=10**18), selection=selection)
    return output.getvalue()


def eventful():
    """Fetch 1 succeeds and 2 fails. Fetch 3 leaks, 4 is queued behind it, and 5 is running at the end.

    The mirror's alias, the name of its repository and one reason are as awkward as text can be.
    """
    story = Story().connect().connect(MIRROR)
    story.emit(service.NodeLearned(NASTY, 1, peer=MIRROR))
    story.fetch()
    story.fetch(DOCS, MIRROR, failure="timeout")
    story.emit(service.FetchFailed("reset", NASTY, rid=DOCS, peer=MIRROR))
    story.now += 10**9
    with story.turn(busy_ns=500):
        story.emit(reactor.Lagged(120))
    request = story.start(NOTES, SEED)
    story.disconnect(cancel=False)
    story.finish(request, dropped=True)
    story.now += 10**9
    with story.turn():
        story.ask(NOTES, MIRROR)
    story.start(DOCS, MIRROR)
    story.emit(service.RepositoryKnown(NASTY, True, 1, rid=DOCS))
    return story.events
