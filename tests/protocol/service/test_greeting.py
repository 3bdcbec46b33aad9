"""What we say of ourselves, and ask for, when nothing has happened."""

import pytest

from radkit.protocol.service.clock import DAY, HOUR, MINUTE
from radkit.protocol.service.records import Memory
from radkit.protocol.wire.filter import Filter
from radkit.protocol.wire.messages import InventoryAnnouncement, NodeAnnouncement, Subscribe
from tests.support.service import EPOCH, ME, A, B, Table


def greeting(table, kind):
    table.connect(A, greet=False)
    return table.heard(A, kind)[0]


def test_a_node_that_seeds_everything_subscribes_to_everything():
    table = Table(seedingPolicy={"default": "allow"})
    assert greeting(table, Subscribe).filter == Filter.everything()


@pytest.mark.parametrize(("away", "asked"), [(HOUR, DAY), (5 * DAY, 5 * DAY + 3 * MINUTE)])
def test_the_replay_that_we_ask_for_covers_our_absence_and_at_least_a_day(away, asked):
    last_heard = NodeAnnouncement.signed(B, timestamp=EPOCH - away, alias="peer")
    table = Table(memory=Memory(announcements=[last_heard]))
    assert greeting(table, Subscribe).since == EPOCH - asked


def test_what_was_stored_while_the_clock_was_far_ahead_is_not_sent_or_built_on():
    ahead = EPOCH + 8 * HOUR
    stored = [
        InventoryAnnouncement.signed(ME, timestamp=ahead, inventory=[]),
        NodeAnnouncement.signed(B, timestamp=ahead, alias="peer"),
    ]
    table = Table(relay="always", memory=Memory(announcements=stored))
    table.connect(A, since=0)
    announcements = table.heard(A, NodeAnnouncement | InventoryAnnouncement)
    assert max(announcement.timestamp for announcement in announcements) < EPOCH + MINUTE


def test_an_unchanged_inventory_is_announced_again_after_a_day():
    table = Table()
    table.wait(2 * 3600)
    before = len(table.events("service.announced"))
    table.wait(3600)
    assert len(table.events("service.announced")) == before
    table.set_wall(table.wall + DAY)
    table.wait(3600)
    assert len(table.events("service.announced")) == before + 1
