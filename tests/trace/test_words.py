import pytest

from radkit.trace.events import Event, service
from radkit.trace.model import fold
from radkit.trace.reading import RECORD_TYPES
from radkit.trace.words import Names, amount, duration, harmless, printable, say
from tests.support.story import DOCS, MIRROR, NOTES, SEED, Story


@pytest.mark.parametrize("kind", RECORD_TYPES.values())
def test_every_event_has_words(kind):
    own = {name: "{x}" for name in kind.__struct_fields__ if name not in Event.__struct_fields__}
    assert say(kind(**own))
    assert Names().say(kind(**own))


def test_ids_become_names_or_short_ids():
    names = Names(fold(Story().events))
    event = service.FetchFailed("reset", f"lost {MIRROR} in {DOCS}", rid=NOTES, peer=SEED)
    short = f"{MIRROR[:7]}…{MIRROR[-7:]}"
    assert names.say(event) == f"fetch of notes from seed failed (reset): lost {short} in {DOCS[4:11]}"
    assert SEED in say(event)
    assert names.repo(NOTES) == f"notes ({NOTES[4:11]})"


def test_an_empty_field_leaves_no_hole():
    assert say(service.SeedingChanged("block", "all")) == "seeding policy (default): block (scope all)"
    assert say(service.SeedingChanged("none", "", rid=NOTES)) == f"seeding policy {NOTES}: none"


def test_text_from_a_peer_is_made_harmless():
    assert harmless("a\x1b[2J\nb\u202e\x9b é") == "a\\x1b[2J\\nb\\u202e\\x9b é"
    assert harmless("x" * 100, 10) == "x" * 9 + "…"


def test_printable_text_is_never_cut_and_can_always_be_encoded():
    assert printable("x" * 1000 + "\t\udcff\u2028") == "x" * 1000 + "\\t\\udcff\\u2028"


def test_quantities():
    assert [duration(ns) for ns in (5e3, 2e7, 15e8, 9e10, 4e12)] == [
        "5 µs",
        "20 ms",
        "1.5 s",
        "1 min 30 s",
        "1 h 6 min",
    ]
    assert [amount(size) for size in (5, 1536, 3 << 20, 5 << 30)] == ["5 B", "1.5 KiB", "3.0 MiB", "5.0 GiB"]
