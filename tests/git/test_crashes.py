"""A clone, a pull and a publication are killed, or run out of disk, at every step that writes."""

import errno
import itertools
import os
import resource
import shutil
import signal
import sys
import traceback

import pytest

from radkit.git.publish import publish
from radkit.git.refnames import SIGREFS
from radkit.protocol.errors import RadkitError
from radkit.trace.events.node import Problem
from tests.support.repos import MAIN, Peer, Source, fsck

FINISHED, REFUSED, BUG = 0, 10, 11
NEEDS_SPACE = {"open", "os.mkdir", "os.rename", "os.link"}
FREES_SPACE = {"os.remove", "os.rmdir"}


def run_until(step, disaster, work):
    """Run `work` in a process that meets `disaster` at its nth change to the disk. Tell if it met it."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (FINISHED, -signal.SIGKILL if disaster == "kill" else REFUSED)
        return status != FINISHED
    steps = itertools.count()

    def watch(event, arguments):
        if event == "open" and not arguments[2] & os.O_CREAT:
            return
        if event in NEEDS_SPACE | FREES_SPACE and (now := next(steps)) >= step:
            if disaster == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))  # From now on, writes are cut short.
            if event in NEEDS_SPACE and now > step:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    status = BUG
    try:
        sys.addaudithook(watch)
        work()
        status = FINISHED if next(steps) <= step else REFUSED
    except RadkitError:
        status = REFUSED
    except BaseException:
        os.write(2, traceback.format_exc().encode())
    finally:
        os._exit(status)


def survives(tmp_path, disaster, work, rid, template=None):
    """After each crash the node restarts to all of `work` or none of it, and can then do it all."""

    def fresh():
        shutil.rmtree(tmp_path / "victim", ignore_errors=True)
        if template:
            shutil.copytree(template.storage.path, tmp_path / "victim")
        return Peer(tmp_path, "victim")

    def state(peer):
        """The refs, but for those whose ids depend on the time."""
        refs = peer.refs(rid) if peer.repository(rid) else {}
        return {name: oid for name, oid in refs.items() if "/heads/" in name}, len(refs)

    victim = fresh()
    before = state(victim)
    work(victim)
    after = state(victim)
    outcomes = []
    for step in itertools.count():
        victim = fresh()
        if not run_until(step, disaster, lambda victim=victim: work(victim)):
            break
        restarted = Peer(tmp_path, "victim")
        for info in restarted.storage.scan(restarted.tracer):
            check_sound(restarted, info)
        assert restarted.events(Problem) == []
        assert {path.name for path in restarted.storage.path.glob("*")} <= {rid.bare}
        outcomes.append(state(restarted))
        work(restarted)
        assert state(restarted) == after
    assert len(outcomes) > 10
    assert before in outcomes
    assert all(outcome in (before, after) for outcome in outcomes)


def check_sound(peer, info):
    repository = peer.repository(info.rid)
    assert fsck(repository.path) == []
    assert [*repository.path.rglob("*.lock"), *repository.path.glob("radkit-*")] == []
    for nid, tip in info.sigrefs.items():
        signed = repository.signed_refs(nid, tip, repository.objects)
        assert repository.refs.of(nid) == signed.refs | {SIGREFS: tip}


@pytest.fixture(params=["kill", "full disk"])
def disaster(request):
    return request.param


def test_a_clone(tmp_path, laptop, disaster):
    rid = laptop.found()
    survives(tmp_path, disaster, lambda victim: victim.fetch(rid, laptop), rid)


def test_a_pull_that_creates_moves_and_deletes(tmp_path, laptop, mirror, a, disaster):
    rid = laptop.found()
    mirror.fetch(rid, laptop)
    laptop.push(rid, {"refs/heads/f": laptop.ref(rid, MAIN)})
    mirror.fetch(rid, laptop)
    laptop.push(rid, {"refs/heads/f": None, "refs/heads/f/g": laptop.advance(rid, "second")})
    laptop.advance(rid, "a contribution", a)
    survives(tmp_path, disaster, lambda victim: victim.fetch(rid, laptop), rid, mirror)


@pytest.mark.parametrize("is_first", [True, False])
def test_a_publication(tmp_path, disaster, is_first):
    source = Source(tmp_path / "notes")
    source.commit({"README": "first"})
    config = source.path / ".git" / "config"
    unlinked = config.read_text()
    earlier = Peer(tmp_path / "earlier", "victim")
    rid = publish(earlier.storage, source.path).rid
    source.commit({"README": "second"})

    def work(victim):
        # What is in the user's own repository is for Git's rules: a lock left there is removed by hand.
        for lock in (source.path / ".git").rglob("*.lock"):
            lock.unlink()
        if is_first and not victim.repository(rid) and config.read_text() != unlinked:
            source.git("remote", "remove", "rad")
        publish(victim.storage, source.path)

    survives(tmp_path, disaster, work, rid, None if is_first else earlier)
