"""Each recorded repository clones to what the reference made of it."""

import pytest

from radkit.protocol.ids import NodeId
from radkit.protocol.worker import FetchError
from radkit.trace.events.worker import ServeRefused
from tests.support.repos import PUBLIC_FIXTURES, Peer, fixture_record, fsck, git, git_refs, load_fixture


def canonical(refs):
    return {name: oid for name, oid in refs.items() if not name.startswith(("refs/rad/", "refs/namespaces/"))}


@pytest.fixture
def seed(tmp_path):
    return Peer(tmp_path, "seed")


@pytest.mark.parametrize("name", PUBLIC_FIXTURES)
def test_a_clone_of_everything_has_the_recorded_refs(seed, mirror, name):
    rid, record = load_fixture(seed.storage, name), fixture_record(name)
    fetched = mirror.fetch(rid, seed)

    expected = record["canonicalRefs"] | {"refs/rad/id": record["identityHead"]}
    for nid, refs in record["namespaces"].items():
        expected |= {f"refs/namespaces/{nid}/{ref}": oid for ref, oid in refs.items()}
    assert git_refs(mirror.path(rid)) == expected
    assert git(mirror.path(rid), "symbolic-ref", "HEAD") == record["head"]
    assert fsck(mirror.path(rid)) == []
    assert fetched.clone
    assert {str(nid) for nid in fetched.namespaces} == record["namespaces"].keys()
    assert {update.name: str(update.new) for update in fetched.canonical} == record["canonicalRefs"]
    assert [nid.did for nid in fetched.repo.delegates] == record["delegates"]
    assert fetched.repo == mirror.storage.inspect(rid)
    assert fetched.repo.name == name


@pytest.mark.parametrize("name", PUBLIC_FIXTURES)
def test_a_clone_of_the_delegates_has_the_recorded_refs(seed, mirror, name):
    rid, record = load_fixture(seed.storage, name), fixture_record(name)["followedClone"]
    mirror.set_policies("followed")
    fetched = mirror.fetch(rid, seed)

    refs = git_refs(mirror.path(rid))
    assert set(fetched.repo.sigrefs) == set(map(NodeId.parse, record["namespaces"]))
    assert refs["refs/rad/id"] == record["identityHead"]
    assert canonical(refs) == record["canonicalRefs"]


@pytest.mark.parametrize("name", PUBLIC_FIXTURES)
def test_a_second_fetch_changes_nothing_and_asks_for_no_pack(seed, mirror, name):
    rid = load_fixture(seed.storage, name)
    mirror.fetch(rid, seed)
    fetched = mirror.fetch(rid, seed)

    assert not fetched.clone
    assert fetched.updates
    assert not any(update.changed for update in fetched.updates + fetched.canonical)
    assert len(mirror.channel.sent) == 1


@pytest.mark.parametrize("name", [*PUBLIC_FIXTURES, "private"])
def test_the_revisions_have_their_recorded_states(seed, name):
    rid, record = load_fixture(seed.storage, name), fixture_record(name)
    identity = seed.identity(rid)

    states = {str(revision.id): revision.state for revision in identity.revisions.values()}
    assert states == {revision["id"]: revision["state"] for revision in record["revisions"]}
    assert str(identity.root) == record["identityRoot"]
    for revision in identity.revisions.values():
        assert revision.document.encode() == seed.repository(rid).objects.blob(revision.blob)


def test_the_private_repository_is_not_served(seed, mirror):
    rid = load_fixture(seed.storage, "private")
    with pytest.raises(FetchError) as failure:
        mirror.fetch(rid, seed)

    assert failure.value.kind == "refused"
    assert [event.reason for event in seed.events(ServeRefused)] == ["private"]
    assert seed.channel.sent == []
    assert list(mirror.storage.path.iterdir()) == []
