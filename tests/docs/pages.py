"""The Markdown pages, and the code blocks and links in them.

The words after a block's opening fence say what the tests do with it:

    sh                 runs, in the one shell of its page
    sh reference       the same, in tests/interop, with a running reference node in ~/.radicle
    python             runs as a program of its own, in that shell's folder
    LANGUAGE file=F    is saved there as F
    text output        lists lines that the block before it prints, in order. `…` stands for anything
"""

import re
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

PROJECT = Path(__file__).parents[2]


class Block(NamedTuple):
    language: str
    marks: list[str]
    text: str
    line: int

    @property
    def file(self):
        return next((mark.removeprefix("file=") for mark in self.marks if mark.startswith("file=")), None)

    @property
    def is_example(self):
        return self.language in ("sh", "python") or self.file is not None


class Page:
    def __init__(self, path):
        self.path = path
        self.text = path.read_text()

    def __str__(self):
        return "/".join(self.path.parts[len(PROJECT.parts) :]) or self.path.name

    @cached_property
    def tokens(self):
        return MarkdownIt("commonmark").enable("table").parse(self.text)

    @property
    def blocks(self):
        found = []
        for token in self.tokens:
            if token.type in ("fence", "code_block"):
                language, *marks = token.info.split() or [""]
                found.append(Block(language, marks, token.content, token.map[0] + 1))
        return found

    @property
    def needs_reference(self):
        return any("reference" in block.marks for block in self.blocks)

    @property
    def code_spans(self):
        return [token.content for token in self._inline("code_inline")]

    @property
    def links(self):
        return [token.attrs.get("href") or token.attrs["src"] for token in self._inline("link_open", "image")]

    @property
    def anchors(self):
        """The names that GitHub gives to the headings."""
        titles = (self.tokens[at + 1] for at, token in enumerate(self.tokens) if token.type == "heading_open")
        return {re.sub(r"[^\w\- ]", "", title.content.lower()).replace(" ", "-") for title in titles}

    def _inline(self, *kinds):
        return [child for token in self.tokens for child in token.children or () if child.type in kinds]


def page(name):
    return Page(PROJECT / name)


PAGES = [
    Page(path)
    for pattern in ("*.md", "docs/*.md", "tutorials/*.md", "notebooks/*.md")
    for path in sorted(PROJECT.glob(pattern))
]
