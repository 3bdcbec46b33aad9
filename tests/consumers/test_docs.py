"""The tutorial's SQL, in Perfetto's own trace processor."""

from tests.docs.pages import page
from tests.docs.reader import Reader
from tests.support.consumers import ask_perfetto


def test_the_queries_of_the_perfetto_tutorial(short_path):
    tutorial, reader = page("tutorials/perfetto.md"), Reader(short_path)
    reader.follow(tutorial)
    uncleared, slowest = (block.text for block in tutorial.blocks if block.language == "sql")

    leaky = ask_perfetto((reader.desk / "leaky.pftrace").read_bytes(), uncleared=uncleared, slowest=slowest)
    fixed = ask_perfetto((reader.desk / "fixed.pftrace").read_bytes(), uncleared=uncleared)
    assert (len(leaky["uncleared"]), len(fixed["uncleared"]), len(leaky["slowest"])) == (1, 0, 10)
