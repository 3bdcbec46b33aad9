"""Four steps leave the reference with a marker that nothing will clear. radkit must walk away from them."""

import pytest

from radkit.control.errors import ControlTimeoutError
from radkit.control.replies import FetchSucceeded
from tests.support.jam import jammed, publish_large
from tests.support.reference import wait_until


@pytest.fixture
def hosts(network):
    a, b = network.add("a"), network.add("b")
    rid = publish_large(b)
    return a, b.start("reference"), rid


def test_the_reference_jams(hosts):
    """This shows that the steps are played rightly."""
    a, b, rid = hosts
    with jammed(a, b, rid, "reference"):
        with pytest.raises(ControlTimeoutError):
            a.client.fetch(rid, b.nid, patience=2)
        assert [marker.rid for marker in a.client.debug().fetching.active] == [rid]
        assert (a.link_to(b), b.link_to(a)) == ("inbound", None)


def test_radkit_keeps_no_marker_and_fetches_again(hosts):
    a, b, rid = hosts
    with jammed(a, b, rid, "radkit"):
        wait_until(lambda: not a.client.debug().fetching.active, timeout=2)
        assert a.defects() == []

        wait_until(lambda: a.link_to(b) and b.link_to(a), timeout=60)
        assert a.link_to(b) == "outbound"
        assert isinstance(a.client.fetch(rid, b.nid, patience=30), FetchSucceeded)
    assert (a.refs(rid), a.fsck(rid)) == (b.refs(rid), "")
