"""Reading the walkthroughs' sources, and running a notebook in a kernel of its own."""

import os
import tempfile
from pathlib import Path

import jupytext
from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[2] / "notebooks"
SOURCES = sorted((FOLDER / "source").glob("*.py"))
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def read_source(path):
    """The notebook without outputs, with cell ids that are the same each time."""
    notebook = jupytext.read(path, fmt="py:percent")
    notebook.metadata = METADATA
    for number, cell in enumerate(notebook.cells, 1):
        cell.id = f"cell-{number:02}"
        cell.metadata = {"tags": cell.metadata.tags} if "tags" in cell.metadata else {}
    return notebook


def built_path(source):
    return FOLDER / f"{source.stem}.ipynb"


def execute(notebook, python):
    """Run it in place with this interpreter, in an empty folder, and with no program on the PATH."""

    class ThisPython(KernelSpecManager):
        def get_kernel_spec(self, name):
            return KernelSpec(argv=[str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"])

    with tempfile.TemporaryDirectory(prefix="rk-") as folder:
        homes = {name: f"{folder}/{name}" for name in ("RADKIT_HOME", "RAD_HOME", "IPYTHONDIR")}
        environment = os.environ | homes | {"PATH": folder, "PYTHONPATH": ""}
        (work := Path(folder, "work")).mkdir()
        manager = AsyncKernelManager(kernel_spec_manager=ThisPython(), transport="ipc", ip=f"{folder}/kernel")
        client = NotebookClient(notebook, manager, timeout=120, record_timing=False, store_widget_state=False)
        client.coalesce_streams = True
        return client.execute(cwd=work, env=environment, cleanup_kc=True)
