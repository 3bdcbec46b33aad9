"""Where one side of a comparison runs: its homes, and the program that runs in them."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

from radkit.control.errors import NotRunningError
from tests.benchmarks.meter import cpu_time, run_program, settle
from tests.benchmarks.model import OutcomeError, Sample
from tests.support.reference import Network, reference_bin, wait_until

RADKIT = Path(sys.executable).with_name("radkit")
CHECKOUT = Path(__file__).parents[2]

WAKING = 0.15
"""Seconds after which a new node has done what it puts off at its start."""


class Stage(ExitStack):
    """`side` is `reference`, or one of these, which all run radkit:

    `radkit`     as it comes, with its trace ring on
    `untraced`   with tracing off
    `recorded`   with a trace file
    `watched`    with a viewer attached, which receives and folds every event
    `small`, `large`   as it comes, on an input of that size
    """

    def __init__(self, side, history=None):
        super().__init__()
        self.side = side
        self.history = history
        """The path of a real Git repository, if the user has named one."""
        self._network = self.enter_context(Network())
        self._numbers = count(1)
        self._viewers = {}
        self.folder = self._network.folder
        self.callback(self._close_viewers)

    def sized(self, small, large):
        return small if self.side == "small" else large

    def host(self, alias, *repositories, **options):
        """A new home, which holds and seeds `repositories` if any are given."""
        options = {"made_by": "radkit", "seed_all": bool(repositories)} | options
        host = self._network.add(f"{alias}{next(self._numbers)}", **options)
        for repository in repositories:
            repository.copy_to(host.storage(repository.rid))
        return host

    def start(self, *hosts, side=None):
        """Start nodes, and return once they are at rest."""
        for host in hosts:
            self.launch(host, side)
            if (side or self.side) == "watched":
                self._attach_viewer(host)
        time.sleep(WAKING)
        settle(*hosts)

    def launch(self, host, side=None):
        """Start a node, and time it until its service has answered a question."""
        side = side or self.side
        with host.log_path.open("ab") as log:
            command = _command(side, host)
            began = time.perf_counter()
            host.process = subprocess.Popen(
                command, env=host.environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        host.implementation = side
        while not _answers(host):
            time.sleep(0.0005)
        return Sample(time.perf_counter() - began, cpu_time(host.process.pid))

    @contextmanager
    def running(self, *hosts, side=None):
        """Nodes for one round only."""
        self.start(*hosts, side=side)
        yield
        self.kill(*hosts)

    def kill(self, *hosts):
        for host in hosts:
            if viewer := self._viewers.pop(host, None):
                _end(viewer)
            host.kill()

    def radkit(self, *arguments, home=None, **options):
        """Time one command."""
        environment = os.environ | {"RADKIT_HOME": str(home or self.folder / "none"), "RAD_PASSPHRASE": ""}
        return run_program([RADKIT, *arguments], env=environment, cwd=self.folder, **options)

    def _attach_viewer(self, host):
        path = host.folder / "viewed.jsonl"
        command = [RADKIT, "trace", "record", host.home, "--output", path, "--force"]
        self._viewers[host] = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_until(lambda: path.exists() and path.stat().st_size, what="the viewer to attach")

    def _close_viewers(self):
        while self._viewers:
            _end(self._viewers.popitem()[1])


def _command(side, host):
    if side == "reference":
        return [reference_bin() / "radicle-node", "--force"]
    arguments = ["node", "--home", host.home]
    if side == "untraced":
        return [sys.executable, Path(__file__).with_name("untraced.py"), *arguments]
    if side == "recorded":
        return [RADKIT, *arguments, "--trace", host.folder / "trace.jsonl"]
    return [RADKIT, *arguments]


def _answers(host):
    if host.process.poll() is not None:
        raise OutcomeError(f"{host} exited with status {host.process.returncode}:\n{host.log()[-2000:]}")
    try:
        host.client.sessions()  # Unlike `status`, this has to pass through the reactor.
    except NotRunningError:
        return False
    return True


def _end(viewer):
    has_left = viewer.poll() is not None
    viewer.kill()
    viewer.wait()
    if has_left:
        raise OutcomeError(f"the viewer left early, with status {viewer.returncode}")
