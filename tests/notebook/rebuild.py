"""Build notebooks/*.ipynb from notebooks/source/: `python -m tests.notebook.rebuild [NUMBER...]`."""

import sys

import nbformat

from tests.notebook.running import SOURCES, built_path, execute, read_source

INTERACTIVE = ("application/vnd.jupyter.widget-view+json", "text/html")
"""Widgets and sliders. Only the picture beside each is kept, which is small and shows in any viewer."""


def rebuild(source):
    notebook = execute(read_source(source), sys.executable)
    notebook.metadata = read_source(source).metadata
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            for kind in INTERACTIVE:
                output.get("data", {}).pop(kind, None)
    nbformat.write(notebook, built_path(source))


if __name__ == "__main__":
    wanted = {int(number) for number in sys.argv[1:]}
    for number, source in enumerate(SOURCES, 1):
        if number in wanted or not wanted:
            rebuild(source)
            print(built_path(source).name)
