"""The examples in the docs that need Radicle's own programs."""

from contextlib import suppress

import pytest

from radkit.control.errors import ControlError
from tests.docs.pages import PAGES
from tests.docs.reader import Reader
from tests.support.reference import reference_bin


@pytest.mark.parametrize("page", [page for page in PAGES if page.needs_reference], ids=str)
def test_an_operator_can_follow(page, network, short_path):
    host = network.add("laptop")
    host.publish("notes", node=False)
    reader = Reader(short_path, reference_bin())
    reader.environment["RAD_PASSPHRASE"] = ""
    (reader.home / ".radicle").symlink_to(host.home)
    try:
        host.rad("node", "start")
        reader.follow(page)
    finally:
        with suppress(ControlError):
            host.client.shutdown()
