"""What the files in a reference node's home add to its events."""

import json
import sqlite3
from contextlib import closing

import pytest
from dulwich.index import commit_tree
from dulwich.objects import Blob, Commit
from dulwich.repo import Repo

from radkit.analysis.reference.home import HomeFacts
from radkit.analysis.reference.observed.emitter import Emitter
from tests.support.story import DOCS, LAPTOP, NOTES

PROJECT = {"xyz.radicle.project": {"name": "notes"}}


def store(home, rid, document):
    with Repo.init_bare(home / "storage" / rid.removeprefix("rad:"), mkdir=True) as repo:
        blob, commit = Blob.from_string(json.dumps(document).encode()), Commit()
        repo.object_store.add_object(blob)
        commit.tree = commit_tree(repo.object_store, [(b"embeds/radicle.json", blob.id, 0o100644)])
        commit.author = commit.committer = b"laptop <laptop@example.com>"
        commit.author_time = commit.commit_time = commit.author_timezone = commit.commit_timezone = 0
        commit.message = b"Initialize identity"
        repo.object_store.add_object(commit)
        repo.refs[b"refs/rad/id"] = commit.id


@pytest.mark.parametrize(
    ("document", "title", "public"),
    [
        ({"payload": PROJECT}, "notes", True),
        ({"payload": PROJECT, "visibility": {"type": "public"}}, "notes", True),
        ({"payload": PROJECT, "visibility": {"type": "private"}}, "notes", False),
        ({"payload": {"com.example.other": {}}}, "", True),
    ],
)
def test_a_stored_repository_is_described_by_its_identity_document(tmp_path, document, title, public):
    (tmp_path / "storage").mkdir()
    store(tmp_path, NOTES, document)
    emitter = Emitter(LAPTOP, 0)
    HomeFacts(tmp_path, emitter).list_storage(60)
    assert [(event.rid, event.title, event.public) for event in emitter.take()] == [(NOTES, title, public)]


def test_policies_that_cannot_be_read_just_now_are_not_taken_for_gone(tmp_path):
    (tmp_path / "node").mkdir()
    emitter = Emitter(LAPTOP, 0)
    facts = HomeFacts(tmp_path, emitter)

    def changes():
        facts.update_policies()
        return [(event.rid, event.policy) for event in emitter.take()]

    with closing(sqlite3.connect(tmp_path / "node" / "policies.db", isolation_level=None)) as rad:
        rad.executescript("CREATE TABLE seeding (id, policy, scope); CREATE TABLE following (id, policy)")
        rad.execute("INSERT INTO seeding VALUES (?, 'allow', 'all')", [NOTES])
        assert changes() == [(NOTES, "allow")]
        rad.execute("INSERT INTO seeding VALUES (?, 'allow', 'all')", [DOCS])
        rad.execute("BEGIN EXCLUSIVE")
        assert changes() == []
        rad.execute("ROLLBACK")
        assert changes() == [(DOCS, "allow")]
