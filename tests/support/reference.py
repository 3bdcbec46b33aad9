"""Homes and node processes on loopback, driven from outside as an operator would.

    with Network() as network:
        laptop = network.add("laptop").start("reference")
        seed = network.add("seed", seed_all=True).start("radkit")
        laptop.connect(seed)
        rid = laptop.publish("notes")
        wait_until(lambda: seed.refs(rid) == laptop.refs(rid))

A `Host` is one home. Either implementation can run in it, and `rad` works on it in both cases.
The reference's programs are taken from `$RADKIT_REFERENCE`, or from where `make interop` builds them.
"""

import json
import os
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from radkit.control.client import Client
from radkit.control.errors import ControlError
from radkit.control.replies import Connected
from radkit.node.home import Home

LOOPBACK = "127.0.0.1"

# Below the range from which the kernel picks, so that a stopped node finds its port still free.
_PORTS = range(15_000, 32_000)


def reference_bin():
    """The folder that holds `rad`, `radicle-node` and `git-remote-rad`."""
    folder = Path(os.environ.get("RADKIT_REFERENCE") or "~/.cache/radkit/reference").expanduser()
    for candidate in (folder, folder / "bin"):
        if (candidate / "radicle-node").is_file():
            return candidate
    raise FileNotFoundError(f"radicle-node is not in {folder}; `make interop` builds it")


