"""`radkit demo` as a new user gets it: installed outside the checkout, from a wheel or from a git URL."""

import os
import shutil
import subprocess
import sys
import venv

import pytest

from tests.support.terminal import Terminal
from tests.support.wheel import PROJECT, installed


def git(folder, *arguments):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *author, *arguments], cwd=folder, check=True, capture_output=True)


def from_git_url(folder):
    """The checkout is committed anew, so that this tests the files as they are now, less the ignored ones."""
    origin = folder / "origin"
    shutil.copytree(PROJECT, origin, symlinks=True, ignore=shutil.ignore_patterns(".*cache", ".git", ".venv"))
    for arguments in (["init"], ["add", "--all"], ["commit", "--message", "Everything"]):
        git(origin, *arguments)

    # The build backend and the dependencies are borrowed as the wheel's are, so nothing is downloaded.
    prefix = folder / "venv"
    venv.create(prefix, symlinks=True)
    (borrowed,) = installed().prefix.glob("lib/*/site-packages/dependencies.pth")
    shutil.copy(borrowed, prefix / borrowed.relative_to(installed().prefix))
    pip = [sys.executable, "-m", "pip", "--python", prefix / "bin" / "python", "install"]
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--ignore-installed"]
    subprocess.run([*pip, *offline, f"git+{origin.as_uri()}"], cwd=folder, check=True)
    shutil.rmtree(origin)
    return prefix


@pytest.fixture(scope="module", params=["wheel", "git URL"])
def prefix(request, tmp_path_factory):
    return installed().prefix if request.param == "wheel" else from_git_url(tmp_path_factory.mktemp("git"))


@pytest.fixture
def surroundings(short_path):
    """An empty folder as the home, the temporary folder and the only place to look for programs."""
    return dict.fromkeys(["HOME", "TMPDIR", "PATH"], str(short_path)) | {"LANG": "C.UTF-8"}


def test_it_is_the_installed_copy_that_runs(prefix, surroundings, short_path):
    command = [prefix / "bin" / "python", "-c", "import radkit; print(radkit.__file__)"]
    assert subprocess.check_output(command, cwd=short_path, env=surroundings, text=True).startswith(
        str(prefix)
    )


def test_the_demo_narrates_without_a_terminal(prefix, surroundings, short_path):
    command = [prefix / "bin" / "radkit", "demo"]
    done = subprocess.run(command, cwd=short_path, env=surroundings, input="", capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines()[-1].startswith("Verified")
    assert list(short_path.iterdir()) == []


def test_the_demo_shows_the_inspector_in_a_terminal(prefix, surroundings, short_path):
    with Terminal([prefix / "bin" / "radkit", "demo"], cwd=short_path, environment=surroundings) as terminal:
        terminal.wait_for("demo: sync")
        terminal.wait_for("seed fetches on the inventory of laptop")
        terminal.wait_for("notes")
        terminal.press("q")
        assert terminal.wait() == 0
        assert "Traceback" not in terminal.text
    assert list(short_path.iterdir()) == []


def test_make_demo_runs_what_it_has_installed():
    prefix = installed().prefix
    command = ["make", "demo", f"VENV={prefix}", f"--assume-old={prefix}/.radkit", "--no-print-directory"]
    alone = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    done = subprocess.run(command, cwd=PROJECT, env=alone, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-1].startswith("Verified")
