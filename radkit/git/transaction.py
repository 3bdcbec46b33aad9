"""A set of ref changes that happen together.

Until it is committed, a transaction is a view of the refs as they would be. So the identity and the
canonical refs can be worked out beforehand, and change in the same instant as the namespaces they follow.
"""

from radkit.git import journal
from radkit.git.errors import StorageError
from radkit.git.refnames import IDENTITY, NAMESPACES, SIGREFS, folders, namespace
from radkit.git.refs import PACKED_REFS, Refs, Value, encode_loose, encode_packed, owner
from radkit.protocol.ids import NodeId, Oid
from radkit.protocol.worker import RefUpdate

MANY_NEW_REFS = 32
"""From this many on, one `packed-refs` is quicker to write than a file for each."""


class RefsMovedError(StorageError):
    """Another program changed a ref between our reading and our writing it."""


class Transaction:
    def __init__(self, refs: Refs) -> None:
        self._refs = refs
        self._old: dict[str, Value | None] = {}
        self._new: dict[str, Value | None] = {}
        self._new_folders: set[str] = set()

    def get(self, name: str) -> Oid | None:
        if name not in self._new:
            return self._refs.get(name)
        value = self._new[name]
        return self.get(value) if isinstance(value, str) else value

    def in_namespaces(self, name: str) -> dict[NodeId, Oid]:
        """The ref `name` of each node that would have one."""
        found = self._refs.in_namespaces(name)
        for nid, changed in self.namespace_changes():
            if changed == name:
                found.pop(nid, None)
                if oid := self.get(namespace(nid) + name):
                    found[nid] = oid
        return found

    def namespace_changes(self) -> list[tuple[NodeId, str]]:
        """Whose ref changes, and its name within that namespace."""
        parts = (name.split("/", 3) for name in self._new if name.startswith(NAMESPACES))
        return [(nid, name) for _, _, folder, name in parts if (nid := owner(folder))]

    def names_starting_with(self, prefix: str) -> set[str]:
        names = set(self._refs.starting_with(prefix))
        return names | {name for name in self._new if name.startswith(prefix)}

    def is_obstructed(self, name: str) -> bool:
        """Whether a ref has the name of one of `name`'s folders, or lies in a folder called `name`."""
        if name in self._new_folders or self._refs.starting_with(name + "/"):
            return True
        return any(self._new.get(folder) or self._refs.read(folder) for folder in folders(name))

    def set(self, name: str, new: Value | None) -> bool:
        """Point `name` at an object or at another ref, or delete it. Tell whether that is a change."""
        old = self._refs.read(name)
        if old != new:
            self.move(name, old, new)
        return old != new

    def move(self, name: str, old: Value | None, new: Value | None) -> None:
        """Like `set`, for a caller who has read `old` and whose change rests on it."""
        self._old[name], self._new[name] = old, new
        if old is None and not name.startswith(NAMESPACES):
            self._new_folders.update(folders(name))

    def updates(self) -> list[RefUpdate]:
        """The changes, but for those of symbolic refs."""
        return [
            RefUpdate(name, None if isinstance(old, str) else old, new)
            for name, old in self._old.items()
            if not isinstance(new := self._new[name], str)
        ]

    def commit(self, *, in_draft: bool = False) -> None:
        """Make every change or none. When this returns, they would outlast a power cut."""
        if not self._new:
            return
        created = {
            name: new for name, new in self._new.items() if self._old[name] is None and isinstance(new, Oid)
        }
        deleted = [name for name, new in self._new.items() if new is None]
        before = self._refs.packed()
        plan: journal.Plan = {}
        # New refs are packed if they are many, or the repository is new, or a deletion rewrites the file
        # anyway. The last also makes room for `f/g` while `f` is still a file.
        if deleted or len(created) >= MANY_NEW_REFS or IDENTITY in created:
            kept = {name: oid for name, oid in before.refs.items() if self._new.get(name, oid) is not None}
            plan[PACKED_REFS] = encode_packed(kept | created)
            plan |= {name: journal.REMOVE for name in deleted if self._refs.read_loose(name)}
        else:
            created = {}
        # Signed refs go last, so that a peer who is served meanwhile finds all that they name.
        for name in sorted(self._new.keys() - created, key=lambda name: (name.endswith(SIGREFS), name)):
            if (new := self._new[name]) is not None:
                plan[name] = encode_loose(new)

        def check() -> None:
            if PACKED_REFS in plan and self._refs.packed().refs != before.refs:
                raise RefsMovedError(f"another program is changing {PACKED_REFS}")
            for name, old in self._old.items():
                if old != self._refs.read(name) and old != self._refs.get(name):
                    raise RefsMovedError(f"another program is changing {name}")

        if in_draft and not deleted:
            journal.carry_out_in_draft(self._refs, plan)
        else:
            journal.carry_out(self._refs, plan, check)


def pack_namespaces(refs: Refs) -> None:
    """Move the namespaces' refs from their files into `packed-refs`, where they are quicker to list."""
    loose = refs.loose_starting_with(NAMESPACES)
    plain = {name: value for name, value in loose.items() if isinstance(value, Oid)}
    before = refs.packed()

    def check() -> None:
        if refs.packed().refs != before.refs or any(refs.read_loose(name) != plain[name] for name in plain):
            raise RefsMovedError("another program is changing the refs")

    plan = {PACKED_REFS: encode_packed(before.refs | plain)} | dict.fromkeys(plain, journal.REMOVE)
    journal.carry_out(refs, plan, check)
