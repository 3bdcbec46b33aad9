"""Each walkthrough is run once, as the wheel has it, with every hidden answer tried after its exercise."""

import ast
import re
import zipfile
from itertools import pairwise
from xml.etree import ElementTree

import nbformat
import pytest
from nbformat.v4 import new_code_cell

from radkit.analysis.reference import STUCK_RECORDING
from tests.notebook.running import FOLDER, METADATA, SOURCES, built_path, execute, read_source
from tests.support.wheel import installed

each_walkthrough = pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.stem)

REBUILD = "run `python -m tests.notebook.rebuild`"
LARGEST_FILE = 100_000

WATCH = """
import sys as _sys, threading as _threading

_threads, _hosts, _programs = set(_threading.enumerate()), set(), set()

def _watch(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto") and isinstance(arguments[1], tuple):
        _hosts.add(arguments[1][0])
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        _hosts.add(arguments[0])
    elif event in ("subprocess.Popen", "os.system", "os.posix_spawn"):
        _programs.add(str(arguments[0]))

_sys.addaudithook(_watch)
"""
REPORT = """
import os as _os
from zmq.utils.garbage import gc as _collector

_threads.add(_collector.thread)  # The kernel starts this one for its first large message.
print({
    "radkit": _sys.modules["radkit"].__file__,
    "threads": [thread.name for thread in set(_threading.enumerate()) - _threads],
    "hosts": sorted(_hosts),
    "programs": sorted(_programs),
    "files": _os.listdir(),
})
"""


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", ())]


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


def pictures(cells):
    bundles = [output.get("data", {}) for cell in cells for output in cell.get("outputs", ())]
    return [bundle["image/svg+xml"] for bundle in bundles if "image/svg+xml" in bundle]


def verdicts(notebook):
    return [cell.outputs[-1].data["text/plain"].splitlines()[0] for cell in tagged(notebook, "check")]


def shipped(path):
    with zipfile.ZipFile(installed().wheel) as wheel:
        return nbformat.reads(wheel.read(f"radkit/notebook/walkthroughs/{built_path(path).name}"), 4)


def with_answers(cells):
    for before, cell in pairwise([None, *cells]):
        yield cell
        if "answer" in cell.metadata.get("tags", ()):
            yield new_code_cell(re.search(r"```python\n(.*?)```", cell.source, re.DOTALL)[1])
            yield new_code_cell(before.source, metadata=before.metadata)


@each_walkthrough
def test_it_runs_from_the_wheel_and_each_check_passes_only_with_its_answer(path):
    notebook = shipped(path)
    count = len(tagged(notebook, "exercise"))
    notebook.cells = [new_code_cell(WATCH), *with_answers(notebook.cells), new_code_cell(REPORT)]

    execute(notebook, installed().python)

    assert [output.text for output in outputs(notebook) if output.get("name") == "stderr"] == []
    assert [output.evalue for output in outputs(notebook) if output.output_type == "error"] == []
    assert count >= 2
    expected = [f"Exercise {number + 1}: {word}" for number in range(count) for word in ("not yet", "solved")]
    assert verdicts(notebook) == expected

    report = ast.literal_eval(notebook.cells[-1].outputs[0].text)
    uses_sockets = path.name.startswith(("03", "06", "10"))
    assert report.pop("radkit").startswith(str(installed().prefix))
    assert report == {"threads": [], "hosts": ["127.0.0.1"] * uses_sockets, "programs": [], "files": []}


@each_walkthrough
def test_the_committed_copy_is_built_from_its_source(path):
    def written(notebook):
        return [(cell.id, cell.cell_type, cell.source, cell.metadata) for cell in notebook.cells]

    committed = nbformat.read(built_path(path), 4)

    nbformat.validate(committed)
    assert written(committed) == written(read_source(path)), REBUILD
    assert committed.metadata == METADATA


@each_walkthrough
def test_the_committed_copy_shows_its_pictures_without_a_kernel(path):
    text = built_path(path).read_text(encoding="utf-8")
    committed = nbformat.reads(text, 4)
    checks = tagged(committed, "check")
    drawn = pictures(cell for cell in committed.cells if cell not in checks)

    assert len(drawn) >= 3
    assert all(ElementTree.fromstring(svg).tag.endswith("svg") for svg in drawn)
    assert "jupyter.widget" not in text and "<script" not in text
    assert not re.search(r"/(tmp|home|root|Users|work|var)/", text)
    assert len(text) < LARGEST_FILE


@each_walkthrough
def test_it_asks_before_it_tells(path):
    notebook = read_source(path)
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    code = [cell.source for cell in notebook.cells if cell.cell_type == "code"]

    assert re.match(r"# \d+\. .+\n\n\*\*.+\?\*\*\n", prose)
    assert prose.count("> **Predict.**") >= 2
    assert max(len(source.splitlines()) for source in code) <= 24
    assert all(cell.source.startswith("<details>") for cell in tagged(notebook, "answer"))
    assert all((FOLDER / target).exists() for target in re.findall(r"\]\((.+?)\)", prose))


def test_the_last_one_works_on_a_readers_own_log():
    notebook = read_source(SOURCES[-1])
    notebook.cells[1].source = f"SOURCE, REPOSITORY = {str(STUCK_RECORDING / 'node.log')!r}, None"

    execute(notebook, installed().python)

    assert any("marker-leak: leak-2" in svg for svg in pictures(notebook.cells))
