"""`radkit notebooks`, from the wheel. tests/browser has it start JupyterLab."""

import os
import subprocess
import sys

import nbformat
from click.testing import CliRunner
from nbformat.sign import NotebookNotary

from radkit.cli.notebooks import notebooks
from radkit.protocol.errors import RadkitError
from tests.notebook.running import SOURCES, built_path
from tests.support.wheel import installed


def copy(folder, *arguments):
    environment = os.environ | {"JUPYTER_DATA_DIR": str(folder / "jupyter"), "PYTHONPATH": ""}
    command = [installed().radkit, "notebooks", "--copy-only", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_it_copies_all_ten_and_never_overwrites_or_trusts_a_readers_work(tmp_path):
    assert copy(tmp_path).stdout == "Copied 10 notebooks to radkit-notebooks.\n"
    copies = sorted((tmp_path / "radkit-notebooks").iterdir())
    assert [one.read_bytes() for one in copies] == [built_path(source).read_bytes() for source in SOURCES]

    changed = copies[0].read_bytes().replace(b"Started", b"Begun")
    copies[0].write_bytes(changed)
    copies[1].unlink()

    assert copy(tmp_path).stdout == "Copied 1 notebook to radkit-notebooks, and kept 9 that were there.\n"
    assert copies[0].read_bytes() == changed
    notary = NotebookNotary(data_dir=str(tmp_path / "jupyter"))
    assert [notary.check_signature(nbformat.read(one, 4)) for one in copies] == [False] + [True] * 9


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    done = copy(tmp_path, "file/inside")

    assert (done.returncode, done.stderr) == (1, "Error: file/inside: Not a directory\n")


def test_without_the_extra_it_says_what_to_install_and_can_still_copy(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "jupyterlab", None)

    refused = CliRunner().invoke(notebooks, [str(tmp_path / "copies")])
    assert isinstance(refused.exception, RadkitError) and "'.[notebooks]'" in str(refused.exception)
    assert not (tmp_path / "copies").exists()

    assert CliRunner().invoke(notebooks, [str(tmp_path / "copies"), "--copy-only"]).exit_code == 0
    assert len(list((tmp_path / "copies").iterdir())) == 10
