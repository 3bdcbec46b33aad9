"""The four steps that leave a lasting marker in the reference, and a transfer that is only stalled."""

import random
import threading
from contextlib import contextmanager, suppress

from radkit.control.errors import ControlError
from radkit.lab.relay import Relay
from tests.support.reference import wait_until

_PAST_THE_SIGNED_REFS = 50_000


def publish_large(host, name="notes"):
    """A repository whose pack is large enough to be caught on its way."""
    host.working_copy(name)
    host.commit(name, random.Random(0).randbytes(600_000), file="noise")
    return host.publish(name)


def _ask_for(fetcher, seed, rid):
    def ask():
        with suppress(ControlError):
            fetcher.client.fetch(rid, seed.nid, timeout=120)

    fetcher.client.seed(rid)
    threading.Thread(target=ask, daemon=True).start()


def stall_fetch(fetcher, seed, relay, rid):
    """Start a fetch through `relay`, and return once it hangs in mid-pack."""
    relay.stall(after=_PAST_THE_SIGNED_REFS)
    _ask_for(fetcher, seed, rid)
    relay.wait_stalled()


def _reset(relay, *hosts_and_peers):
    relay.reset()
    for host, peer in hosts_and_peers:
        wait_until(lambda host=host, peer=peer: not host.link_to(peer), what=f"{host} to lose {peer}")


@contextmanager
def jammed(a, b, rid, implementation="reference", *options):
    """Start `a`, which must be stopped, and take it through the steps against `b`, which runs and has `rid`.

    Yields the relay by which `a` dials `b`. Waiting for the redial takes about six seconds.
    """
    with Relay(b.port) as outward, Relay(a.port) as inward:
        a.configure(connect=[b.address_at(outward.port)]).start(implementation, *options)
        wait_until(lambda: a.link_to(b) and b.link_to(a))
        outward.refusing = True
        _reset(outward, (a, b), (b, a))

        b.connect(a, port=inward.port)
        _reset(inward, (a, b), (b, a))

        outward.refusing = False
        wait_until(lambda: a.link_to(b) and b.link_to(a), what=f"{a} to redial")

        stall_fetch(a, b, outward, rid)
        outward.reset()
        outward.resume()
        wait_until(lambda: not a.client.debug().metrics.open_channels, what="the stream to close")
        yield outward
