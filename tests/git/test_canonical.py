"""Rules, quorums, and the top-level refs that a fetch ends with."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radkit.git.canonical.quorum import NoQuorumError, find_quorum
from radkit.git.canonical.rules import Rule, Rules
from radkit.git.errors import RulesError
from radkit.git.identity.document import CANONICAL_REFS, PROJECT, Document
from radkit.git.writing import CommitDraft
from tests.support.repos import MAIN, Peer, fsck, git, signer_named

ANY_DELEGATE = {"allow": "delegates", "threshold": 1}
NIDS = (signer_named("a").nid, signer_named("b").nid)
PROJECT_PAYLOAD = {PROJECT: {"name": "x", "description": "", "defaultBranch": "main"}}


def rules_of(rules, symbolic=None):
    stored = {"rules": rules, "symbolic": symbolic or {}}
    return Rules.of(Document(NIDS, 2, PROJECT_PAYLOAD | {CANONICAL_REFS: stored}))


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """1 ← 2 ← 3 and 1 ← L. M merges 2 and L, X is unrelated, and T and U are tags of 1."""
    peer = Peer(tmp_path_factory.mktemp("history"), "laptop")
    rid, made = peer.found(), {}
    for name, parents in {"1": "", "2": "1", "3": "2", "L": "1", "X": ""}.items():
        made[name] = peer.commit(rid, name, *(made[parent] for parent in parents))
    merges = sorted(peer.commit(rid, f"merge {number}", made["2"], made["L"]) for number in range(200))
    made |= {"m": merges[0], "M": merges[-1]}
    made |= {name: peer.tag(rid, name, made["1"]) for name in "TU"}
    return peer.repository(rid).objects, made


@pytest.mark.parametrize(
    ("votes", "threshold", "winner"),
    [
        ("123", 1, "3"),
        ("123", 2, "2"),
        ("123", 3, "1"),
        ("12L", 2, "1"),
        ("2L", 1, None),
        ("2L", 2, None),
        ("33X", 2, None),
        ("", 1, None),
        ("223L", 3, "2"),
        ("223L", 4, None),  # The reference counts the vote of 3 twice.
        ("2Lm", 1, "m"),  # The reference finds the merge only if its id is low.
        ("2LM", 1, "M"),
        ("TTU", 2, "T"),
        ("TU", 1, None),
        ("TU", 2, None),
        ("T1", 1, None),
        ("T1", 2, None),
        ("TT2L", 2, "T"),
        ("TU11", 2, "1"),
    ],
)
def test_quorums(history, votes, threshold, winner):
    objects, made = history
    try:
        found = find_quorum(objects, [made[vote] for vote in votes], threshold)
    except NoQuorumError:
        found = None
    assert found == made.get(winner)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.data())
def test_the_quorum_follows_from_ancestry_whatever_the_dates(history, data):
    objects, _ = history
    commits, ancestors = [], {}
    for number in range(data.draw(st.integers(1, 9))):
        parents = data.draw(st.lists(st.sampled_from(commits), max_size=2, unique=True)) if commits else []
        when = data.draw(st.integers(1, 4))
        commit = CommitDraft({}).write(
            objects, author="a <a>", message=str(number), parents=parents, when=when
        )
        ancestors[commit] = {commit}.union(*(ancestors[parent] for parent in parents))
        commits.append(commit)
    votes = data.draw(st.lists(st.sampled_from(commits), min_size=1, max_size=5))
    threshold = data.draw(st.integers(1, len(votes)))

    supported = {tip for tip in votes if sum(tip in ancestors[vote] for vote in votes) >= threshold}
    expected = [tip for tip in supported if supported <= ancestors[tip]]
    if expected and all(ancestors[one] & ancestors[other] for one in votes for other in votes):
        assert [find_quorum(objects, votes, threshold)] == expected
    else:
        with pytest.raises(NoQuorumError):
            find_quorum(objects, votes, threshold)


@pytest.mark.parametrize(
    ("pattern", "matching", "others"),
    [
        ("refs/tags/v1.0", ["refs/tags/v1.0"], ["refs/tags/v1x0", "refs/tags/v1.0.1"]),
        ("refs/tags/v*", ["refs/tags/v", "refs/tags/v1/rc"], ["refs/tags/w1"]),
        ("refs/heads/*/end", ["refs/heads/end", "refs/heads/a/b/end"], ["refs/heads/a/bend"]),
        ("refs/tags/v*-rc", ["refs/tags/v1-rc"], ["refs/tags/v1/2-rc"]),
    ],
)
def test_patterns(pattern, matching, others):
    assert list(filter(Rule(pattern, NIDS, 1).matches, matching + others)) == matching


def test_the_most_specific_rule_comes_first():
    ordered = [
        "refs/tags/qa/*",
        "refs/tags/a",
        "refs/tags/b",
        "refs/tags/v1*",
        "refs/tags/v*x",
        "refs/tags/v*",
    ]
    ordered += ["refs/*/a"]
    rules = rules_of(dict.fromkeys(reversed(ordered), ANY_DELEGATE))
    assert [rule.pattern for rule in rules.rules] == [MAIN, *ordered]


def test_the_default_branch_has_the_documents_threshold_unless_a_rule_matches_it():
    assert rules_of({}).rule_for(MAIN).threshold == 2
    assert rules_of({}).rule_for("refs/tags/v1") is None
    assert rules_of({"refs/heads/*": ANY_DELEGATE}).rule_for(MAIN).threshold == 1


def test_no_pattern_reaches_radicles_own_refs():
    rules = rules_of({"refs/*/id": ANY_DELEGATE})
    assert rules.rule_for("refs/x/id")
    assert not rules.rule_for("refs/rad/id")
    assert not rules.rule_for("refs/namespaces/z6Mk/refs/rad/id")


@pytest.mark.parametrize(
    ("rules", "symbolic", "complaint"),
    [
        ({"refs/rad/*": ANY_DELEGATE}, {}, "cannot be a canonical ref"),
        ({"refs/*/a/*": ANY_DELEGATE}, {}, "cannot be a canonical ref"),
        ({"refs/tags/*": {"allow": "delegates", "threshold": 3}}, {}, "its threshold is 3"),
        ({"refs/tags/*": {"allow": [], "threshold": 1}}, {}, "names 0 nodes"),
        ({"refs/tags/*": {"allow": "anyone", "threshold": 1}}, {}, "anyone"),
        ({}, {"refs/heads/../../config": MAIN}, "cannot be a canonical ref"),
        ({}, {"refs/namespaces/z6Mk/refs/rad/sigrefs": MAIN}, "cannot be a canonical ref"),
        ({"refs/tags/*": ANY_DELEGATE}, {"refs/tags/a": MAIN}, "also has a rule"),
        ({}, {"refs/heads/a": "refs/heads/b"}, "has no rule"),
        ({}, {"refs/heads/a": "refs/heads/b", "refs/heads/b": "refs/heads/a"}, "cycle"),
        ({"refs/heads/*": ANY_DELEGATE}, {"HEAD": "refs/heads/b"}, "but the default branch"),
        ({MAIN: ANY_DELEGATE}, {"HEAD": MAIN}, "delegates and threshold"),
    ],
)
def test_invalid_rules(rules, symbolic, complaint):
    with pytest.raises(RulesError, match=complaint):
        rules_of(rules, symbolic)


def with_rules(rules, **more):
    return {CANONICAL_REFS: {"rules": rules, **more}}


def test_invalid_rules_cost_only_the_canonical_refs(laptop, mirror):
    rid = laptop.found(payload=with_rules({"refs/rad/*": ANY_DELEGATE}))
    assert mirror.fetch(rid, laptop).canonical == ()
    assert mirror.ref(rid, MAIN, laptop)
    assert "no canonical ref is set" in mirror.warnings()[0]


def test_symbolic_refs_are_set(laptop, mirror):
    rid = laptop.found(payload=with_rules({}, symbolic={"refs/heads/master": MAIN}))
    mirror.fetch(rid, laptop)
    assert git(mirror.path(rid), "symbolic-ref", "refs/heads/master") == MAIN


def test_delegates_without_a_quorum_who_later_agree(laptop, mirror, a):
    rid = laptop.found([a], threshold=2)
    base = laptop.ref(rid, MAIN, laptop)
    laptop.advance(rid, "ours")
    laptop.push(rid, {MAIN: laptop.commit(rid, "theirs", base)}, a)

    assert mirror.fetch(rid, laptop).canonical == ()
    assert mirror.warnings() == [f"no quorum for {MAIN}: nothing has the 2 votes that are needed"]
    assert [info.rid for info in mirror.storage.scan(mirror.tracer)] == [rid]

    agreed = laptop.ref(rid, MAIN, laptop)
    laptop.push(rid, {MAIN: agreed}, a)
    mirror.fetch(rid, laptop, [a])
    assert mirror.ref(rid, MAIN) == agreed

    laptop.push(rid, {MAIN: laptop.commit(rid, "theirs again", base)}, a)
    mirror.fetch(rid, laptop, [a])
    assert mirror.ref(rid, MAIN) == agreed


def test_a_new_rule_applies_to_a_tag_that_is_already_there(laptop, mirror):
    rid = laptop.found()
    tag = laptop.tag(rid, "v1", laptop.ref(rid, MAIN))
    laptop.push(rid, {"refs/tags/v1": tag})
    mirror.fetch(rid, laptop)
    assert mirror.ref(rid, "refs/tags/v1") is None

    payload = laptop.identity(rid).current.document.payload
    laptop.revise(rid, payload=payload | with_rules({"refs/tags/*": ANY_DELEGATE}))
    mirror.fetch(rid, laptop, [laptop])
    assert mirror.ref(rid, "refs/tags/v1") == tag


def test_a_deletion_can_settle_a_disagreement(laptop, mirror, a):
    rid = laptop.found([a])
    laptop.push(rid, {MAIN: laptop.commit(rid, "unrelated")}, a)
    mirror.fetch(rid, laptop)
    assert mirror.ref(rid, MAIN) is None

    laptop.push(rid, {MAIN: None}, a)
    mirror.fetch(rid, laptop, [a])
    assert mirror.ref(rid, MAIN) == laptop.ref(rid, MAIN, laptop)


def test_a_new_default_branch_moves_head(laptop, mirror):
    rid = laptop.found()
    laptop.push(rid, {"refs/heads/next": laptop.commit(rid, "next")})
    mirror.fetch(rid, laptop)
    laptop.revise(rid, payload={PROJECT: {"name": "x", "description": "", "defaultBranch": "next"}})
    mirror.fetch(rid, laptop, [laptop])
    assert git(mirror.path(rid), "rev-parse", "HEAD") == str(laptop.ref(rid, "refs/heads/next", laptop))


@pytest.mark.parametrize(("old", "new"), [("f", "f/g"), ("f/g", "f")])
def test_a_canonical_name_that_git_cannot_store_is_only_a_warning(laptop, mirror, old, new):
    rid = laptop.found(payload=with_rules({"refs/heads/*": ANY_DELEGATE}))
    tip, old, new = laptop.ref(rid, MAIN), f"refs/heads/{old}", f"refs/heads/{new}"
    laptop.push(rid, {old: tip})
    mirror.fetch(rid, laptop)
    laptop.push(rid, {old: None, new: tip})

    mirror.fetch(rid, laptop, [laptop])

    assert (mirror.ref(rid, old), mirror.ref(rid, new), mirror.ref(rid, new, laptop)) == (tip, None, tip)
    assert any(warning.startswith(f"cannot set {new}: its name clashes") for warning in mirror.warnings())
    assert fsck(mirror.path(rid)) == []


def test_two_delegates_cannot_make_clashing_names_canonical_in_one_clone(laptop, mirror, a):
    rid = laptop.found([a], payload=with_rules({"refs/heads/*": ANY_DELEGATE}))
    laptop.push(rid, {"refs/heads/f/g": laptop.ref(rid, MAIN)})
    laptop.push(rid, {"refs/heads/f": laptop.ref(rid, MAIN)}, a)
    assert {update.name for update in mirror.fetch(rid, laptop).canonical} == {MAIN, "refs/heads/f"}
    assert fsck(mirror.path(rid)) == []


def test_no_canonical_ref_is_set_that_git_would_call_damage(laptop, mirror):
    symbolic = {"refs/tags/latest": "refs/heads/absent"}
    rid = laptop.found(payload=with_rules({"refs/heads/*": ANY_DELEGATE}, symbolic=symbolic))
    laptop.push(rid, {"refs/heads/tagged": laptop.tag(rid, "v1", laptop.ref(rid, MAIN))})
    assert [update.name for update in mirror.fetch(rid, laptop).canonical] == [MAIN]
    assert "a branch cannot point at the tag" in mirror.warnings()[0]
    assert fsck(mirror.path(rid)) == []
