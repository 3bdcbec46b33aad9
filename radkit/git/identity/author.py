"""Writing signed changes to an identity."""

from collections.abc import Sequence

import msgspec

from radkit.git.identity import sshsig
from radkit.git.identity.change import MANIFEST, TYPE_NAME, Action, Propose
from radkit.git.identity.document import DOCUMENT_FILE, EMBEDS, Document, canonical_json
from radkit.git.pack.format import BLOB, object_id
from radkit.git.pack.objects import Objects
from radkit.git.writing import CommitDraft, Files
from radkit.protocol.ids import Oid, to_multibase
from radkit.protocol.signing import Signer


class Author:
    """A node that proposes and votes. Its alias only labels the commits: the signature says who it is."""

    def __init__(self, signer: Signer, alias: str) -> None:
        self._signer = signer
        name = alias.replace("<", "").replace(">", "") or "radicle"  # These would end Git's name field.
        self._person = f"{name} <{name}@{signer.nid}>"

    def endorse(self, blob: Oid) -> str:
        """The signature with which a vote for the document `blob` is cast."""
        return to_multibase(self._signer.sign(blob))

    def propose(
        self,
        objects: Objects,
        document: Document,
        title: str,
        parent: Oid | None = None,
        tips: Sequence[Oid] = (),
        when: int | None = None,
    ) -> Oid:
        """Write a revision of `parent`, or the first one, on top of the history's `tips`."""
        content = document.encode()
        blob = object_id(BLOB, content)
        action = Propose(title, str(blob), self.endorse(blob), str(parent) if parent else None)
        message = "Propose revision" if parent else "Initialize identity"
        return self.write(objects, action, message, tips, when, {EMBEDS: {DOCUMENT_FILE: content}})

    def write(
        self,
        objects: Objects,
        action: Action,
        message: str,
        tips: Sequence[Oid],
        when: int | None = None,
        embeds: Files | None = None,
    ) -> Oid:
        """Write one action as a change on top of `tips`. `embeds` are further files for its tree."""
        manifest = canonical_json({"typeName": TYPE_NAME, "version": 1})
        content = canonical_json(msgspec.to_builtins(action))
        draft = CommitDraft({MANIFEST: manifest, b"0": content, **(embeds or {})})
        gpgsig = sshsig.encode(self._signer.nid, self._signer.sign(draft.tree))
        return draft.write(
            objects, author=self._person, message=message, parents=tips, when=when, gpgsig=gpgsig
        )
