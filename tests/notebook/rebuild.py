"""Build notebooks/*.ipynb from notebooks/source/: `python -m tests.notebook.rebuild [NUMBER...]`."""

import sys

import nbformat

from tests.notebook.running import SOURCES, built_path, execute, read_source

WIDGET = "application/vnd.jupyter.widget-view+json"


def rebuild(source):
    notebook = execute(read_source(source), sys.executable)
    notebook.metadata = read_source(source).metadata
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            # Without its kernel a widget is an error message, which would hide the picture beside it.
            output.get("data", {}).pop(WIDGET, None)
    nbformat.write(notebook, built_path(source))


if __name__ == "__main__":
    wanted = {int(number) for number in sys.argv[1:]}
    for number, source in enumerate(SOURCES, 1):
        if number in wanted or not wanted:
            rebuild(source)
            print(built_path(source).name)
