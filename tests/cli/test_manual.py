"""The reference part of docs/cli.md is made from the commands' own help. Run this file to make it again."""

import inspect
from pathlib import Path

import click

from radkit.cli import main

MANUAL = Path(__file__).parents[2] / "docs" / "cli.md"
MARK = "<!-- The rest of this page is generated: python tests/cli/test_manual.py -->\n"


def sections(command, context):
    """Markdown for each command below `command`."""
    for name in command.list_commands(context):
        child = command.get_command(context, name)
        inner = click.Context(child, context, name)
        if child.hidden:
            continue
        usage = " ".join([inner.command_path, *child.collect_usage_pieces(inner)])
        yield f"### {inner.command_path}\n\n`{usage}`\n\n{paragraphs(child.help)}\n"
        options = [one for one in child.params if isinstance(one, click.Option) and one.name != "home"]
        records = filter(None, (option.get_help_record(inner) for option in options))
        if rows := [f"| `{cell(flags)}` | {cell(text)} |\n" for flags, text in records]:
            yield "| Option | Meaning |\n|---|---|\n" + "".join(rows)
        if isinstance(child, click.Group):
            yield from sections(child, inner)


def paragraphs(text):
    """Click keeps the lines of a paragraph that begins with a backspace, and so does a code block."""
    parts = inspect.cleandoc(text).split("\n\n")
    return "\n\n".join(f"```text{part.lstrip()[1:]}\n```" if "\b" in part else part for part in parts)


def cell(text):
    return " ".join(text.split()).replace("|", "\\|")


def manual():
    written = MANUAL.read_text().partition(MARK)[0]
    return "\n".join([written + MARK, *sections(main, click.Context(main, info_name="radkit"))])


def test_the_manual_is_current():
    assert MANUAL.read_text() == manual(), "run: python tests/cli/test_manual.py"


if __name__ == "__main__":
    MANUAL.write_text(manual())
