"""Which refs are canonical, whose votes count for each, and how many it takes."""

import re
from typing import Literal, Self

import msgspec
from msgspec import Struct

from radkit.git import refnames
from radkit.git.errors import RulesError
from radkit.git.identity.document import CANONICAL_REFS, Document, check_threshold, parse_dids
from radkit.git.refs import MAX_SYMBOLIC_DEPTH
from radkit.protocol.errors import InvalidValueError
from radkit.protocol.ids import NodeId

MAX_RULES = 1024


class _StoredRule(Struct):
    allow: Literal["delegates"] | list[str]
    threshold: int


class _Stored(Struct):
    rules: dict[str, _StoredRule]
    symbolic: dict[str, str] = {}


class Rule:
    """A ref that matches `pattern` is canonical where `threshold` of the `allowed` nodes agree on it."""

    def __init__(self, pattern: str, allowed: tuple[NodeId, ...], threshold: int) -> None:
        self.pattern = pattern
        self.allowed = allowed
        self.threshold = threshold
        self.prefix, star, suffix = pattern.partition("*")
        if not star:
            wildcard = ""
        elif not suffix:
            wildcard = ".*"
        elif self.prefix.endswith("/") and suffix.startswith("/"):
            wildcard, suffix = "(?:.*/)?", suffix[1:]  # A whole component stands for any number of them.
        else:
            wildcard = "[^/]*"
        self._expression = re.compile(re.escape(self.prefix) + wildcard + re.escape(suffix))

    def matches(self, name: str) -> bool:
        return self._expression.fullmatch(name) is not None

    def precedence(self) -> tuple[object, ...]:
        """Sorts the most specific first: more components, then from the left no `*`, a later `*`, longer."""
        parts = self.pattern.split("/")
        vagueness = [(1, -part.index("*"), -len(part)) if "*" in part else (0, 0, 0) for part in parts]
        return -len(parts), vagueness, parts


class Rules(Struct, frozen=True):
    rules: list[Rule]
    """The most specific first."""
    symbolic: dict[str, str]
    """The target of each symbolic ref. `HEAD` is always among them."""

    @classmethod
    def of(cls, document: Document) -> Self:
        """The document's own rules, and the one that it implies for the default branch."""
        try:
            stored = msgspec.convert(document.payload.get(CANONICAL_REFS, {"rules": {}}), _Stored)
            if len(stored.rules) + len(stored.symbolic) > MAX_RULES:
                raise InvalidValueError(f"there are more than {MAX_RULES}")
            rules = [_parse_rule(pattern, rule, document) for pattern, rule in stored.rules.items()]
            parsed = cls(sorted(rules, key=Rule.precedence), dict(stored.symbolic))
            parsed._add_head(document)
            parsed._check_symbolic()
        except (msgspec.ValidationError, InvalidValueError) as error:
            raise RulesError(f"the identity's rules for canonical refs are invalid: {error}") from None
        return parsed

    def rule_for(self, name: str) -> Rule | None:
        # A pattern such as `refs/*/id` must not reach Radicle's own refs.
        if name.startswith(refnames.RESERVED):
            return None
        return next((rule for rule in self.rules if rule.matches(name)), None)

    def resolve(self, name: str) -> str:
        """Where a chain of symbolic refs ends."""
        for _ in range(MAX_SYMBOLIC_DEPTH):
            if name not in self.symbolic:
                return name
            name = self.symbolic[name]
        raise InvalidValueError(f"the symbolic refs form a cycle, or too long a chain, through {name!r}")

    def _add_head(self, document: Document) -> None:
        branch = default_branch(document)
        if refnames.HEAD in self.symbolic:
            head = self.resolve(refnames.HEAD)
            if branch not in (None, head):
                raise InvalidValueError(f"HEAD leads to {head!r}, but the default branch is {branch!r}")
            rule = self.rule_for(head)
            if rule and (rule.allowed, rule.threshold) != (document.delegates, document.threshold):
                raise InvalidValueError(
                    f"the rule for {head!r} is not the document's delegates and threshold"
                )
        elif branch is None:
            raise InvalidValueError("there is neither a default branch nor a HEAD")
        else:
            self.symbolic[refnames.HEAD] = branch
            if self.rule_for(branch) is None:
                self.rules.insert(0, Rule(branch, document.delegates, document.threshold))

    def _check_symbolic(self) -> None:
        for name, target in self.symbolic.items():
            if name != refnames.HEAD:
                _check_name(name)
            _check_name(target)
            if self.rule_for(name):
                raise InvalidValueError(f"{name!r} is symbolic and also has a rule")
            if not self.rule_for(self.resolve(name)):
                raise InvalidValueError(f"{name!r} leads to {self.resolve(name)!r}, which has no rule")


def default_branch(document: Document) -> str | None:
    """The full name of the default branch, if the document has one that Git can store."""
    project = document.project
    name = refnames.BRANCHES + project.default_branch if project else ""
    return name if refnames.is_valid(name) else None


def _parse_rule(pattern: str, stored: _StoredRule, document: Document) -> Rule:
    _check_name(pattern, stars=1)
    allowed = document.delegates if stored.allow == "delegates" else parse_dids(stored.allow)
    try:
        check_threshold(stored.threshold, allowed)
    except InvalidValueError as error:
        raise InvalidValueError(f"in the rule for {pattern!r}, {error}") from None
    return Rule(pattern, allowed, stored.threshold)


def _check_name(name: str, stars: int = 0) -> None:
    if not refnames.is_valid(name.replace("*", "x", stars)) or name.startswith(refnames.RESERVED):
        raise InvalidValueError(f"{name[:200]!r} cannot be a canonical ref")