def wait_until(condition, timeout=30, what=None):
    """Poll until `condition()` is true, and return its value. Other processes give nothing to wait on."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not (value := condition()):
        if time.monotonic() > deadline:
            code = condition.__code__
            what = what or f"the condition at {code.co_filename}:{code.co_firstlineno}"
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return value


def free_port():
    while True:
        port = random.SystemRandom().choice(_PORTS)
        with socket.socket() as probe:
            try:
                probe.bind((LOOPBACK, port))
            except OSError:
                continue
        return port


class Host:
    """A home on the test network, made by the real `rad auth` or by radkit."""

    def __init__(self, folder, alias, *, made_by="reference", seed_all=False, passphrase="", key=None):
        self.folder = Path(folder)
        self.alias = alias
        self.home = self.folder / "home"
        self.log_path = self.folder / "node.log"
        self.port = free_port()
        self.client = Client(self.home / "node" / "control.sock")
        self.process = None
        self.implementation = None
        self.folder.mkdir(parents=True)
        self.environment = self._environment(passphrase)

        if made_by == "reference":
            seed = {"RAD_KEYGEN_SEED": key.hex()} if key else {}
            self.run("rad", "auth", "--alias", alias, environment=seed)
        else:
            Home.create(self.home, alias, passphrase=passphrase, seed=key)
        self.nid = str(Home(self.home).load_node_id())
        self.configure(listen=[f"{LOOPBACK}:{self.port}"], network="test", peers={"type": "static"})
        if seed_all:
            self.configure(seedingPolicy={"default": "allow", "scope": "all"}, relay="always")

    def __repr__(self):
        return f"<{self.alias}, {self.implementation or 'stopped'}>"

    def _environment(self, passphrase):
        foreign = ("RAD_", "RADKIT_HOME", "GIT_", "SSH_")
        environment = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
        for role in ("AUTHOR", "COMMITTER"):
            environment[f"GIT_{role}_NAME"] = self.alias
            environment[f"GIT_{role}_EMAIL"] = f"{self.alias}@example.invalid"
        return environment | {
            "PATH": f"{reference_bin()}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.folder),
            "RAD_HOME": str(self.home),
            "RAD_PASSPHRASE": passphrase,
            "GIT_CONFIG_NOSYSTEM": "1",
            "NO_COLOR": "1",
        }

    @property
    def address(self):
        return self.address_at(self.port)

    def address_at(self, port):
        """This node's address by way of another port, such as a relay's."""
        return f"{self.nid}@{LOOPBACK}:{port}"

    def configure(self, **node):
        """Set keys under `node` in `config.json`, and drop the public seeds that `rad auth` writes there."""
        path = self.home / "config.json"
        config = json.loads(path.read_text())
        config["preferredSeeds"] = []
        config["node"].update(node)
        path.write_text(json.dumps(config, indent=2))
        return self

    # The node's process.

    def start(self, implementation, *options):
        """Start a node, and return once its control socket answers."""
        command = {
            "radkit": [sys.executable, "-m", "radkit", "node", "--home", self.home],
            "reference": [reference_bin() / "radicle-node", "--force"],
        }[implementation]
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                [*command, *options], env=self.environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self.implementation = implementation
        wait_until(self._answers, what=f"{self} to start")
        return self

    def _answers(self):
        if self.process.poll() is not None:
            raise RuntimeError(f"{self} exited with status {self.process.returncode}:\n{self.log()[-3000:]}")
        try:
            return bool(self.client.listen_addrs())
        except ControlError:
            return False

    def stop(self):
        """Send SIGTERM, and return the exit status."""
        self.process.terminate()
        return self.wait()

    def kill(self):
        self.process.kill()
        self.wait()

    def wait(self):
        """Wait for the node to exit, and return its status."""
        status = self.process.wait(timeout=30)
        self.process = self.implementation = None
        return status

    def log(self):
        return self.log_path.read_text(errors="replace") if self.log_path.exists() else ""

    def defects(self):
        """What `radkit doctor` finds in the running node. Slowness is left out: tests share the CPU."""
        report = self.run(sys.executable, "-m", "radkit", "doctor", self.home, "--json", check=False)
        return [
            finding for finding in json.loads(report)["findings"] if not finding["check"].startswith("slow")
        ]

    # Connections.

    def connect(self, other, *, port=None, persistent=False):
        """Dial `other`, and return once both sides have the session."""
        reply = self.client.connect(other.address_at(port or other.port), persistent=persistent)
        if not isinstance(reply, Connected):
            raise RuntimeError(f"{self} could not connect to {other}: {reply}")
        wait_until(lambda: self.link_to(other) and other.link_to(self), what=f"{self} and {other} to connect")

    def link_to(self, other):
        """`inbound` or `outbound` if this node says that it is connected to `other`, and else `None`."""
        session = self.client.session(other.nid)
        return session.link if session and session.phase == "connected" else None

    # Programs.

    def run(self, *command, cwd=None, check=True, environment=None, input=""):
        """Run a program as this home's user. Returns its output, with that on stderr after it."""
        done = subprocess.run(
            [str(part) for part in command],
            cwd=cwd or self.folder,
            env=self.environment | (environment or {}),
            input=input,
            capture_output=True,
            text=True,
            timeout=120,
        )
        if check and done.returncode:
            raise RuntimeError(f"{command} exited with status {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout + done.stderr

    def rad(self, *arguments, **options):
        return self.run("rad", *arguments, **options)

    def git(self, *arguments, **options):
        return self.run("git", *arguments, **options)

    def radkit(self, command, *arguments, **options):
        return self.run(sys.executable, "-m", "radkit", command, "--home", self.home, *arguments, **options)

    # Repositories. A working copy is known by its name, and a stored repository by its id.

    def working_copy(self, name):
        """The folder of a working copy. A new one gets a first commit."""
        path = self.folder / name
        if not path.exists():
            self.git("init", "--quiet", "--initial-branch=main", path)
            self.commit(name, f"{name}, by {self.alias}")
        return path

    def commit(self, name, content, file="README"):
        """Commit text or bytes to a working copy, and return the commit's id."""
        path = self.folder / name
        (path / file).write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", file, cwd=path)
        self.git("commit", "--quiet", "--message", f"Change {file}", cwd=path)
        return self.git("rev-parse", "HEAD", cwd=path).strip()

    def publish(self, name, visibility="public", *, node=True):
        """`rad init` a working copy, and return the repository's id.

        Without `node`, `rad` leaves a running node out of it, and so does not wait for a seed to copy it.
        """
        path = self.working_copy(name)
        details = ["--name", name, "--description", name, "--default-branch", "main", "--scope", "all"]
        environment = {} if node else {"RAD_SOCKET": str(self.folder / "absent.sock")}
        self.rad("init", *details, f"--{visibility}", "--no-confirm", cwd=path, environment=environment)
        return self.rad("inspect", "--rid", cwd=path).strip()

    def push(self, name):
        """Push `main` to storage, without waiting for any seed."""
        self.git("push", "--quiet", "-o", "no-sync", "rad", "main", cwd=self.folder / name)

    def storage(self, rid):
        return self.home / "storage" / rid.removeprefix("rad:")

    def refs(self, rid):
        """Every ref of a stored repository, by name. Empty if the repository is not there."""
        if not self.storage(rid).exists():
            return {}
        line_format = "--format=%(refname) %(objectname)"
        listing = self.git("--git-dir", self.storage(rid), "for-each-ref", line_format)
        return dict(line.split() for line in listing.splitlines() if line.startswith("refs/"))

    def head(self, rid):
        """The commit of the canonical `main`."""
        return self.refs(rid).get("refs/heads/main")

    def fsck(self, rid):
        """What `git fsck` complains of: nothing, for a sound repository."""
        options = ["--full", "--strict", "--no-dangling", "--no-progress"]
        return self.git("--git-dir", self.storage(rid), "fsck", *options)


class Network:
    """Hosts in one temporary folder. Leaving the `with` block ends their nodes and removes it."""

    def __init__(self):
        # Not under pytest's own folder, whose paths are too long for a socket.
        self.folder = Path(tempfile.mkdtemp(prefix="radkit-"))
        self.hosts = []

    def add(self, alias, **options):
        self.hosts.append(Host(self.folder / alias, alias, **options))
        return self.hosts[-1]

    def close(self):
        for host in self.hosts:
            if host.process is not None:
                host.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()
