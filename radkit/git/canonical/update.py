"""Bringing the canonical refs in line with the namespaces, inside the transaction that changes those."""

from collections.abc import Callable

from radkit.git.canonical.quorum import NoQuorumError, find_quorum
from radkit.git.canonical.rules import Rule, Rules
from radkit.git.pack.format import COMMIT
from radkit.git.pack.reader import Reader
from radkit.git.refnames import BRANCHES, HEAD, namespace
from radkit.git.refs import Value
from radkit.git.transaction import Transaction


class _UnstorableError(Exception):
    """The value is agreed on, but Git could not hold it under that name."""


def update_canonical(
    objects: Reader, refs: Transaction, rules: Rules, warn: Callable[[str], None], *, everything: bool
) -> None:
    """Hold a vote on each name that changes in a voter's namespace, or else on `everything` with a rule."""
    changed = {
        name
        for nid, name in refs.namespace_changes()
        if (rule := rules.rule_for(name)) and nid in rule.allowed
    }
    head = rules.resolve(HEAD)
    for name in sorted({head, *changed, *_every_name(refs, rules)} if everything else changed):
        try:
            if rule := rules.rule_for(name):
                _elect(objects, refs, name, rule)
        except (NoQuorumError, _UnstorableError) as error:
            if name in changed or name == head:  # Old troubles with other refs have been told before.
                finding = "no quorum for" if isinstance(error, NoQuorumError) else "cannot set"
                warn(f"{finding} {name}: {error}")

    for name, target in rules.symbolic.items():
        # Git counts a symbolic ref that leads nowhere as damage, unless it is HEAD.
        if name == HEAD or refs.get(rules.resolve(name)):
            try:
                _place(refs, name, target)
            except _UnstorableError as error:
                warn(f"{name} cannot point at {target}: {error}")


def _every_name(refs: Transaction, rules: Rules) -> set[str]:
    places = {(namespace(nid), rule.prefix) for rule in rules.rules for nid in rule.allowed}
    return {name[len(home) :] for home, prefix in places for name in refs.names_starting_with(home + prefix)}


def _elect(objects: Reader, refs: Transaction, name: str, rule: Rule) -> None:
    votes = [oid for nid in rule.allowed if (oid := refs.get(namespace(nid) + name))]
    winner = find_quorum(objects, votes, rule.threshold)
    if name.startswith(BRANCHES) and objects.kind(winner) != COMMIT:
        raise _UnstorableError(f"a branch cannot point at the tag {winner}")
    _place(refs, name, winner)


def _place(refs: Transaction, name: str, value: Value) -> None:
    # Canonical refs are never deleted, so an old `f` can outlive its branch and stand in the way of `f/g`.
    if name != HEAD and refs.get(name) is None and refs.is_obstructed(name):
        raise _UnstorableError("its name clashes with another canonical ref, as `f` does with `f/g`")
    refs.set(name, value)
