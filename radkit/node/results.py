"""What the everyday operations report."""

from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from radkit.git.storage import Storage
from radkit.protocol.address import Address
from radkit.protocol.errors import RadkitError
from radkit.protocol.ids import NodeId, Oid, RepoId
from radkit.protocol.policy import Scope, Seeding, Verdict


class Status(Struct, frozen=True):
    nid: NodeId
    alias: str
    home: Path
    running: bool
    implementation: Literal["radkit", "reference"] | None = None
    listening: tuple[Address, ...] = ()
    peers: int = 0
    """How many are connected."""
    repositories: int = 0
    """How many are in storage."""
    active_fetches: int = 0
    queued_fetches: int = 0


class Repo(Struct, frozen=True):
    """A repository that is in storage, or has a policy of its own, or both."""

    rid: RepoId
    policy: Verdict
    """`allow` if it is seeded."""
    scope: Scope | None
    stored: bool = False
    name: str = ""
    description: str = ""
    public: bool = True
    default_branch: str = ""
    head: Oid | None = None
    """The tip of the default branch that the delegates agree on."""
    problem: str = ""
    """Why it cannot be read, if it cannot."""

    @classmethod
    def read(cls, storage: Storage, rid: RepoId, seeding: Seeding) -> "Repo":
        repo = cls(rid, seeding.policy, seeding.scope if seeding.policy == "allow" else None)
        try:
            repository = storage.open(rid)
            if repository is None:
                return repo
            _, document = repository.identity()
            repo = replace(repo, stored=True, public=document.public, head=repository.refs.get("HEAD"))
        except (RadkitError, OSError) as error:
            return replace(repo, stored=True, problem=str(error))
        if (project := document.project) is None:
            return repo
        return replace(
            repo, name=project.name, description=project.description, default_branch=project.default_branch
        )
