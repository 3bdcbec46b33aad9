"""Signing this node's own namespace."""

from collections.abc import Mapping, Sequence

from radkit.git import refnames
from radkit.git.errors import SigrefsError, StorageError
from radkit.git.pack.objects import Objects
from radkit.git.repository import Repository
from radkit.git.settle import set_namespace
from radkit.git.sigrefs import PARENT_ENTRY, REFS_FILE, SIGNATURE_FILE, check_names, encode_list
from radkit.git.transaction import Transaction
from radkit.git.writing import CommitDraft
from radkit.protocol.ids import Oid
from radkit.protocol.signing import Signer

_UNSIGNED = "refs/tmp/heads/"  # Where `rad` parks a push that it has yet to accept.


def sign_namespace(
    repository: Repository, refs: Transaction, signer: Signer, changes: Mapping[str, Oid | None]
) -> Oid:
    """Move or delete refs in our namespace, and sign the outcome. Return the tip of the signed refs.

    The chain only ever grows: peers would refuse a fork of it for good.
    """
    stored = repository.refs.of(signer.nid)
    tip = stored.get(refnames.SIGREFS)
    if repository.refs.is_broken(refnames.namespace(signer.nid) + refnames.SIGREFS):
        raise StorageError(f"our own {refnames.SIGREFS} in {repository.path} is damaged")
    wanted = {name: oid for name, oid in {**stored, **changes}.items() if oid and name != refnames.SIGREFS}
    listed = {name: oid for name, oid in wanted.items() if not name.startswith(_UNSIGNED)}
    check_names(listed)
    if tip is None or not _is_signed(repository, signer, tip, listed):
        entries = listed | {PARENT_ENTRY: tip} if tip else listed
        tip = write_sigrefs(repository.objects, signer, entries, [tip] if tip else [])
    set_namespace(refs, signer.nid, stored, wanted | {refnames.SIGREFS: tip})
    return tip


def write_sigrefs(
    objects: Objects, signer: Signer, entries: Mapping[str, Oid], parents: Sequence[Oid]
) -> Oid:
    content = encode_list(entries)
    draft = CommitDraft({REFS_FILE: content, SIGNATURE_FILE: signer.sign(content)})
    return draft.write(
        objects, author=f"radicle <{signer.nid}>", message="Update signed refs", parents=parents
    )


def _is_signed(repository: Repository, signer: Signer, tip: Oid, listed: Mapping[str, Oid]) -> bool:
    try:
        signed = repository.signed_refs(signer.nid, tip, repository.objects)
    except SigrefsError:
        return False  # A new commit on top makes the chain valid again.
    return signed.level == "parent" and signed.refs == listed
