"""A reader who follows a page to the letter, in an empty folder and with a home of their own."""

import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from itertools import pairwise

from tests.docs.exemptions import exemption
from tests.docs.pages import PROJECT

PATIENCE_SECONDS = 150

_PYTHON = shlex.quote(sys.executable)
_PROGRAMS = {
    "python": f'exec {_PYTHON} "$@"',
    "python3": f'exec {_PYTHON} "$@"',
    "radkit": f"""
        case "$*" in
            tui*--json* | tui*--help*) ;;
            tui*) PYTHONPATH={shlex.quote(str(PROJECT))} exec {_PYTHON} -m tests.docs.glance "$@" ;;
        esac
        exec {_PYTHON} -m radkit "$@"
    """,
}
_GIT_SETTINGS = "[user]\nname = reader\nemail = reader@example.invalid\n"
_COMPLAINT = re.compile(r"^(Error:|Traceback|Warning:).*", re.MULTILINE)


class Reader:
    def __init__(self, folder, reference=None):
        """`reference` is the folder of its programs. Without it, the blocks that need them are left out."""
        self.home, self.desk, self._notes = folder, folder / "work", folder / "notes"
        self._has_reference = reference is not None
        for made in (self.desk, self._notes, folder / "bin"):
            made.mkdir()
        for name, script in _PROGRAMS.items():
            (folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
            (folder / "bin" / name).chmod(0o755)
        (folder / ".gitconfig").write_text(_GIT_SETTINGS)
        path = filter(None, [folder / "bin", reference, os.environ["PATH"]])
        foreign = ("RAD", "GIT_", "SSH_", "XDG_", "PYTEST_", "JUPYTER")
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
        self.environment |= {"HOME": str(folder), "PATH": os.pathsep.join(map(str, path)), "NO_COLOR": "1"}

    def follow(self, page):
        """Run the page's examples, and fail unless each does what the page says."""
        blocks = [block for block in page.blocks if self._has_reference or "reference" not in block.marks]
        examples = [block for block in blocks if block.is_example]
        status = self._run("\n".join(["set -euo pipefail", *map(self._command, examples)]))

        begun = [block for block in examples if self._output_path(block).exists()]
        if status != 0:
            last = begun[-1]
            raise AssertionError(f"{page}:{last.line} {status}:\n{last.text}\n{self._output(last)[-4000:]}")
        expected = _expected_outputs(page.blocks)
        for block in examples:
            _compare(self._output(block), expected.get(block.line, []), f"{page}:{block.line}")

    def _command(self, block):
        if block.language == "sh" and not block.file:
            command = "\n".join(line for line in block.text.splitlines() if not exemption(line))
        else:
            source = self._notes / f"line-{block.line}.py"
            source.write_text(block.text)
            words = ["cp", source, block.file] if block.file else [sys.executable, source]
            command = shlex.join(map(str, words))
        return f"{{ :\n{command}\n}} > {shlex.quote(str(self._output_path(block)))} 2>&1"

    def _run(self, script):
        """0, or what went wrong. Whatever the shell has started ends with it."""
        command = ["bash", "-c", f"{script}\nwait"]
        with subprocess.Popen(
            command, cwd=self.desk, env=self.environment, stdin=subprocess.DEVNULL, start_new_session=True
        ) as shell:
            try:
                return shell.wait(PATIENCE_SECONDS) and f"exited with {shell.returncode}"
            except subprocess.TimeoutExpired:
                return "did not end, or the page leaves a node running"
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(shell.pid, signal.SIGKILL)

    def _output_path(self, block):
        return self._notes / f"line-{block.line}.out"

    def _output(self, block):
        return self._output_path(block).read_text(errors="replace")


def _expected_outputs(blocks):
    """By the line of the example that prints them."""
    pairs = pairwise(blocks)
    return {before.line: block.text.splitlines() for before, block in pairs if "output" in block.marks}


def _compare(output, expected, place):
    unread = iter(output.splitlines())
    for line in filter(str.strip, expected):
        assert any(_fits(printed, line) for printed in unread), f"{place} did not print {line!r}:\n{output}"
    # `command || echo ...` is for a verdict, and must not hide a mistake.
    for complaint in _COMPLAINT.finditer(output):
        assert any(_fits(complaint[0], line) for line in expected), f"{place} complained:\n{output}"


def _fits(printed, shown):
    pattern = ".*".join(map(re.escape, " ".join(shown.split()).split("…")))
    return re.fullmatch(pattern, " ".join(printed.split())) is not None
