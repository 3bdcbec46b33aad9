"""The figures in docs/limits.md are those of the code."""

import re
import sys
from importlib import import_module

import pytest

from radkit.git.pack.limits import Limits
from radkit.node.stream import Stream
from radkit.node.tasks import Task, TaskChannel
from radkit.protocol.config import NodeConfig
from radkit.protocol.ids import NodeId
from radkit.protocol.worker import FetchError
from radkit.trace.tracer import Tracer
from tests.docs.pages import PROJECT, page

TEXT = page("docs/limits.md").text
ROWS = {name: figure for figure, name in re.findall(r"^\|[^|]+\| ([^|]+) \|[^|]+\| `(\S+)` \|$", TEXT, re.M)}
UNITS = {"": 1, "bytes": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "s": 1, "min": 60, "h": 3600}

UNSEEN = {
    "git.download.MAX_PREFIXES",
    "git.download.MAX_SPARE_HAVES",
    "git.pack.format.LONGEST_ENTRY_HEADER",
    "git.pktline.MAX_PAYLOAD",
    "git.repository.MAX_LOOSE_NAMESPACES",
    "git.storage.MAX_OPEN_REPOSITORIES",
    "node.switchboard.MAX_TRAFFIC_RECORDS",
    "protocol.service.reporter.MAX_REMEMBERED",
    "protocol.signing.LONGEST_REMEMBERED",
    "protocol.wire.messages.MAX_PING",
    "protocol.wire.messages.MAX_PONG",
}
"""Named like limits, but they size a cache, choose a method or follow from a format."""


@pytest.mark.parametrize("name", ROWS)
def test_a_figure_equals_its_constant(name):
    module, _, constant = name.rpartition(".")
    for_each_system = ROWS[name].split(", ")
    number, unit, *_ = [*for_each_system[0 if sys.platform == "linux" else -1].split(), ""]
    stated = int(number.replace(",", "")) * UNITS[unit] * (1000 if constant.endswith("_MS") else 1)
    assert stated == getattr(import_module(f"radkit.{module}"), constant)


def test_no_row_escapes_the_comparison():
    rows = [line for line in TEXT.splitlines() if line.startswith("| ") and not line.startswith("| What | ")]
    assert len(rows) == len(ROWS)


def test_every_limit_of_the_node_is_listed():
    pattern = re.compile(r"^((?:MAX|MOST|LONGEST)_\w+|[A-Z]\w*_(?:DEADLINE|CAPACITY)\w*) = ", re.M)
    package = PROJECT / "radkit"
    found = {
        ".".join([*path.relative_to(package).with_suffix("").parts, name])
        for part in ("protocol", "node", "git", "control")
        for path in (package / part).rglob("*.py")
        for name in pattern.findall(path.read_text())
    }
    assert found - ROWS.keys() - UNSEEN == set(), "list these in docs/limits.md, or in UNSEEN"


@pytest.mark.parametrize("budget", ["inflation", "deltas"])
def test_the_budgets_of_a_pack_are_as_stated(budget):
    with pytest.raises(FetchError) as refusal:
        getattr(Limits(), budget).spend(1 << 60)
    assert re.search(r"the limit of .* times", str(refusal.value))[0] in " ".join(TEXT.split())


def test_the_share_of_one_peer_is_as_stated():
    channel = TaskChannel(Tracer(), NodeConfig("seed").workers)
    for _ in range(channel.size):
        channel.submit(Task(NodeId(bytes(32)), Stream(12, 1, "inbound", 1, lambda *_: None, None)))
    share = len(list(iter(lambda: channel.take("serve", "worker"), None)))
    assert f"serves {share} fetches of one peer at a time" in TEXT
