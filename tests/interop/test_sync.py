"""Repositories travel between radkit and the reference, in both directions."""

import random
import re

import pytest

from radkit.control.replies import FetchFailed, FetchSucceeded
from radkit.lab.relay import Relay
from tests.support.reference import wait_until


def long_history(commits):
    """A `git fast-import` script in which each commit adds four objects: itself, two trees and a blob."""
    chance = random.Random(0)
    files = {}
    for number in range(commits):
        path = f"part{chance.randrange(20)}/file{chance.randrange(25)}.txt"
        files[path] = files.get(path, "") + f"Line {number}: {chance.randbytes(12).hex()}\n"
        yield (
            f"commit refs/heads/main\ncommitter a <a@example.invalid> {1_700_000_000 + number} +0000\n"
            f"data <<END\nChange {number}\nEND\nM 100644 inline {path}\ndata <<END\n{files[path]}END\n\n"
        )


def clone(host, rid, source):
    host.client.seed(rid)
    reply = host.client.fetch(rid, source.nid)
    assert isinstance(reply, FetchSucceeded), reply


def test_a_long_history_and_a_later_push_go_from_the_reference_through_radkit_to_the_reference(network):
    author, middle, reader = network.add("author"), network.add("middle"), network.add("reader")
    author.git("init", "--quiet", "--initial-branch=main", "history")
    author.git("fast-import", "--quiet", input="".join(long_history(10_000)), cwd=author.folder / "history")
    author.git("reset", "--quiet", "--hard", cwd=author.folder / "history")
    rid = author.publish("history")
    author.start("reference")
    middle.start("radkit").connect(author)
    reader.start("reference").connect(middle)

    clone(middle, rid, author)
    clone(reader, rid, middle)
    for host in (middle, reader):
        assert (host.refs(rid), host.fsck(rid)) == (author.refs(rid), "")
    assert (
        int(reader.git("--git-dir", reader.storage(rid), "rev-list", "--count", "--objects", "main"))
        == 40_000
    )

    commit = author.commit("history", "One more.")
    author.git("push", "rad", "main", cwd=author.folder / "history")
    wait_until(lambda: reader.head(rid) == commit)
    for host in (middle, reader):
        assert (host.refs(rid), host.fsck(rid)) == (author.refs(rid), "")


def test_radkit_serves_a_home_that_only_rad_has_touched(network):
    author, reader = network.add("author"), network.add("reader")
    rid = author.publish("notes")
    reader.start("reference").connect(author.start("radkit"))
    clone(reader, rid, author)
    assert (reader.refs(rid), reader.fsck(rid)) == (author.refs(rid), "")


def test_rad_clone_checks_out_what_radkit_published_and_gets_its_update(network):
    author = network.add("author", made_by="radkit").start("radkit")
    reader = network.add("reader").start("reference")
    reader.connect(author)
    rid = re.search(r"rad:z\w+", author.radkit("publish", author.working_copy("notes")))[0]
    wait_until(lambda: rid in reader.rad("node", "routing", "--json"))

    reader.rad("clone", rid)
    assert (reader.folder / "notes" / "README").read_text() == "notes, by author"
    assert (reader.refs(rid), reader.fsck(rid)) == (author.refs(rid), "")

    commit = author.commit("notes", "Second thoughts.")
    author.radkit("publish", author.working_copy("notes"))
    wait_until(lambda: reader.head(rid) == commit)


@pytest.mark.parametrize(("serving", "fetching"), [("radkit", "reference"), ("reference", "radkit")])
def test_a_private_repository_stays_where_it_is(network, serving, fetching):
    author, reader = network.add("author"), network.add("reader")
    rid = author.publish("diary", "private")
    author.rad(
        "id",
        "update",
        "--title",
        "Share",
        "--description",
        "",
        "--allow",
        f"did:key:{reader.nid}",
        "--no-confirm",
        cwd=author.working_copy("diary"),
    )
    reader.start(fetching).connect(author.start(serving))
    reader.client.seed(rid)
    assert isinstance(reader.client.fetch(rid, author.nid), FetchFailed)
    assert reader.refs(rid) == {}


@pytest.mark.parametrize(("serving", "fetching"), [("radkit", "reference"), ("reference", "radkit")])
def test_a_slow_link_is_no_timeout(network, serving, fetching):
    author, reader = network.add("author"), network.add("reader")
    author.working_copy("assets")
    author.commit("assets", random.Random(0).randbytes(600_000), "noise")
    rid = author.publish("assets")
    author.start(serving)
    with Relay(author.port) as relay:
        reader.start(fetching).connect(author, port=relay.port)
        reader.client.seed(rid)
        relay.trickle(200_000)
        assert isinstance(reader.client.fetch(rid, author.nid, timeout=1), FetchSucceeded)
    assert reader.refs(rid) == author.refs(rid)
