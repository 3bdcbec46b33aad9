"""The inspector, attached to a real radicle-node that has leaked a marker."""

from tests.support.jam import jammed, publish_large
from tests.tui.seat import Seat


def test_the_first_screen_names_the_leak_the_repository_and_the_remedy(network):
    seed = network.add("seed")
    rid = publish_large(seed)
    laptop = network.add("laptop")
    with jammed(laptop, seed.start("reference"), rid), Seat(laptop.home) as seat:
        assert seat.line_with("marker-leak (likely)", rid.removeprefix("rad:")[:7])
        assert "Remedy Restart the node" in seat.prose
        assert "does not show the wire's side" in seat.press("5").prose
        assert seat.press("4").line_with("takes the TaskResult", "unseen")
        assert "Nothing matches" in seat.answer(":", "connect to").screen  # Inspecting it is read-only.
