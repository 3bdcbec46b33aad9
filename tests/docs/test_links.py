"""The pages hang together."""

from urllib.parse import unquote, urlsplit

import pytest

from tests.docs.pages import PAGES, Page, page


def local_links(one):
    """Each as the file and the anchor that it leads to."""
    parts = (urlsplit(unquote(link)) for link in one.links)
    return [
        ((one.path.parent / part.path).resolve() if part.path else one.path, part.fragment)
        for part in parts
        if not part.scheme
    ]


@pytest.mark.parametrize("one", PAGES, ids=str)
def test_links_lead_somewhere(one):
    for target, anchor in local_links(one):
        assert target.exists(), target
        assert not anchor or anchor in Page(target).anchors, (target, anchor)


def test_the_readme_lists_every_page():
    readme = page("README.md")
    listed = {target for target, _ in local_links(readme)} | {readme.path.resolve()}
    assert [str(one) for one in PAGES if one.path.resolve() not in listed] == []
