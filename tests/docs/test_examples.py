"""Every example on the pages works as it is written."""

import configparser
import re
import shlex
import subprocess
from importlib.util import find_spec

import click
import pytest

from radkit.cli import main
from tests.docs.exemptions import EXEMPT, command_of, exemption
from tests.docs.pages import PAGES, PROJECT, Page, page
from tests.docs.reader import Reader

WITH_EXAMPLES = [one for one in PAGES if any(block.is_example for block in one.blocks)]
SHELL_LINES = [
    command_of(line)
    for one in PAGES
    for block in one.blocks
    if block.language == "sh"
    for line in block.text.splitlines()
]
CODE_SPANS = sorted({span for one in PAGES for span in one.code_spans})


@pytest.mark.parametrize("one", WITH_EXAMPLES, ids=str)
def test_a_reader_can_follow(one, short_path):
    assert not re.search(r"--join|rad auth", "".join(block.text for block in one.blocks)), "stay on loopback"
    Reader(short_path).follow(one)


@pytest.mark.parametrize(
    ("markdown", "complaint"),
    [
        ("```sh\nfalse\ntrue\n```", "exited with 1"),
        ("```python\nraise ValueError('planted')\n```", "planted"),
        ("```sh\necho Error: planted >&2 || true\n```", "complained"),
        ("```sh\necho one; echo two\n```\n```text output\ntwo\no…\n```", "did not print 'o…'"),
    ],
)
def test_a_reader_notices_a_broken_page(markdown, complaint, short_path, tmp_path):
    (tmp_path / "broken.md").write_text(markdown)
    with pytest.raises(AssertionError, match=complaint):
        Reader(short_path).follow(Page(tmp_path / "broken.md"))


def test_each_exemption_is_needed_and_they_stay_few():
    assert set(map(exemption, SHELL_LINES)) == {None, *EXEMPT}
    assert len(EXEMPT) == 4


@pytest.mark.parametrize("one", PAGES, ids=str)
def test_no_example_hides_in_a_block_that_is_not_run(one):
    for block in one.blocks:
        assert block.language in ("sh", "python", "text", "json", "ini", "sql", "mermaid"), block
        if block.language == "text" and "output" not in block.marks:
            assert not re.search(
                r"^(\$ |radkit |rad |make |pip |python3? |from \S+ import )", block.text, re.M
            )


def test_make_knows_every_target_that_is_named():
    commands = {text for text in SHELL_LINES + CODE_SPANS if re.match(r"make [a-z]", text)}
    assert "make demo" in commands
    for command in commands:
        subprocess.run([*shlex.split(command), "--dry-run"], cwd=PROJECT, check=True, capture_output=True)


def test_commands_in_the_prose_exist_with_their_options():
    commands = [span.split() for span in CODE_SPANS if re.match(r"radkit [a-z]", span)]
    assert len(commands) > 50
    assert [words for words in commands if not exists(words[1:])] == []
    assert not exists(["trace", "shwo"])
    assert not exists(["node", "--listn"])


def test_modules_that_the_prose_runs_exist():
    modules = {found[1] for span in CODE_SPANS if (found := re.match(r"python -m ([\w.]+)", span))}
    assert "radkit" in modules
    assert [module for module in modules if find_spec(module) is None] == []


def test_the_systemd_unit_starts_a_command_that_exists():
    (text,) = (block.text for block in page("tutorials/headless.md").blocks if block.language == "ini")
    unit = configparser.ConfigParser()
    unit.read_string(text)
    program, *arguments = unit["Service"]["ExecStart"].split()
    assert program.endswith("/radkit")
    assert exists(arguments)


def exists(words):
    command, words = main, list(words)
    while isinstance(command, click.Group) and words and words[0][0].islower():
        command = command.get_command(click.Context(command), words.pop(0))
    if command is None:
        return False
    known = {"--help", *(name for one in command.params for name in (*one.opts, *one.secondary_opts))}
    return all(word.partition("=")[0] in known for word in words if word.startswith("--"))
