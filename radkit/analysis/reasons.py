"""Every cause that `explain` can give, with its words."""

from msgspec import Struct

_COMMANDS = {
    "radkit": {"fetch": "radkit fetch {rid}", "connect": "radkit connect {nid}@ADDRESS"},
    "rad": {"fetch": "rad sync --fetch {rid}", "connect": "rad node connect {nid}@ADDRESS"},
}


class Reason(Struct, frozen=True):
    up_to_date: bool | None
    summary: str
    remedy: str = ""

    def remedy_for(self, program: str, **words: str) -> str:
        """The remedy, with the commands of `radkit` or of the reference's `rad`."""
        commands = {name: command.format(**words) for name, command in _COMMANDS[program].items()}
        return self.remedy.format(program=program, **commands, **words)


REASONS = {
    "up-to-date": Reason(True, "up to date, as far as this node has heard"),
    "in-progress": Reason(False, "a fetch from {peer} is in progress", "Wait for it."),
    "queued": Reason(False, "a fetch from {peer} is queued", "Wait for the fetch that is ahead of it."),
    "leaked-marker": Reason(False, "its marker has leaked, so no fetch of it can start"),
    "not-seeded": Reason(False, "not seeded, so it is never fetched", "Run `{program} seed {rid}`."),
    "seeded-since": Reason(
        False,
        "it was not seeded, or was blocked, when {peer} announced it, and no fetch has followed",
        "Run `{fetch}`.",
    ),
    "blocked": Reason(False, "blocked by policy", "If you do want it, run `{program} seed {rid}`."),
    "peer-blocked": Reason(
        False,
        "{peer}, which announced it, is blocked",
        "Fetch from another seed, or run `rad unblock {nid}`.",
    ),
    "author-blocked": Reason(
        False, "what {peer} announced is the work of blocked nodes", "If you want it, `rad unblock` them."
    ),
    "private": Reason(
        False,
        "it is private, and radkit neither fetches nor serves private repositories",
        "Sync it with Radicle's own node.",
    ),
    "out-of-scope": Reason(
        False,
        "what {peer} announced is out of scope: it is the work of nodes that are not followed",
        "Follow those nodes, or run `{program} seed {rid} --scope all`.",
    ),
    "up-to-date-or-out-of-scope": Reason(
        None,
        "either up to date or out of scope: the reference's log says the same for both",
        "If something is missing, run `{program} seed {rid} --scope all`.",
    ),
    "not-connected": Reason(False, "{peer}, which has it, is not connected", "Run `{connect}`."),
    "stale": Reason(
        None,
        "the last announcement of {peer} was ignored as stale: it was no newer than one already seen",
        "If something is missing, run `{fetch}`, and check the clock of {peer}.",
    ),
    "ignored": Reason(False, "the last announcement of {peer} was ignored", "Run `{fetch}`."),
    "no-seed": Reason(
        False, "no connected peer is known to have it", "Connect to a node that seeds it, then run `{fetch}`."
    ),
    "not-fetched": Reason(
        False, "it is wanted but not stored, and no fetch of it has been tried", "Run `{fetch}`."
    ),
    "refused": Reason(
        False,
        "{peer} refused the fetch: it does not have the repository, does not seed it, or keeps it private",
        "Seed it on {peer}, or fetch from another seed.",
    ),
    "timed-out": Reason(
        False, "the fetch from {peer} timed out", "Check the link to {peer}, then run `{fetch}`."
    ),
    "reset": Reason(False, "the fetch from {peer} was cut off by a reset", "Reconnect, then run `{fetch}`."),
    "failed-validation": Reason(
        False,
        "what {peer} sent failed validation, so nothing was stored",
        "Fetch from another seed. If all give the same, the repository's delegates must mend their refs.",
    ),
    "corrupt": Reason(False, "what {peer} sent was corrupt", "Fetch from another seed."),
    "too-large": Reason(
        False, "the fetch from {peer} passed a size limit", "Raise `limits.fetchPackReceive` in config.json."
    ),
    "queue-full": Reason(False, "the queue for {peer} was full", "Let the queue drain, then run `{fetch}`."),
    "failed": Reason(False, "the fetch from {peer} failed", "Deal with the reason, then run `{fetch}`."),
    "fetched": Reason(
        None,
        "its last fetch succeeded, but a log at level info does not show what was announced since",
        "If something is missing, run `{fetch}`.",
    ),
    "undecided": Reason(
        None, "{peer} announced it, and no fetch is known to have followed", "Run `{fetch}`."
    ),
    "unknown": Reason(None, "this source has seen nothing about it"),
}

SKIPS = {
    "blocked",
    "no-seed",
    "not-connected",
    "not-seeded",
    "out-of-scope",
    "private",
    "up-to-date",
    "up-to-date-or-out-of-scope",
}
"""The reasons of `service.fetch-skipped`. Each is also the name of its cause."""

FAILURES = {
    "corrupt": "corrupt",
    "limit": "too-large",
    "not-connected": "not-connected",
    "not-seeded": "not-seeded",
    "private": "private",
    "queue-full": "queue-full",
    "refused": "refused",
    "reset": "reset",
    "timeout": "timed-out",
    "validation": "failed-validation",
}
"""The cause for each kind of `service.fetch-failed`."""


def gravity(cause: str) -> int:
    """For choosing among causes: being behind outranks not knowing, which outranks being up to date."""
    return (True, None, False).index(REASONS[cause].up_to_date)
